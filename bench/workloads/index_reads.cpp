// Building an index over a large table, and what it then saves. One table serves for both.

#include "dataset.hpp"
#include "support/example.hpp"
#include "support/process_usage.hpp"
#include "workloads.hpp"

#include <random>

namespace tablecast::bench {
namespace {

using examples::expect;

constexpr std::size_t entities_in_full = 1'000'000;
constexpr std::size_t matches = 10;

/// The entities of a group lie far apart, and neighbours are in groups far apart.
std::int64_t group_of(std::size_t number, std::size_t groups) {
  constexpr std::size_t prime = 7919;
  return static_cast<std::int64_t>(number * prime % groups);
}

/// As `batch-100`, but each batch is made off the clock, so that memory holds only the store's own.
measurement write_batches(const table& target, std::size_t entities) {
  const examples::peak_memory memory;
  std::vector<std::chrono::nanoseconds> latencies;
  std::chrono::duration<double> elapsed{};
  for (std::size_t written = 0; written < entities;) {
    transaction batch;
    for (entity& each : make_entities(batch_size, batch_size, written)) {
      each["group"] = group_of(written++, entities / matches);
      batch.insert(std::move(each));
    }
    const auto began = stopwatch::clock::now();
    target.commit(batch).value();
    elapsed += latencies.emplace_back(stopwatch::clock::now() - began);
  }
  auto measured = summarise(static_cast<double>(entities) / elapsed.count(), std::move(latencies));
  measured.others = {{"peak_mib", memory.mib()}};
  return measured;
}

measurement backfill(const table& target, std::size_t entities) {
  const examples::peak_memory memory;
  const auto create = [&](auto) { target.create_index("by-group", {.on = {"group"}}).value(); };
  auto measured = time_calls(1, create, entities);
  measured.others = {{"peak_mib", memory.mib()}};
  return measured;
}

/// The query names no index, so it is the same before there is one and after.
measurement find_groups(const table& target, std::size_t entities, std::size_t queries) {
  std::mt19937_64 random;
  return time_calls(queries, [&](auto) {
    const filter in_group = prop("group") == group_of(random() % entities, entities / matches);
    expect(target.query(in_group).collect().value().size() == matches, "a group is found whole");
  });
}

}  // namespace

experiment index_1gb() {
  return [](const trial& given) -> std::vector<system_result> {
    const std::size_t entities = given.scaled(entities_in_full);
    const table target = open_table(given);
    return {{"batch-write", write_batches(target, entities)},
            {"scan", find_groups(target, entities, 3)},
            {"backfill", backfill(target, entities)},
            {"lookup", find_groups(target, entities, given.scaled(2000))}};
  };
}

}  // namespace tablecast::bench
