#include "model/races.hpp"

#include <algorithm>
#include <atomic>
#include <future>
#include <map>
#include <set>
#include <utility>
#include <vector>

namespace tablecast::testing {
namespace {

using task = std::function<void(random_engine&)>;

/// A store, and the few partitions that all threads fight over.
class arena {
 public:
  arena(const std::filesystem::path& directory, scenario setup, std::uint64_t seed)
      : setup_(std::move(setup)),
        seeds_(seed),
        store_(store::open(directory, setup_.settings).value()),
        rows_(store_.create_table(scenario_table, setup_.layout).value()) {
    std::set<std::string> drawn;
    for (int i = 0; i < 4; ++i) drawn.insert(setup_.partition_key(seeds_));
    partitions_.assign(drawn.begin(), drawn.end());
  }

  const table& rows() const { return rows_; }
  const std::vector<std::string>& partitions() const { return partitions_; }

  /// Repeats each of `watchers`, and the disturbance, for as long as the writers work.
  void run(race_size size, const task& write, std::vector<task> watchers) {
    if (setup_.disturb) {
      watchers.emplace_back([&](random_engine& random) { setup_.disturb(store_, random); });
    }
    std::atomic<bool> writers_ended = false;
    std::vector<std::future<void>> watching(watchers.size());
    std::ranges::transform(watchers, watching.begin(), [&](const task& watch) {
      return start([&](random_engine& random) {
        watch(random);
        while (!writers_ended) watch(random);
      });
    });
    std::vector<std::future<void>> writing(size.writers);
    std::ranges::generate(writing, [&] {
      return start([&](random_engine& random) {
        for (std::size_t i = 0; i < size.writes_each; ++i) write(random);
      });
    });
    for (const auto& thread : writing) thread.wait();
    writers_ended = true;
    for (auto& thread : watching) thread.get();
    for (auto& thread : writing) thread.get();
  }

 private:
  std::future<void> start(task work) {
    return std::async(std::launch::async, [work = std::move(work), seed = seeds_()] {
      random_engine random(seed);
      work(random);
    });
  }

  scenario setup_;
  random_engine seeds_;
  store store_;
  table rows_;
  std::vector<std::string> partitions_;
};

int round_of(const entity& row) { return row["round"].as<int>(); }

// In round R a partition holds every slot but R % slots, and each of its rows says R. So each
// transaction has an insert, an erase and replacements, and any part of one shows.
constexpr int slots = 8;

int read_round(const table& rows, const std::string& partition, transaction* next = nullptr) {
  std::vector<entity_key> keys(slots);
  for (int slot = 0; slot < slots; ++slot) keys[slot] = {partition, std::to_string(slot)};
  const auto found = rows.get_many(keys).value();
  const int round = round_of(found[0] ? *found[0] : found[1].value());
  for (int slot = 0; slot < slots; ++slot) {
    const std::optional<entity>& row = found[slot];
    require(slot == round % slots ? !row : row && round_of(*row) == round,
            "get_many sees all of a transaction or none");
    if (next == nullptr) continue;
    entity target = row.value_or(entity(partition, keys[slot].row_key));
    target["round"] = round + 1;
    const write_kind kept = row ? write_kind::replace : write_kind::insert;
    next->add(slot == (round + 1) % slots ? write_kind::erase : kept, std::move(target));
  }
  return round;
}

void advance_round(const table& rows, const std::string& partition) {
  while (true) {
    transaction next;
    const int round = read_round(rows, partition, &next);
    const result<etag> outcome = rows.commit(next);
    require(read_round(rows, partition) > round, "a write or a conflict shows to the next read");
    const errc code = outcome.error().code();
    if (code == errc::etag_mismatch || code == errc::already_exists || code == errc::not_found) {
      continue;
    }
    outcome.value();
    return;
  }
}

void check_pages(const table& rows, random_engine& random) {
  query_options options{.descending = one_in(random, 2), .page_size = 2 + below(random, 40)};
  for (bool more = true; more; more = !options.continuation.empty()) {
    const page<entity> found = rows.query_page({}, options).value();
    std::map<std::string, etag> versions;
    for (const entity& row : found.entities) {
      require(versions.try_emplace(row.partition_key, row.etag).first->second == row.etag,
              "a page sees all of a transaction or none");
    }
    options.continuation = found.continuation;
  }
}

}  // namespace

std::size_t race_counters(const std::filesystem::path& directory, const scenario& setup,
                          race_size size, std::uint64_t seed) {
  arena shared(directory, setup, seed);
  const table& rows = shared.rows();
  for (const auto& partition : shared.partitions()) {
    rows.insert({partition, "counter", {{"round", 0}}}).value();
  }
  const task add_one = [&](random_engine& random) {
    const auto add = [](entity& row) { row["round"] = round_of(row) + 1; };
    rows.update(pick(random, shared.partitions()), "counter", add).value();
  };
  std::map<std::string, int> seen;
  const task watch = [&](random_engine& random) {
    const std::string& partition = pick(random, shared.partitions());
    const int now = round_of(rows.get(partition, "counter").value());
    require(std::exchange(seen[partition], now) <= now, "a counter never goes back");
  };
  shared.run(size, add_one, {watch});

  std::size_t sum = 0;
  for (const entity& row : rows.query()) sum += round_of(row);
  return sum;
}

std::size_t race_transactions(const std::filesystem::path& directory, const scenario& setup,
                              race_size size, std::uint64_t seed) {
  arena shared(directory, setup, seed);
  const table& rows = shared.rows();
  const auto& partitions = shared.partitions();
  for (const auto& partition : partitions) {
    transaction first;
    for (int slot = 1; slot < slots; ++slot) {
      first.insert({partition, std::to_string(slot), {{"round", 0}}});
    }
    rows.commit(first).value();
  }
  shared.run(size, [&](random_engine& random) { advance_round(rows, pick(random, partitions)); },
             {[&](random_engine& random) { read_round(rows, pick(random, partitions)); },
              [&](random_engine& random) { check_pages(rows, random); }});

  std::size_t sum = 0;
  for (const auto& partition : partitions) sum += read_round(rows, partition);
  return sum;
}

}  // namespace tablecast::testing
