#include "rocks/log_format.hpp"

#include "rocks/rocksdb_status.hpp"

#include <fmt/format.h>
#include <rocksdb/file_system.h>
#include <xxhash.h>
#include <boost/endian/buffers.hpp>

#include <algorithm>
#include <charconv>
#include <cstring>

namespace tablecast {
namespace {

namespace endian = boost::endian;

constexpr std::string_view segment_prefix = "commit-";

/// What follows a frame's payload.
struct frame_trailer {
  endian::little_uint64_buf_t sequence;
  endian::little_uint32_buf_t synced_frames;
  endian::little_uint16_buf_t payload_bytes;
  endian::little_uint16_buf_t kind;
  endian::little_uint64_buf_t checksum;  ///< Of all that is before it.

  /// It comes last, so that a frame which is cut short does not have it.
  endian::little_uint32_buf_t segment;
};
static_assert(frame_payload_bytes + sizeof(frame_trailer) == frame_bytes);

frame_trailer trailer_of(std::string_view frame) {
  frame_trailer trailer{};
  frame.copy(reinterpret_cast<char*>(&trailer), sizeof trailer, frame_payload_bytes);
  return trailer;
}

std::uint64_t frame_checksum(std::string_view frame, const log_position& at) {
  constexpr std::size_t covered_bytes = frame_payload_bytes + offsetof(frame_trailer, checksum);
  return XXH3_64bits(&frame.front(), covered_bytes) ^ (at.salt + (at.segment << 32) + at.frame);
}

}  // namespace

void encode_frame(const log_frame& frame, const log_position& at, char* out) {
  std::fill(std::ranges::copy(frame.payload, out).out, out + frame_payload_bytes, '\0');
  frame_trailer trailer{};
  trailer.sequence = frame.sequence;
  trailer.synced_frames = frame.synced_frames;
  trailer.payload_bytes = static_cast<std::uint16_t>(frame.payload.size());
  trailer.kind = static_cast<std::uint16_t>(frame.kind);
  trailer.segment = static_cast<std::uint32_t>(at.segment);
  std::memcpy(out + frame_payload_bytes, &trailer, sizeof trailer);
  trailer.checksum = frame_checksum({out, frame_bytes}, at);
  std::memcpy(out + frame_payload_bytes, &trailer, sizeof trailer);
}

std::optional<log_frame> decode_frame(std::string_view bytes, const log_position& at) {
  const frame_trailer trailer = trailer_of(bytes);
  // Most of a segment that is read may be empty, and this spares hashing that.
  if (trailer.kind.value() == 0 || trailer.checksum.value() != frame_checksum(bytes, at))
    return std::nullopt;
  return log_frame{static_cast<frame_kind>(trailer.kind.value()), trailer.sequence.value(),
                   trailer.synced_frames.value(), bytes.substr(0, trailer.payload_bytes.value())};
}

bool is_frame_of(std::uint64_t segment, std::string_view bytes) {
  return trailer_of(bytes).segment.value() == static_cast<std::uint32_t>(segment);
}

std::filesystem::path segment_path(const std::filesystem::path& directory, std::uint64_t segment) {
  return directory / fmt::format("{}{:08}.log", segment_prefix, segment);
}

std::vector<std::uint64_t> segments_in(rocksdb::FileSystem& files,
                                       const std::filesystem::path& directory) {
  std::vector<std::string> names;
  check(files.GetChildren(directory, {}, &names, nullptr), "list", directory);
  std::vector<std::uint64_t> numbers;
  for (const std::string_view name : names) {
    if (!name.starts_with(segment_prefix)) continue;
    std::uint64_t number = 0;
    std::from_chars(name.begin() + segment_prefix.size(), name.end(), number);
    if (segment_path("", number) == name) numbers.push_back(number);
  }
  std::ranges::sort(numbers);
  return numbers;
}

}  // namespace tablecast
