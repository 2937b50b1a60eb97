// What an index costs a table's writers, and how closely it follows them.

#include <tablecast/store.hpp>

#include "concurrent_inserts.hpp"
#include "dataset.hpp"
#include "support/example.hpp"
#include "support/scratch_directory.hpp"
#include "workloads.hpp"

#include <future>
#include <thread>

namespace tablecast::bench {
namespace {

using examples::expect;

constexpr const char* index_name = "by-field0";

/// The key is 102 random bytes, so the index's rows come in no order.
table with_index(const table& target) {
  target.create_index(index_name, {.on = {"field0"}}).value();
  return target;
}

void expect_indexed(const table& target, std::size_t entities) {
  std::size_t rows = 0;
  for (const entity& each : target.query({}, {.select = {"RowKey"}, .index = index_name})) {
    rows += each.row_key.empty() ? 0 : 1;
  }
  expect(rows == entities, "every entity is indexed");
}

measurement without_index(const trial& given) {
  const auto entities = make_entities(given.scaled(concurrent_inserts));
  return insert_concurrently(open_table(given), entities);
}

measurement until_indexed(const trial& given) {
  const auto entities = make_entities(given.scaled(concurrent_inserts));
  const table target = with_index(open_table(given));
  const auto measured =
      insert_concurrently(target, entities, [&] { target.wait_for_index(index_name).value(); });
  expect_indexed(target, entities.size());
  return measured;
}

measurement beside_indexed_table(const trial& given) {
  const auto entities = make_entities(given.scaled(concurrent_inserts));
  const store shared = store::open(given.directory).value();
  with_index(shared.create_table("other").value()).insert(entities.front()).value();
  return insert_concurrently(shared.create_table("bench").value(), entities);
}

using write_slots = std::vector<std::promise<pending<etag>>>;

/// Keeps to the rate whatever the store does, so that a stall cannot lighten the load.
void insert_at_rate(const table& target, const std::vector<entity>& entities, double per_second,
                    write_slots started) {
  const async_table writer = target.async();
  const auto began = stopwatch::clock::now();
  for (std::size_t i = 0; i < entities.size(); ++i) {
    const std::chrono::duration<double> due(static_cast<double>(i) / per_second);
    std::this_thread::sleep_until(began + floor<std::chrono::milliseconds>(due));
    started[i].set_value(writer.insert(entities[i]));
  }
}

/// A Timestamp is taken before the write's own sync, so the lag includes that.
measurement lag_at_rate(const trial& given, double per_second) {
  const auto entities = make_entities(given.scaled(concurrent_inserts));
  const table target = with_index(open_table(given));

  write_slots started(entities.size());
  std::vector<std::future<pending<etag>>> writes;
  for (auto& slot : started) writes.push_back(slot.get_future());
  const auto began = stopwatch::clock::now();
  auto writer = std::async(std::launch::async, [&] {
    insert_at_rate(target, entities, per_second, std::move(started));
  });

  std::vector<std::chrono::nanoseconds> lags;
  std::vector<etag> returned;
  // A wait covers all the writes that have returned, and one for each write would fall behind.
  const auto wait_for_returned = [&] {
    target.wait_for_index(index_name).value();
    const auto now = std::chrono::system_clock::now();
    for (const etag each : std::exchange(returned, {})) lags.emplace_back(now - each.timestamp());
  };
  for (auto& next : writes) {
    const bool has_started = next.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
    if (!has_started && !returned.empty()) wait_for_returned();
    pending<etag> write = next.get();
    if (!write.ready() && !returned.empty()) wait_for_returned();
    returned.push_back(write.wait().value());
  }
  wait_for_returned();
  writer.get();
  const std::chrono::duration<double> elapsed = stopwatch::clock::now() - began;
  expect_indexed(target, entities.size());
  return summarise(static_cast<double>(entities.size()) / elapsed.count(), std::move(lags));
}

measurement lag_at_half_of(measurement (*peak)(const trial&), const trial& given) {
  const auto in_own_directory = [&](const auto& run) {
    const examples::scratch_directory scratch(given.directory);
    return run(trial{scratch.path(), given.quick});
  };
  const double per_second = in_own_directory(peak).ops_per_s / 2;
  return in_own_directory([&](const trial& own) { return lag_at_rate(own, per_second); });
}

}  // namespace

std::vector<contender> index_insert_64() {
  return {{"indexed", "a keys-only index", until_indexed},
          {"plain", "no index", without_index},
          {"neighbour", "an index on another table", beside_indexed_table}};
}

experiment index_lag() {
  return [](const trial& given) -> std::vector<system_result> {
    return {{"half-indexed", lag_at_half_of(until_indexed, given)},
            {"half-plain", lag_at_half_of(without_index, given)}};
  };
}

}  // namespace tablecast::bench
