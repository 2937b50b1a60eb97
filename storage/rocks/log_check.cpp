// A RocksDB log is a series of 32 KiB blocks, each filled with records: a masked CRC32C of the type
// and the payload (4 bytes), the payload's length (2), the type (1), and the payload.

#include "rocks/log_check.hpp"

#include <tablecast/result.hpp>

#include "rocks/file_handle.hpp"

#include <fmt/format.h>
#include <boost/crc.hpp>
#include <boost/endian/conversion.hpp>

#include <algorithm>
#include <bit>
#include <fstream>
#include <span>
#include <vector>

namespace tablecast {
namespace {

constexpr std::size_t block_bytes = 32'768;
constexpr std::size_t header_bytes = 7;
constexpr std::size_t length_offset = 4;
constexpr std::size_t type_offset = 6;

using bytes = std::span<const unsigned char>;

std::size_t claimed_size(bytes record) {
  return header_bytes + boost::endian::load_little_u16(&record[length_offset]);
}

/// A whole record, or its first, middle or last part. The other types are for options not in use.
bool has_known_type(bytes record) { return record[type_offset] >= 1 && record[type_offset] <= 4; }

/// Whatever length it claims.
bool is_one_record(bytes rest) {
  boost::crc_optimal<32, 0x1EDC6F41, 0xFFFFFFFF, 0xFFFFFFFF, true, true> crc32c;
  crc32c.process_bytes(&rest[type_offset], rest.size() - type_offset);
  const std::uint32_t masked = std::rotr(static_cast<std::uint32_t>(crc32c()), 15) + 0xa282ead8;
  return masked == boost::endian::load_little_u32(rest.data());
}

/// For a record that claims more than the file has. Only a record that ends the file counts against
/// that: a torn write may hold users' bytes that look like one.
bool was_cut_short(bytes rest) {
  if (is_one_record(rest)) return false;
  for (; rest.size() >= header_bytes; rest = rest.subspan(1)) {
    if (claimed_size(rest) == rest.size() && is_one_record(rest)) return false;
  }
  return true;
}

bool is_blank(bytes rest) {
  return std::ranges::all_of(rest, [](unsigned char each) { return each == 0; });
}

bool has_sound_headers(const std::filesystem::path& log) {
  std::ifstream in(log, std::ios::binary);
  std::vector<unsigned char> block(block_bytes);
  bool has_ended = false;  // After a power cut, a file may end in zeros.
  while (in) {
    in.read(reinterpret_cast<char*>(block.data()), block_bytes);
    bytes rest(block.data(), in.gcount());
    for (; !has_ended && rest.size() >= header_bytes; rest = rest.subspan(claimed_size(rest))) {
      has_ended = !has_known_type(rest);
      if (has_ended) break;
      if (claimed_size(rest) > rest.size()) return in.eof() && was_cut_short(rest);
    }
    if (has_ended && !is_blank(rest)) return false;
  }
  if (!in.eof()) throw_io_error("read", log);
  return true;
}

/// Users' own files may lie in a pool's directory too.
bool is_rocksdb_log(std::string name) {
  const bool is_numbered =
      std::erase_if(name, [](char each) { return each >= '0' && each <= '9'; }) > 0;
  return is_numbered && (name == ".log" || name == "MANIFEST-");
}

}  // namespace

void check_log_headers(const std::filesystem::path& directory) {
  for (const std::filesystem::path& file : std::filesystem::directory_iterator(directory)) {
    const std::string name = file.filename();
    if (!is_rocksdb_log(name) || has_sound_headers(file)) continue;
    throw exception(errc::corruption,
                    fmt::format("cannot open {}: its log {} is damaged", directory.string(), name));
  }
}

}  // namespace tablecast
