#pragma once

#include <tablecast/tablecast.hpp>

#include "support/background_load.hpp"

#include <map>
#include <mutex>
#include <set>

namespace tablecast::testing {

/// Writers that compete to append numbered entries to a few partitions. Each append advances its
/// partition's head under an ETag, in the same transaction. If a range ever had two writers, two
/// appends would be acknowledged for one number.
class ledger {
 public:
  /// Declares an index, a view and the feed, and starts to write.
  ledger(table rows, std::vector<std::string> partitions);

  /// Waits until every partition has taken another append.
  bool makes_progress();

  /// Stops, and checks the table and its followers against all that was acknowledged.
  void check();

 private:
  using entry_key = std::pair<std::string, std::int32_t>;

  void append();
  std::map<std::string, std::size_t> counts() const;
  void check_followers(const std::map<entry_key, std::int32_t>& stored) const;

  const table rows_;
  const std::vector<std::string> partitions_;
  std::atomic<std::int32_t> last_attempt_ = 0;

  mutable std::mutex mutex_;
  std::multimap<entry_key, std::int32_t> acknowledged_;  // With their attempts.
  std::set<std::int32_t> in_doubt_;
  std::optional<examples::background_load> writers_;
};

}  // namespace tablecast::testing
