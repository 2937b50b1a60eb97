#pragma once

#include "protocol/read_messages.hpp"

#include <string>
#include <utility>
#include <vector>

namespace tablecast {

/// Turns stored entries into what a reader of the log sees: one entry for each position, with each
/// row once. A range that has been away and come back has its older entries twice, and two nodes
/// can use the same position.
class log_merger {
 public:
  explicit log_merger(const change_log::visitor& visit) : visit_(visit) {}

  /// Entries come in order. Only their rows in `held` count, or all if that is null. False once the
  /// visitor has had enough.
  bool add(datetime position, std::string stored, const std::vector<key_interval>* held);

  /// Returns the position reached, which is `through` unless the visitor has had enough.
  datetime finish(datetime through);

 private:
  bool visit_pending();

  const change_log::visitor& visit_;
  datetime position_;
  std::vector<std::pair<std::string, const std::vector<key_interval>*>> pending_;
  bool has_stopped_ = false;
  log_entry decoded_;
  log_entry merged_;
};

/// Visits the nodes' entries as far as every piece goes. Returns the position reached.
datetime merge_log_pieces(const std::vector<std::pair<log_part, read_log_entries::reply>>& pieces,
                          datetime through, const change_log::visitor& visit);

}  // namespace tablecast
