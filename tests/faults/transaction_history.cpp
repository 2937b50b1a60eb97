#include "faults/transaction_history.hpp"

#include "faults/breach.hpp"

#include <algorithm>
#include <utility>
#include <vector>

namespace tablecast::testing {
namespace {

using cell_version = std::pair<std::size_t, std::int32_t>;
using writer_map = std::map<cell_version, std::size_t>;

/// Each edge says that one node comes before another.
class order_graph {
 public:
  explicit order_graph(std::size_t nodes) : later_(nodes), earlier_(nodes) {}

  void add(std::size_t first, std::size_t second) {
    if (first == second) return;
    later_[first].push_back(second);
    ++earlier_[second];
  }

  /// How many nodes are on a cycle, or come after one.
  std::size_t count_unordered() && {
    std::vector<std::size_t> ordered;
    for (std::size_t i = 0; i < earlier_.size(); ++i) {
      if (earlier_[i] == 0) ordered.push_back(i);
    }
    for (std::size_t i = 0; i < ordered.size(); ++i) {
      for (const std::size_t next : later_[ordered[i]]) {
        if (--earlier_[next] == 0) ordered.push_back(next);
      }
    }
    return earlier_.size() - ordered.size();
  }

 private:
  std::vector<std::vector<std::size_t>> later_;
  std::vector<std::size_t> earlier_;
};

std::vector<std::size_t> find_committed(std::span<const recorded_transaction> history,
                                        const writer_map& writers) {
  std::vector<std::size_t> committed;
  std::vector<bool> is_listed(history.size());
  const auto add = [&](std::size_t i) {
    if (!is_listed[i]) committed.push_back(i);
    is_listed[i] = true;
  };
  for (std::size_t i = 0; i < history.size(); ++i) {
    if (history[i].outcome == errc::ok) add(i);
  }
  // NOLINTNEXTLINE(modernize-loop-convert): the list grows.
  for (std::size_t next = 0; next < committed.size(); ++next) {
    for (const auto& [cell, value] : history[committed[next]].read) {
      if (value == 0) continue;
      const auto writer = writers.find({cell, value});
      const errc outcome =
          writer == writers.end() ? errc::conflict : history[writer->second].outcome;
      demand(outcome == errc::ok || outcome == errc::outcome_unknown,
             "cell {} shows {}, whose transaction was refused", cell, value);
      add(writer->second);
    }
  }
  return committed;
}

// After the transactions come nodes for the moments at which they ended, in a chain. That spares an
// edge for every pair.
void add_real_time(order_graph& graph, std::span<const recorded_transaction> history,
                   const std::vector<std::size_t>& committed) {
  std::map<std::uint64_t, std::size_t> moments;
  for (const std::size_t i : committed) {
    if (history[i].outcome != errc::ok) continue;
    moments.emplace(history[i].ended, history.size() + i);
    graph.add(i, history.size() + i);
  }
  for (auto next = moments.begin(); next != moments.end(); ++next) {
    if (next != moments.begin()) graph.add(std::prev(next)->second, next->second);
  }
  for (const std::size_t i : committed) {
    const auto after = moments.lower_bound(history[i].began);
    if (after != moments.begin()) graph.add(std::prev(after)->second, i);
  }
}

}  // namespace

void demand_serializable(std::span<const recorded_transaction> history) {
  writer_map writers;
  for (std::size_t i = 0; i < history.size(); ++i) {
    for (const auto& [cell, value] : history[i].written) writers[{cell, value}] = i;
  }
  const std::vector<std::size_t> committed = find_committed(history, writers);

  writer_map overwriters;
  for (const std::size_t i : committed) {
    for (const auto& [cell, value] : history[i].written) {
      const std::int32_t replaced = history[i].read.at(cell);
      demand(overwriters.emplace(cell_version(cell, replaced), i).second,
             "the history is not serializable: two writes replaced {} in cell {}", replaced, cell);
    }
  }

  order_graph graph(2 * history.size());
  for (const std::size_t i : committed) {
    for (const auto& [cell, value] : history[i].read) {
      if (value != 0) graph.add(writers.at({cell, value}), i);
      if (const auto next = overwriters.find({cell, value}); next != overwriters.end())
        graph.add(i, next->second);
    }
  }
  add_real_time(graph, history, committed);
  demand(std::move(graph).count_unordered() == 0,
         "the history is not serializable: the dependencies of its {} transactions have a cycle",
         committed.size());
}

}  // namespace tablecast::testing
