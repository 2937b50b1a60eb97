#pragma once

#include <tablecast/options.hpp>
#include <tablecast/result.hpp>

#include "rocks/log_reader.hpp"

#include <boost/align/aligned_allocator.hpp>

#include <map>
#include <memory>
#include <vector>

namespace rocksdb {
class FSRandomRWFile;  // NOLINT(readability-identifier-naming)
}

namespace tablecast {

/// Appends numbered records to the segment files of one directory. `read_commit_log` reads them.
///
/// A segment is filled with zeros, or reused, before its first record. An append then changes no
/// metadata of the file system, which halves the time of a sync. It is not thread-safe, and
/// failures are exceptions.
class commit_log {
 public:
  /// Begins a new log, in place of any that is there.
  ///
  /// If `promised` is `buffered`, every append is written to the page cache at once. If it is
  /// `synced`, writes bypass that cache, and an append without a sync may wait in memory.
  commit_log(rocksdb::FileSystem& files, std::filesystem::path directory, durability promised,
             std::uint64_t segment_bytes_max);

  /// Goes on with a log that has been read. Drops what a crash cut short, and syncs the rest.
  commit_log(rocksdb::FileSystem& files, std::filesystem::path directory, durability promised,
             std::uint64_t segment_bytes_max, const log_tail& tail);

  ~commit_log();

  static constexpr std::uint64_t segment_bytes_min = 64 << 10;

  const log_position& end() const { return end_; }

  /// Returns the position after the record. A sync covers the earlier records too.
  ///
  /// A failure is `errc::outcome_unknown` if a reader may find the record, and then every later
  /// append fails. After any other failure, the log is as it was.
  log_position append(std::string_view record, bool sync);

  /// Takes back the record that has just been appended, or throws `errc::outcome_unknown`.
  void retract();

  /// Writes down that the last sync has ended, unless that has been done. Until then, a reader
  /// would take a sector that the disk has wiped in the last record for a write that a crash cut
  /// short.
  void confirm_sync();

  /// Gives up the segments before this one. Those of full size are kept for reuse.
  void trim(std::uint64_t first_needed);
  void delete_spare_segments();

  /// The size of the segments that have not been trimmed.
  std::uint64_t bytes() const;

 private:
  using aligned_bytes = std::vector<char, boost::alignment::aligned_allocator<char, block_bytes>>;
  using file_ptr = std::unique_ptr<rocksdb::FSRandomRWFile>;

  void add_frame(frame_kind kind, std::string_view payload = {});
  void pad_block();
  void begin_append(std::uint32_t frames);
  void finish_append(bool sync);
  void write_or_retract();
  void write_buffer(std::uint32_t through_frame);
  void sync_file();
  void erase_tail(std::uint32_t written_frames);
  [[noreturn]] void fail_for_good(const error& cause);

  void make_room_for(std::size_t frames);
  std::uint64_t next_segment_bytes(std::uint64_t needed) const;
  file_ptr create_segment(std::uint64_t number, std::uint64_t bytes);
  file_ptr open_segment(std::uint64_t number) const;
  void delete_segment(std::uint64_t number) const;
  std::filesystem::path path() const { return segment_path(directory_, end_.segment); }

  rocksdb::FileSystem& files_;
  const std::filesystem::path directory_;
  const durability promised_;
  const std::uint64_t segment_bytes_max_;

  std::map<std::uint64_t, std::uint64_t> segment_bytes_;  ///< By number. The last is being filled.
  std::vector<std::uint64_t> spare_segments_;
  file_ptr file_;

  log_position end_;
  log_position before_append_;
  std::uint32_t written_frames_ = frames_in_block;
  std::uint32_t synced_frames_ = 0;
  bool is_sync_confirmed_ = true;

  /// The frames from `buffer_start_`, which starts a block, up to `end_`.
  aligned_bytes buffer_;
  std::uint32_t buffer_start_ = frames_in_block;

  error failure_;
};

}  // namespace tablecast
