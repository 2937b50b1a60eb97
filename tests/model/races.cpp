#include "model/races.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <future>
#include <map>
#include <mutex>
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
        store_(opener_.open(directory, setup_.settings)),
        rows_(store_.create_table(scenario_table, setup_.layout).value()) {
    std::set<std::string> drawn;
    for (int i = 0; i < 4; ++i) drawn.insert(setup_.partition_key(seeds_));
    partitions_.assign(drawn.begin(), drawn.end());
  }

  admin layout() const { return store_.admin(); }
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
  store_under_test opener_;
  store store_;
  table rows_;
  std::vector<std::string> partitions_;
};

int round_of(const entity& row) { return row["round"].as<int>(); }

// In round R a partition holds every slot but R % slots, and each of its rows says R. So each
// transaction has an insert, an erase and replacements, and any part of one shows.
constexpr int slots = 8;

// Its rows also say R % phases, so each transaction moves them all to another key of an index.
constexpr int phases = 3;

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
    target["phase"] = (round + 1) % phases;
    const write_kind kept = row ? write_kind::replace : write_kind::insert;
    next->add(slot == (round + 1) % slots ? write_kind::erase : kept, std::move(target));
  }
  return round;
}

void write_first_round(const table& rows, const std::string& partition) {
  transaction first;
  for (int slot = 1; slot < slots; ++slot) {
    first.insert({partition, std::to_string(slot), {{"round", 0}, {"phase", 0}}});
  }
  rows.commit(first).value();
}

/// Returns the round that it wrote.
int advance_round(const table& rows, const std::string& partition) {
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
    return round + 1;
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

using rounds = std::map<std::string, int>;

/// The latest round of each partition that a writer has been told of. Thread-safe.
class acknowledged_rounds {
 public:
  void note(const std::string& partition, int round) {
    const std::lock_guard lock(mutex_);
    latest_[partition] = std::max(latest_[partition], round);
  }

  rounds now() const {
    const std::lock_guard lock(mutex_);
    return latest_;
  }

 private:
  mutable std::mutex mutex_;
  rounds latest_;
};

constexpr std::array global_indexes = {"keys", "copy", "totals"};

void declare_followers(const table& rows) {
  rows.enable_feed().value();
  index_options by_phase{.on = {"phase"}, .may_leave_reserved_pools = true};
  rows.create_index("keys", by_phase).value();
  by_phase.include = {"round"};
  rows.create_index("copy", by_phase).value();
  rows.create_index("local", {.on = {"phase"}, .local = true}).value();
  const view_options totals{{"PartitionKey"}, {"round"}, {}, false, true};
  rows.create_view("totals", totals).value();
}

/// A read that names an index is refused if a rebuild replaces the index under it.
bool is_answered(const result<void>& outcome) {
  if (outcome.error() == errc::unavailable || outcome.error() == errc::table_not_found)
    return false;
  outcome.value();
  return true;
}

void check_indexed_page(const table& rows, rounds least, random_engine& random) {
  static constexpr std::array indexes = {"", "keys", "copy", "local"};
  query_options options{.descending = one_in(random, 2), .index = pick(random, indexes)};
  if (one_in(random, 2)) options.select = {"round"};
  const bool asks_for_all = one_in(random, 2);
  filter where = prop("phase") == 1;
  if (asks_for_all) where = where || prop("phase") == 0 || prop("phase") == 2;
  if (options.index == "local") {
    least = {*std::next(least.begin(), static_cast<int>(below(random, least.size())))};
    where = where && prop("PartitionKey") == least.begin()->first;
  }
  const auto found = rows.query_page(where, options);
  if (!is_answered(found.error())) return;

  std::map<std::string, std::vector<int>> seen;
  for (const entity& row : found->entities) seen[row.partition_key].push_back(round_of(row));
  for (const auto& [partition, said] : seen) {
    require(std::ranges::count(said, said[0]) == std::ssize(said), "an indexed page has one round");
    require(said[0] >= least.at(partition), "an indexed page has every acknowledged write");
    require(asks_for_all || said[0] % phases == 1, "an indexed page matches its filter");
    require(said.size() == slots - 1 || !found->continuation.empty(),
            "an indexed page sees all of a transaction or none");
  }
  require(!asks_for_all || seen.size() == least.size() || !found->continuation.empty(),
          "an indexed page misses no partition");
}

void check_totals(const table& rows, const rounds& least) {
  const auto found = rows.view_page("totals");
  if (!is_answered(found.error())) return;
  require(found->entities.size() == least.size(), "a view misses no group");
  for (const view_row& group : found->entities) {
    const std::int64_t sum = group.totals.at("round").whole_sum.value();
    require(group.count == slots - 1 && sum % (slots - 1) == 0, "a group is of one moment");
    require(sum / (slots - 1) >= least.at(group.group.at(0).as<std::string>()),
            "a view has every acknowledged write");
  }
}

/// Reads the feed to its end, and checks that it has each round of each partition once, in order.
void follow_feed(const table& rows, feed_query& next, rounds& reached) {
  for (bool more = true; more;) {
    const change_page found = rows.read_changes(next).value();
    for (const change_group& write : found.groups) {
      const int round = ++reached.try_emplace(write.partition_key, -1).first->second;
      require(write.changes.size() == (round == 0 ? slots - 1 : slots), "a transaction is whole");
      for (const auto& [before, after] : write.changes) {
        require(
            (!before || round_of(*before) == round - 1) && (!after || round_of(*after) == round),
            "the feed loses and repeats nothing");
      }
    }
    next.token = found.token;
    more = !found.groups.empty();
  }
}

void disturb_followers(const arena& shared, random_engine& random) {
  const std::string index = pick(random, global_indexes);
  if (one_in(random, 2)) return shared.rows().rebuild_index(index).value();
  const admin layout = shared.layout();
  const std::string name = std::string(scenario_table) + "." + index;
  const std::string key = one_in(random, 2) ? "4ebf" : "5361";  // Between phases, or partitions.
  // Either is refused if it has been done already, or if the pool has been closed.
  std::ignore = layout.split(name, key);
  std::ignore = layout.move(name, key, pick(random, layout.status()->pools).name);
  require(shared.rows().verify_index(index)->faults == 0, "an index is sound while it is written");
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
  for (const auto& partition : partitions) write_first_round(rows, partition);
  shared.run(size, [&](random_engine& random) { advance_round(rows, pick(random, partitions)); },
             {[&](random_engine& random) { read_round(rows, pick(random, partitions)); },
              [&](random_engine& random) { check_pages(rows, random); }});

  std::size_t sum = 0;
  for (const auto& partition : partitions) sum += read_round(rows, partition);
  return sum;
}

std::size_t race_followers(const std::filesystem::path& directory, const scenario& setup,
                           race_size size, std::uint64_t seed) {
  arena shared(directory, setup, seed);
  const table& rows = shared.rows();
  declare_followers(rows);
  acknowledged_rounds acknowledged;
  for (const auto& partition : shared.partitions()) {
    write_first_round(rows, partition);
    acknowledged.note(partition, 0);
  }
  const task write = [&](random_engine& random) {
    const std::string& partition = pick(random, shared.partitions());
    acknowledged.note(partition, advance_round(rows, partition));
  };
  feed_query next{.page_size = 20};
  rounds fed;
  shared.run(size, write,
             {[&](random_engine& random) { check_indexed_page(rows, acknowledged.now(), random); },
              [&](random_engine& /*random*/) { check_totals(rows, acknowledged.now()); },
              [&](random_engine& /*random*/) { follow_feed(rows, next, fed); },
              [&](random_engine& random) { disturb_followers(shared, random); }});

  follow_feed(rows, next, fed);
  std::size_t sum = 0;
  for (const auto& [partition, round] : fed) sum += round;
  return sum;
}

}  // namespace tablecast::testing
