#include "rocks/log_reader.hpp"

#include "rocks/rocksdb_status.hpp"

#include <fmt/format.h>
#include <rocksdb/file_system.h>

namespace tablecast {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void refuse_segment(const fs::path& file, std::string_view problem) {
  throw exception(errc::corruption,
                  fmt::format("cannot open {}: its commit log {} {}", file.parent_path().string(),
                              file.filename().string(), problem));
}

/// One segment, in memory.
class segment_contents {
 public:
  segment_contents(rocksdb::FileSystem& files, const fs::path& directory, const log_position& in)
      : path_(segment_path(directory, in.segment)), place_(in) {
    if (files.FileExists(path_, {}, nullptr).IsNotFound()) refuse_segment(path_, "is missing");
    std::uint64_t size = 0;
    check(files.GetFileSize(path_, {}, &size, nullptr), "read", path_);
    bytes_.resize(size);
    std::unique_ptr<rocksdb::FSSequentialFile> file;
    check(files.NewSequentialFile(path_, {}, &file, nullptr), "read", path_);
    // After a failed sync, the cache may have pages that the disk has not. Dropping them is advice
    // to the kernel, which cannot fail in a way that we could mend.
    file->InvalidateCache(0, 0).PermitUncheckedError();
    rocksdb::Slice read;
    check(file->Read(size, {}, &read, bytes_.data(), nullptr), "read", path_);
    bytes_.resize(read.size());
    // Direct writes would have to drop these pages one by one. A failure costs only that time.
    file->InvalidateCache(0, 0).PermitUncheckedError();
  }

  std::uint32_t frames() const { return static_cast<std::uint32_t>(bytes_.size() / frame_bytes); }

  bool has_records() const {
    return frames() > frames_in_block && is_frame_of(place_.segment, bytes_of(frames_in_block));
  }

  /// Empty if it was never written.
  std::optional<log_frame> frame(std::uint32_t index) const {
    // A segment has its whole size before it is used, and keeps room after its last record.
    if (index >= frames()) refuse_segment(path_, "is damaged: it has been cut short");
    const auto found = decode_frame(bytes_of(index), {place_.salt, place_.segment, index});
    if (!found && is_frame_of(place_.segment, bytes_of(index))) refuse_at(index);
    return found;
  }

  [[noreturn]] void refuse_at(std::uint32_t index) const {
    refuse_segment(path_, fmt::format("is damaged at byte {}", index * frame_bytes));
  }

 private:
  std::string_view bytes_of(std::uint32_t index) const {
    return std::string_view(bytes_).substr(index * frame_bytes, frame_bytes);
  }

  const fs::path path_;
  const log_position place_;
  std::string bytes_;
};

/// Whether the frame can come next, given the record before it and whether another has begun.
bool can_follow(const log_frame& next, std::uint64_t sequence, bool is_in_record) {
  switch (next.kind) {
    case frame_kind::whole_record:
    case frame_kind::first_part: return !is_in_record && next.sequence == sequence + 1;
    case frame_kind::middle_part:
    case frame_kind::last_part: return is_in_record && next.sequence == sequence + 1;
    case frame_kind::padding:
    case frame_kind::seal: return !is_in_record && next.sequence == sequence;
    case frame_kind::header: break;
  }
  return false;
}

/// Advances `at` past each whole record. Returns the first frame that does not continue the log, or
/// nothing at the segment's seal.
std::optional<std::uint32_t> read_segment(const segment_contents& segment, log_position& at,
                                          const record_visitor& visit) {
  if (!segment.frame(0)) segment.refuse_at(0);
  std::string record;
  for (std::uint32_t index = at.frame;; ++index) {
    const std::optional<log_frame> next = segment.frame(index);
    if (!next || !can_follow(*next, at.sequence, index > at.frame)) return index;
    if (next->kind == frame_kind::seal) return std::nullopt;
    record += next->payload;
    if (next->kind == frame_kind::first_part || next->kind == frame_kind::middle_part) continue;

    at.frame = index + 1;
    at.sequence = next->sequence;
    if (next->kind != frame_kind::padding) visit(record, at);
    record.clear();
  }
}

/// Unsynced writes reach the disk in any order, so there may be frames after a gap.
std::uint32_t written_frames_of(const segment_contents& segment, std::uint32_t gap) {
  std::uint32_t written = gap;
  for (std::uint32_t index = gap; index < segment.frames(); ++index) {
    const std::optional<log_frame> later = segment.frame(index);
    if (later && later->synced_frames > gap) segment.refuse_at(gap);
    if (later) written = index + 1;
  }
  return written;
}

/// The segment after `last` may exist, since it is made before `last` is sealed.
bool has_records_after(rocksdb::FileSystem& files, const fs::path& directory, std::uint64_t last) {
  const std::vector<std::uint64_t> numbers = segments_in(files, directory);
  if (numbers.empty() || numbers.back() <= last) return false;
  return numbers.back() > last + 1 ||
         segment_contents(files, directory, {.segment = last + 1}).has_records();
}

}  // namespace

log_tail read_commit_log(rocksdb::FileSystem& files, const fs::path& directory,
                         const log_position& from, const record_visitor& visit) {
  for (log_position at = from;; at = {at.salt, at.segment + 1, frames_in_block, at.sequence}) {
    const segment_contents segment(files, directory, at);
    const std::optional<std::uint32_t> gap = read_segment(segment, at, visit);
    if (!gap) continue;
    if (has_records_after(files, directory, at.segment)) segment.refuse_at(*gap);
    return {at, written_frames_of(segment, *gap)};
  }
}

void check_no_commit_log(rocksdb::FileSystem& files, const fs::path& directory) {
  if (!has_records_after(files, directory, 0)) return;
  refuse_segment(segment_path(directory, segments_in(files, directory).front()),
                 "does not belong to the files beside it, which are damaged or older");
}

}  // namespace tablecast
