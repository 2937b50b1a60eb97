#include "rocks/commit_log.hpp"

#include "failures.hpp"
#include "platform.hpp"
#include "rocks/rocksdb_status.hpp"

#include <fmt/format.h>
#include <rocksdb/file_system.h>

#include <algorithm>
#include <ranges>
#include <utility>

namespace tablecast {
namespace {

/// The most that waits in memory for a sync.
constexpr std::size_t held_bytes_max = 1 << 20;

constexpr std::uint32_t block_start(std::uint32_t frame) {
  return frame - (frame % frames_in_block);
}

constexpr std::uint32_t block_end(std::uint32_t frame) {
  return block_start(frame + frames_in_block - 1);
}

frame_kind kind_of_part(bool is_first, bool is_last) {
  if (is_first) return is_last ? frame_kind::whole_record : frame_kind::first_part;
  return is_last ? frame_kind::last_part : frame_kind::middle_part;
}

}  // namespace

commit_log::commit_log(rocksdb::FileSystem& files, std::filesystem::path directory,
                       durability promised, std::uint64_t segment_bytes_max)
    : files_(files),
      directory_(std::move(directory)),
      promised_(promised),
      segment_bytes_max_(segment_bytes_max),
      end_{.salt = random_number()} {
  for (const std::uint64_t number : segments_in(files_, directory_)) delete_segment(number);
  file_ = create_segment(end_.segment, segment_bytes_min);
  segment_bytes_[end_.segment] = segment_bytes_min;
}

commit_log::commit_log(rocksdb::FileSystem& files, std::filesystem::path directory,
                       durability promised, std::uint64_t segment_bytes_max, const log_tail& tail)
    : files_(files),
      directory_(std::move(directory)),
      promised_(promised),
      segment_bytes_max_(segment_bytes_max),
      end_(tail.end),
      is_sync_confirmed_(false),
      buffer_(block_bytes),
      buffer_start_(block_start(end_.frame)) {
  for (const std::uint64_t number : segments_in(files_, directory_)) {
    if (number > end_.segment) break;
    const std::filesystem::path each = segment_path(directory_, number);
    check(files_.GetFileSize(each, {}, &segment_bytes_[number], nullptr), "read", each);
  }
  // A process that was killed may have written the last seal, and not synced it.
  if (segment_bytes_.contains(end_.segment - 1))
    check(open_segment(end_.segment - 1)->Sync({}, nullptr), "sync", directory_);

  file_ = open_segment(end_.segment);
  rocksdb::Slice read;
  check(file_->Read(buffer_start_ * frame_bytes, block_bytes, {}, &read, buffer_.data(), nullptr),
        "read", path());
  erase_tail(tail.written_frames);
}

commit_log::~commit_log() = default;

log_position commit_log::append(std::string_view record, bool sync) {
  if (failure_) throw exception(failure_);
  const auto frames = static_cast<std::uint32_t>(1 + (record.size() / frame_payload_bytes));
  make_room_for(frames);

  begin_append(frames);
  ++end_.sequence;
  for (bool is_first = true; is_first || !record.empty(); is_first = false) {
    const std::string_view part = record.substr(0, frame_payload_bytes);
    record.remove_prefix(part.size());
    add_frame(kind_of_part(is_first, record.empty()), part);
  }
  const log_position after = end_;
  finish_append(sync);
  if (sync) is_sync_confirmed_ = false;
  return after;
}

// Every frame says how many had been synced before it, so padding will do.
void commit_log::confirm_sync() {
  if (is_sync_confirmed_ || failure_) return;
  make_room_for(/*frames=*/1);
  begin_append(/*frames=*/1);
  add_frame(frame_kind::padding);
  pad_block();
  write_or_retract();
  is_sync_confirmed_ = true;
}

void commit_log::add_frame(frame_kind kind, std::string_view payload) {
  const std::size_t offset = (end_.frame - buffer_start_) * frame_bytes;
  encode_frame({kind, end_.sequence, synced_frames_, payload}, end_, &buffer_[offset]);
  ++end_.frame;
}

// The next append then starts a fresh block, and so cannot tear one that has been acknowledged.
void commit_log::pad_block() {
  while (end_.frame % frames_in_block != 0) add_frame(frame_kind::padding);
}

// The buffer keeps the blocks of the last append until now, in case that is retracted.
void commit_log::begin_append(std::uint32_t frames) {
  const std::uint32_t kept = block_start(written_frames_);
  if (kept > buffer_start_) {
    std::copy_n(&buffer_[0] + ((kept - buffer_start_) * frame_bytes),
                (end_.frame - kept) * frame_bytes, buffer_.begin());
    buffer_start_ = kept;
  }
  const std::size_t bytes = (block_end(end_.frame + frames) - buffer_start_) * frame_bytes;
  if (buffer_.size() < bytes || buffer_.size() > std::max(bytes, 2 * held_bytes_max)) {
    buffer_.resize(bytes);
    if (buffer_.capacity() > 2 * held_bytes_max) buffer_.shrink_to_fit();
  }
  before_append_ = end_;
}

void commit_log::finish_append(bool sync) {
  if (sync) pad_block();
  const bool may_hold = !sync && promised_ == durability::synced &&
                        (end_.frame - buffer_start_) * frame_bytes < held_bytes_max;
  if (may_hold) return;
  write_or_retract();
  // After a failed sync the kernel may have dropped earlier writes too, so trying again is no use.
  if (const error failure = sync ? capture_all<void>([&] { sync_file(); }).error() : error())
    fail_for_good(failure);
}

void commit_log::write_or_retract() {
  const result<void> written = capture_all<void>([&] { write_buffer(end_.frame); });
  if (!written) retract();
  written.value();
}

/// Writes whole blocks, with zeros after `end_`.
void commit_log::write_buffer(std::uint32_t through_frame) {
  const std::size_t used = (end_.frame - buffer_start_) * frame_bytes;
  const std::size_t bytes = (block_end(through_frame) - buffer_start_) * frame_bytes;
  if (bytes > buffer_.size()) buffer_.resize(bytes);
  std::fill_n(buffer_.begin() + static_cast<std::ptrdiff_t>(used), bytes - used, '\0');
  if (const auto status =
          file_->Write(buffer_start_ * frame_bytes, {buffer_.data(), bytes}, {}, nullptr);
      !status.ok())
    check(status, "write to", path());
  written_frames_ = end_.frame;
}

void commit_log::sync_file() {
  if (const auto status = file_->Sync({}, nullptr); !status.ok()) check(status, "sync", path());
  synced_frames_ = end_.frame;
}

// The disk is asked what it has, since one that refuses every write would refuse the erasing too.
void commit_log::retract() {
  const std::uint32_t first = block_start(before_append_.frame);
  const std::uint32_t last = std::exchange(end_, before_append_).frame;
  written_frames_ = std::min(written_frames_, end_.frame);
  synced_frames_ = std::min(synced_frames_, end_.frame);
  const result<void> erased = capture_all<void>([&] {
    aligned_bytes stored((block_end(last) - first) * frame_bytes);
    rocksdb::Slice read;
    check(file_->Read(first * frame_bytes, stored.size(), {}, &read, stored.data(), nullptr),
          "read", path());
    for (std::uint32_t frame = end_.frame; frame < last; ++frame) {
      if (is_frame_of(end_.segment, {&stored[(frame - first) * frame_bytes], frame_bytes}))
        return erase_tail(last);
    }
  });
  if (!erased) fail_for_good(erased.error());
}

// What is left after the end could otherwise seem to continue the records that replace it.
void commit_log::erase_tail(std::uint32_t written_frames) {
  if (written_frames > end_.frame || end_.frame % frames_in_block != 0) {
    pad_block();
    write_buffer(std::max(written_frames, end_.frame));
  }
  written_frames_ = end_.frame;
  sync_file();
}

void commit_log::fail_for_good(const error& cause) {
  failure_ = {errc::io_error, "the commit log has failed, so reopen the store: " + cause.message()};
  throw exception(errc::outcome_unknown, cause.message());
}

void commit_log::make_room_for(std::size_t frames) {
  // Besides the record, there are its padding and the block for the seal.
  const std::uint64_t needed = (frames * frame_bytes) + (2 * block_bytes);
  if ((end_.frame * frame_bytes) + needed <= segment_bytes_.at(end_.segment)) return;

  const std::uint64_t bytes = next_segment_bytes(needed);
  file_ptr next = create_segment(end_.segment + 1, bytes);
  begin_append(/*frames=*/1);
  add_frame(frame_kind::seal);
  finish_append(/*sync=*/true);

  file_ = std::move(next);
  end_ = {end_.salt, end_.segment + 1, frames_in_block, end_.sequence};
  segment_bytes_[end_.segment] = bytes;
  buffer_start_ = written_frames_ = synced_frames_ = end_.frame;
}

// Segments double in size, so that a small store stays small. They shrink as the disk fills.
std::uint64_t commit_log::next_segment_bytes(std::uint64_t needed) const {
  std::uint64_t wanted = segment_bytes_max_;
  if (spare_segments_.empty()) {
    std::uint64_t free_bytes = 0;
    // Only the size depends on the answer.
    files_.GetFreeSpace(directory_, {}, &free_bytes, nullptr).PermitUncheckedError();
    wanted = std::min({wanted, 2 * segment_bytes_.at(end_.segment), free_bytes / 16});
  }
  const std::uint64_t bytes = std::max({wanted, segment_bytes_min, needed + (2 * block_bytes)});
  return bytes - (bytes % block_bytes);
}

commit_log::file_ptr commit_log::create_segment(std::uint64_t number, std::uint64_t bytes) try {
  const std::filesystem::path made = segment_path(directory_, number);
  const bool is_reused = bytes == segment_bytes_max_ && !spare_segments_.empty();
  if (is_reused) {
    const std::filesystem::path spare = segment_path(directory_, spare_segments_.back());
    spare_segments_.pop_back();
    check(files_.RenameFile(spare, made, {}, nullptr), "create", made);
  } else {
    std::unique_ptr<rocksdb::FSWritableFile> empty;
    check(files_.NewWritableFile(made, {}, &empty, nullptr), "create", made);
    check(empty->Close({}, nullptr), "create", made);
  }

  file_ptr file = open_segment(number);
  const std::uint64_t filled = is_reused ? block_bytes : bytes;
  aligned_bytes piece(std::min<std::uint64_t>(filled, held_bytes_max / 2));
  encode_frame({frame_kind::header, end_.sequence}, {end_.salt, number, 0}, piece.data());
  for (std::uint64_t offset = 0; offset < filled; offset += piece.size()) {
    const rocksdb::Slice part(piece.data(), std::min(piece.size(), filled - offset));
    check(file->Write(offset, part, {}, nullptr), "write to", made);
    std::fill_n(piece.begin(), frame_bytes, '\0');
  }
  check(file->Sync({}, nullptr), "sync", made);

  std::unique_ptr<rocksdb::FSDirectory> names;
  check(files_.NewDirectory(directory_, {}, &names, nullptr), "sync", directory_);
  check(names->Fsync({}, nullptr), "sync", directory_);
  return file;
} catch (const exception&) {
  // A file that stays has no records, and the next attempt replaces it.
  files_.DeleteFile(segment_path(directory_, number), {}, nullptr).PermitUncheckedError();
  throw;
}

commit_log::file_ptr commit_log::open_segment(std::uint64_t number) const {
  const std::filesystem::path opened = segment_path(directory_, number);
  rocksdb::FileOptions options;
  options.use_direct_writes = promised_ == durability::synced;
  file_ptr file;
  check(files_.NewRandomRWFile(opened, options, &file, nullptr), "open", opened);
  return file;
}

void commit_log::delete_segment(std::uint64_t number) const {
  const std::filesystem::path deleted = segment_path(directory_, number);
  check(files_.DeleteFile(deleted, {}, nullptr), "delete", deleted);
}

void commit_log::trim(std::uint64_t first_needed) {
  while (segment_bytes_.begin()->first < std::min(first_needed, end_.segment)) {
    const auto [number, bytes] = *segment_bytes_.begin();
    bytes == segment_bytes_max_ ? spare_segments_.push_back(number) : delete_segment(number);
    segment_bytes_.erase(number);
  }
}

void commit_log::delete_spare_segments() {
  for (; !spare_segments_.empty(); spare_segments_.pop_back())
    delete_segment(spare_segments_.back());
}

std::uint64_t commit_log::bytes() const {
  std::uint64_t total = 0;
  for (const auto& [number, bytes] : segment_bytes_) total += bytes;
  return total;
}

}  // namespace tablecast
