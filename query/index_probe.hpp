#pragma once

#include "index_choice.hpp"

#include <optional>
#include <vector>

namespace tablecast {

/// Finds out whether a range of an index is cheaper to read than the table, by counting its rows
/// while a scan goes on. Each page must read all of that range to bring it into key order, so it
/// wins if the count ends first. That needs no statistics, and adds little to the cheaper way.
/// Failures are exceptions.
class index_probe {
 public:
  index_probe(const table_reader& table, const std::vector<index_choice>& candidates);

  /// Counts on, in proportion to the work that the scan has done in all. Returns the first
  /// candidate whose rows have all been counted, if there is one by now.
  const index_choice* keep_up_with(std::size_t scan_work);

  /// The first candidate that has fewer rows than that, if any.
  const index_choice* within(std::size_t rows);

 private:
  struct progress {
    const index_choice* candidate = nullptr;
    std::vector<key_interval> uncounted;  ///< The next is the last.
    std::size_t counted = 0;
  };

  bool count_up_to(progress& each, std::size_t rows) const;

  const table_reader& table_;
  std::vector<progress> candidates_;
};

}  // namespace tablecast
