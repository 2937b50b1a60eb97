#pragma once

#include "table_reader.hpp"

#include <functional>

namespace tablecast {

/// The changes that an index or a view may lack. Make it before reading the index, and read it
/// afterwards: what it gives, laid over what the index had, is the table as the log ends. It keeps
/// that part of this node's log from being trimmed. Failures are exceptions.
class unapplied_log {
 public:
  /// The index is not local, and `applied` is a position that it has been seen to reach.
  unapplied_log(const table_reader& table, const live_index& index, datetime applied);

  /// Visits the changes to entities, in order.
  void read(const std::function<void(const entity_key&, const row_change&)>& visit) const;

 private:
  const table_reader& table_;
  change_log::cursor start_;
};

/// Calls `read`, which makes an `unapplied_log` and reads it. Another node may trim its own log
/// between the two, if the index gets far enough, and then `read` is called again.
void repeat_if_trimmed(const table_reader& table, const std::function<void()>& read);

}  // namespace tablecast
