#pragma once

// The bytes of the commit log. A segment is a file of fixed size, which is filled with frames. A
// frame is one sector, and a disk writes that whole or not at all. So a frame that a crash left out
// can be told from one that was damaged later. docs/format.md has the layout.

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string_view>
#include <vector>

namespace rocksdb {
class FileSystem;  // NOLINT(readability-identifier-naming)
}

namespace tablecast {

inline constexpr std::size_t frame_bytes = 512;
inline constexpr std::size_t frame_payload_bytes = 484;

/// The unit of writing. A disk may rewrite a whole block to change one of its sectors.
inline constexpr std::size_t block_bytes = 4096;
inline constexpr std::uint32_t frames_in_block = block_bytes / frame_bytes;

/// A place between two frames of a log.
struct log_position {
  /// Random for each log, so that neither users' bytes nor another log's can pass for its frames.
  std::uint64_t salt = 0;

  std::uint64_t segment = 1;

  /// The number of frames before it. A segment's first block is its header.
  std::uint32_t frame = frames_in_block;

  /// The number of the last record before it. Records count from 1.
  std::uint64_t sequence = 0;
};

void serialize(auto& archive, log_position& at) {
  archive(at.salt, at.segment, at.frame, at.sequence);
}

/// The numbers are stored.
enum class frame_kind : std::uint16_t {
  whole_record = 1,
  first_part = 2,
  middle_part = 3,
  last_part = 4,
  padding = 5,  ///< Fills a block before a sync, or confirms the last one.
  header = 6,   ///< Starts a segment.
  seal = 7,     ///< Ends a segment, and says that the next one exists.
};

struct log_frame {
  frame_kind kind = frame_kind::padding;

  /// That of its record, or else of the last record before it.
  std::uint64_t sequence = 0;

  /// How many of the segment's frames had been synced when this one was made.
  std::uint32_t synced_frames = 0;

  std::string_view payload{};
};

/// Fills `frame_bytes` at `out`. The frame is valid only at that place in that log.
void encode_frame(const log_frame& frame, const log_position& at, char* out);

/// Empty unless the bytes are a sound frame for that place. The payload is a view of them.
std::optional<log_frame> decode_frame(std::string_view bytes, const log_position& at);

/// Whether the bytes were written for this segment, be they sound or not. Others are zeros, or are
/// left from the file's time as an earlier segment.
bool is_frame_of(std::uint64_t segment, std::string_view bytes);

std::filesystem::path segment_path(const std::filesystem::path& directory, std::uint64_t segment);

/// The numbers of the directory's segments, in order.
std::vector<std::uint64_t> segments_in(rocksdb::FileSystem& files,
                                       const std::filesystem::path& directory);

}  // namespace tablecast
