#pragma once

#include "rocks/log_format.hpp"

#include <functional>

namespace tablecast {

/// Where a log ends.
struct log_tail {
  log_position end;

  /// If this exceeds `end.frame`, the frames between hold parts of writes that a crash cut short.
  std::uint32_t written_frames = 0;
};

/// Is given a record, and the position after it.
using record_visitor = std::function<void(std::string_view, const log_position&)>;

/// Visits the records after `from`, in order. The log ends before the first write that is torn or
/// lost, unless a later frame shows that the write had been synced. That, a damaged frame and a
/// missing segment throw `errc::corruption`, with the name of the file.
log_tail read_commit_log(rocksdb::FileSystem& files, const std::filesystem::path& directory,
                         const log_position& from, const record_visitor& visit);

/// For a database that knows of no log. Throws `errc::corruption` if there is one with records.
void check_no_commit_log(rocksdb::FileSystem& files, const std::filesystem::path& directory);

}  // namespace tablecast
