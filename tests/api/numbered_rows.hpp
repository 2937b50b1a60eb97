#pragma once

#include <tablecast/tablecast.hpp>

#include <algorithm>
#include <vector>

namespace tablecast::testing {

/// Inserts the rows `to_key(0)` up to `to_key(count - 1)` of the partition "n". Each has its number
/// as "n", and that negated as "minus".
inline void insert_numbered_rows(const table& rows, int count) {
  std::vector<pending<etag>> commits;
  for (int first = 0; first < count; first += 100) {
    transaction group;
    for (int n = first; n < std::min(count, first + 100); ++n)
      group.insert({"n", to_key(n), {{"n", n}, {"minus", -n}}});
    commits.push_back(rows.async().commit(group));
  }
  for (pending<etag>& each : commits) each.wait().value();
}

}  // namespace tablecast::testing
