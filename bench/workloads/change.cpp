// What a split, a merge or a move adds to the wait of a write. Writers rewrite a range's entities
// while it is changed again and again, and each change is charged the longest wait of any write
// that overlaps it. The control is a second store under the same load for as long, with no change,
// and is charged for the same stretches of time.

#include <tablecast/store.hpp>

#include "dataset.hpp"
#include "support/background_load.hpp"
#include "support/bulk_insert.hpp"
#include "support/etcd_process.hpp"
#include "support/example.hpp"
#include "support/server_process.hpp"
#include "workloads.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdio>
#include <list>
#include <random>
#include <thread>

namespace tablecast::bench {
namespace {

using namespace std::chrono_literals;
using examples::expect;
using std::chrono::nanoseconds;

constexpr std::size_t writers = 4;
constexpr std::size_t partition_size = 100;
constexpr std::size_t load_step = 10'000;
constexpr const char* table_name = "bench";

/// A change is also charged for what it may leave behind, such as a new actor's first write.
constexpr auto aftermath = 10ms;

/// From the start of a run's load.
struct period {
  nanoseconds began;
  nanoseconds ended;
};

std::string partition_of(std::size_t index) {
  return fmt::format("p{:05}", index / partition_size);
}

void give_keys(entity& target, std::size_t index) {
  target.partition_key = partition_of(index);
  target.row_key = fmt::format("{:02}", index % partition_size);
}

void load(const store& empty, std::size_t entities) {
  const table target = empty.create_table(table_name, {.pool = "a"}).value();
  std::vector<entity> step = make_entities(load_step);
  for (std::size_t next = 0; next < entities;) {
    for (entity& each : step) give_keys(each, next++);
    examples::bulk_insert(target, step);
  }
}

/// Where the pools a and b are.
enum class site : std::uint8_t { one_process, two_nodes };

class two_pools {
 public:
  /// Opens the store afresh, so that its data is in files.
  store open_loaded(site where, const std::filesystem::path& directory, std::size_t entities) {
    if (where == site::two_nodes) etcd_.emplace();
    load(open(directory), entities);
    nodes_.clear();
    return open(directory);
  }

 private:
  store open(const std::filesystem::path& directory) {
    if (!etcd_)
      return store::open(directory, {.pools = {{"a"}, {"b"}}, .balancing = {.enabled = false}})
          .value();
    for (const char* name : {"a", "b"}) nodes_.emplace_back(directory / name, etcd_->url());
    return store::connect(nodes_.back().address()).value();
  }

  std::optional<examples::etcd_process> etcd_;
  std::list<examples::server_process> nodes_;
};

/// A store of one range, under load from construction to `finish`.
class live_run {
 public:
  live_run(site where, const std::filesystem::path& directory, std::size_t entities)
      : store_(pools_.open_loaded(where, directory, entities)), entities_(entities) {}

  admin layout() const { return store_.admin(); }
  nanoseconds now() const { return stopwatch::clock::now() - started_; }

  /// Throws if any write failed.
  measurement finish(const std::vector<period>& changes) {
    load_.stop();
    expect(table_.count().value() == entities_, "every entity is there once");
    std::vector<nanoseconds> longest_waits;
    std::chrono::duration<double> watched{};
    double writes_ended = 0;
    for (const period& change : changes) {
      nanoseconds& longest = longest_waits.emplace_back();
      for (const std::vector<period>& writes : writes_) {
        auto write = std::ranges::lower_bound(writes, change.began, {}, &period::ended);
        for (; write != writes.end() && write->began <= change.ended; ++write) {
          longest = std::max(longest, write->ended - write->began);
          if (write->ended <= change.ended) ++writes_ended;
        }
      }
      watched += change.ended - change.began;
    }
    return summarise(writes_ended / watched.count(), longest_waits);
  }

 private:
  void write(std::size_t writer) {
    thread_local std::mt19937_64 random(writer);
    give_keys(drafts_[writer], random() % entities_);
    const nanoseconds began = now();
    table_.replace(drafts_[writer]).value();
    writes_[writer].push_back({began, now()});
  }

  two_pools pools_;
  store store_;
  std::size_t entities_;
  table table_ = store_.open_table(table_name).value();
  std::vector<entity> drafts_ = make_entities(writers);
  std::vector<std::vector<period>> writes_{writers};
  stopwatch::clock::time_point started_ = stopwatch::clock::now();
  examples::background_load load_{writers, [this](std::size_t writer) { write(writer); }};
};

/// Is given the number of the repeat.
using step = std::function<result<void>(const admin&, std::size_t)>;

/// `prepare` comes before each `change`, and is not charged.
experiment against_control(std::size_t entities, std::size_t repeats, step prepare, step change,
                           site where = site::one_process) {
  return [=](const trial& given) -> std::vector<system_result> {
    std::vector<period> changes;
    std::chrono::duration<double, std::milli> changing{};
    std::optional<live_run> run(std::in_place, where, given.directory / "changed", entities);
    std::this_thread::sleep_for(100ms);
    for (std::size_t i = 0; i < given.scaled(repeats); ++i) {
      prepare(run->layout(), i).value();
      std::this_thread::sleep_for(2 * aftermath);
      const nanoseconds began = run->now();
      change(run->layout(), i).value();
      changing += run->now() - began;
      changes.push_back({began, run->now() + aftermath});
      std::this_thread::sleep_for(aftermath);
    }
    const measurement changed = run->finish(changes);
    fmt::print(stderr, "    each took {:.1f} ms on average\n",
               changing.count() / static_cast<double>(changes.size()));

    run.emplace(where, given.directory / "control", entities);
    std::this_thread::sleep_for(changes.back().ended);
    return {{"tablecast", changed}, {"control", run->finish(changes)}};
  };
}

result<void> do_nothing(const admin& /*layout*/, std::size_t /*repeat*/) { return {}; }

result<void> move_to_and_fro(const admin& layout, std::size_t repeat) {
  return layout.move(table_name, partition_of(0), repeat % 2 == 0 ? "b" : "a");
}

step split_in_half(std::size_t entities) {
  return [=](const admin& layout, std::size_t) {
    return layout.split(table_name, partition_of(entities / 2));
  };
}

step merge_halves(std::size_t entities) {
  return [=](const admin& layout, std::size_t) {
    return layout.merge(table_name, partition_of(entities / 2));
  };
}

}  // namespace

experiment splits_of(std::size_t entities) {
  const auto undo_last = [merge = merge_halves(entities)](const admin& layout, std::size_t i) {
    return i == 0 ? result<void>() : merge(layout, i);
  };
  return against_control(entities, 100, undo_last, split_in_half(entities));
}

experiment merges_of(std::size_t entities) {
  return against_control(entities, 100, split_in_half(entities), merge_halves(entities));
}

experiment moves_of(std::size_t entities, std::size_t moves) {
  return against_control(entities, moves, do_nothing, move_to_and_fro);
}

experiment moves_between_nodes_of(std::size_t entities, std::size_t moves) {
  return against_control(entities, moves, do_nothing, move_to_and_fro, site::two_nodes);
}

}  // namespace tablecast::bench
