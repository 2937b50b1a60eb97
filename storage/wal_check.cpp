// A RocksDB log is a series of 32 KiB blocks, each filled with records: a masked CRC32C of the type
// and the payload (4 bytes), the payload's length (2), the type (1), and the payload.

#include "wal_check.hpp"

#include <tablecast/result.hpp>

#include "file_handle.hpp"

#include <fmt/core.h>
#include <boost/crc.hpp>
#include <boost/endian/conversion.hpp>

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

bool starts_with_record(bytes rest) {
  if (rest.size() < header_bytes || rest.size() < claimed_size(rest)) return false;
  boost::crc_optimal<32, 0x1EDC6F41, 0xFFFFFFFF, 0xFFFFFFFF, true, true> crc32c;
  crc32c.process_bytes(&rest[type_offset], claimed_size(rest) - type_offset);
  const std::uint32_t masked = std::rotr(static_cast<std::uint32_t>(crc32c()), 15) + 0xa282ead8;
  return masked == boost::endian::load_little_u32(rest.data());
}

/// Only a record that ends the block counts: a torn write may hold users' bytes that look like one.
bool has_record_after_damage(bytes rest) {
  while (starts_with_record(rest)) rest = rest.subspan(claimed_size(rest));
  for (; rest.size() >= header_bytes; rest = rest.subspan(1)) {
    if (claimed_size(rest) == rest.size() && starts_with_record(rest)) return true;
  }
  return false;
}

std::vector<unsigned char> last_block_of(const std::filesystem::path& log) {
  std::ifstream in(log, std::ios::binary);
  in.seekg(static_cast<std::streamoff>(file_size(log) / block_bytes * block_bytes));
  if (!in) throw_io_error("read", log);
  return {std::istreambuf_iterator<char>(in), {}};
}

}  // namespace

void check_wal_tails(const std::filesystem::path& directory) {
  for (const std::filesystem::path& file : std::filesystem::directory_iterator(directory)) {
    if (file.extension() != ".log" || !has_record_after_damage(last_block_of(file))) continue;
    throw exception(errc::corruption,
                    fmt::format("cannot open {}: its log {} is damaged near its end",
                                directory.string(), file.filename().string()));
  }
}

}  // namespace tablecast
