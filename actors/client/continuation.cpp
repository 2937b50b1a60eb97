#include "client/continuation.hpp"

#include "text.hpp"
#include "wire.hpp"

#include <boost/crc.hpp>

namespace tablecast {

void serialize(auto& archive, query_position& position) {
  archive(position.table, position.descending, position.boundary, position.returned);
}

namespace {

constexpr std::size_t checksum_bytes = 4;

/// Tokens pass through URLs and forms. Unchecked, a mangled one could silently skip entities.
std::string with_checksum(std::string bytes) {
  boost::crc_32_type checksum;
  checksum.process_bytes(bytes.data(), bytes.size());
  append_big_endian(bytes, static_cast<std::uint32_t>(checksum()));
  return bytes;
}

[[noreturn]] void refuse(std::string_view problem) {
  throw exception(errc::invalid_continuation, "the continuation token " + std::string(problem));
}

}  // namespace

std::string query_position::to_token() const { return to_hex(with_checksum(encode(*this))); }

query_position query_position::from_token(std::string_view token, table_id table, bool descending) {
  constexpr std::size_t token_bytes_max = 16'384;
  const std::string bytes = token.size() <= token_bytes_max ? from_hex(token).value_or("") : "";
  const std::string body = bytes.substr(0, std::max(bytes.size(), checksum_bytes) - checksum_bytes);
  const auto position =
      detail::capture<query_position>([&] { return decode<query_position>(body); });
  if (!position || with_checksum(body) != bytes)
    refuse("is damaged, or is not one of this store's");
  if (position->table != table) refuse("belongs to another table, or to one that was dropped");
  if (position->descending != descending) refuse("belongs to a query in the other direction");
  return *position;
}

}  // namespace tablecast
