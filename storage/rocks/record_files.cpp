// Such a file is a series of 32 KiB blocks, each filled with records: a masked CRC32C of the type
// and the payload (4 bytes), the payload's length (2), the type (1), and the payload.

#include "rocks/record_files.hpp"

#include <tablecast/result.hpp>

#include "rocks/file_handle.hpp"
#include "rocks/rocksdb_status.hpp"

#include <fmt/format.h>
#include <rocksdb/file_system.h>
#include <boost/crc.hpp>
#include <boost/endian/conversion.hpp>

#include <algorithm>
#include <bit>
#include <fstream>
#include <optional>
#include <span>
#include <vector>

namespace tablecast {
namespace {

constexpr std::size_t record_block_bytes = 32'768;
constexpr std::size_t header_bytes = 7;
constexpr std::size_t length_offset = 4;
constexpr std::size_t type_offset = 6;

using byte_span = std::span<const unsigned char>;

std::size_t claimed_size(byte_span record) {
  return header_bytes + boost::endian::load_little_u16(&record[length_offset]);
}

/// A whole record, or its first, middle or last part. The other types are for options not in use.
bool has_known_type(byte_span record) {
  return record[type_offset] >= 1 && record[type_offset] <= 4;
}

/// Whatever length it claims.
bool is_one_record(byte_span rest) {
  boost::crc_optimal<32, 0x1EDC6F41, 0xFFFFFFFF, 0xFFFFFFFF, true, true> crc32c;
  crc32c.process_bytes(&rest[type_offset], rest.size() - type_offset);
  const std::uint32_t masked = std::rotr(static_cast<std::uint32_t>(crc32c()), 15) + 0xa282ead8;
  return masked == boost::endian::load_little_u32(rest.data());
}

/// For a record that claims more than the file has. Only a record that ends the file counts against
/// that: a torn write may hold users' bytes that look like one.
bool was_cut_short(byte_span rest) {
  if (is_one_record(rest)) return false;
  for (; rest.size() >= header_bytes; rest = rest.subspan(1)) {
    if (claimed_size(rest) == rest.size() && is_one_record(rest)) return false;
  }
  return true;
}

bool is_blank(byte_span rest) {
  return std::ranges::all_of(rest, [](unsigned char each) { return each == 0; });
}

/// A flipped bit cannot do this, and a sound record hardly ever ends so.
bool was_filled_with_zeros(byte_span record) {
  constexpr std::size_t zeros_min = 16;
  return is_blank(record.last(std::min(zeros_min, record.size() - header_bytes))) &&
         !is_one_record(record);
}

struct file_end {
  bool is_damaged = false;
  std::optional<std::size_t> torn_record{};  ///< Where one starts that ends in zeros.
};

file_end find_end(const std::filesystem::path& file) {
  std::ifstream in(file, std::ios::binary);
  std::vector<unsigned char> block(record_block_bytes);
  file_end found;
  bool has_ended = false;
  for (std::size_t offset = 0; in; offset += record_block_bytes) {
    in.read(reinterpret_cast<char*>(block.data()), record_block_bytes);
    byte_span rest(block.data(), in.gcount());
    while (!has_ended && rest.size() >= header_bytes && has_known_type(rest)) {
      if (claimed_size(rest) > rest.size()) return {!in.eof() || !was_cut_short(rest)};
      has_ended = was_filled_with_zeros(rest.first(claimed_size(rest)));
      if (has_ended) found.torn_record = offset + (rest.data() - block.data());
      rest = rest.subspan(claimed_size(rest));
    }
    has_ended = has_ended || rest.size() >= header_bytes;
    if (has_ended && !is_blank(rest)) return {.is_damaged = true};
  }
  if (!in.eof()) throw_io_error("read", file);
  return found;
}

// It goes through a copy, which a read-only store keeps in memory.
void cut_off(rocksdb::FileSystem& files, const std::filesystem::path& file, std::size_t bytes) {
  std::string kept;
  check(ReadFileToString(&files, file, &kept), "read", file);
  kept.resize(bytes);
  const std::filesystem::path draft = std::filesystem::path(file).replace_extension("dbtmp");
  check(WriteStringToFile(&files, kept, draft, /*should_sync=*/true), "write", draft);
  check(files.RenameFile(draft, file, {}, nullptr), "write", file);
}

/// Users' own files may lie in a pool's directory too.
bool is_record_file(std::string name) {
  const bool is_numbered =
      std::erase_if(name, [](char each) { return each >= '0' && each <= '9'; }) > 0;
  return is_numbered && (name == ".log" || name == "MANIFEST-");
}

}  // namespace

void prepare_record_files(rocksdb::FileSystem& files, const std::filesystem::path& directory) {
  for (const std::filesystem::path& file : std::filesystem::directory_iterator(directory)) {
    const std::string name = file.filename();
    const file_end end = is_record_file(name) ? find_end(file) : file_end();
    if (end.is_damaged) {
      throw exception(errc::corruption, fmt::format("cannot open {}: its log {} is damaged",
                                                    directory.string(), name));
    }
    if (end.torn_record) cut_off(files, file, *end.torn_record);
  }
}

}  // namespace tablecast
