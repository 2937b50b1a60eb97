#include "continuation.hpp"

#include "text.hpp"
#include "wire.hpp"

#include <boost/crc.hpp>

#include <algorithm>

namespace tablecast {

void serialize(auto& archive, query_position& position) {
  archive(position.table, position.descending, position.index, position.boundary,
          position.returned);
}

void serialize(auto& archive, feed_position& position) { archive(position.table, position.after); }

namespace {

constexpr std::size_t checksum_bytes = 4;

/// Tokens pass through URLs and forms. Unchecked, a mangled one could silently skip entities.
std::string with_checksum(std::string bytes) {
  boost::crc_32_type checksum;
  checksum.process_bytes(bytes.data(), bytes.size());
  append_big_endian(bytes, static_cast<std::uint32_t>(checksum()));
  return bytes;
}

[[noreturn]] void refuse_token(std::string_view problem) {
  throw exception(errc::invalid_continuation, "the continuation token " + std::string(problem));
}

template <class Position>
Position read_token(std::string_view token, table_id table) {
  constexpr std::size_t token_bytes_max = 65'536;  // Room for the longest key of an index.
  const std::string bytes = token.size() <= token_bytes_max ? from_hex(token).value_or("") : "";
  const std::string body = bytes.substr(0, std::max(bytes.size(), checksum_bytes) - checksum_bytes);
  const auto position = detail::capture<Position>([&] { return decode<Position>(body); });
  if (!position || with_checksum(body) != bytes)
    refuse_token("is damaged, or is from another kind of call");
  if (position->table != table)
    refuse_token("belongs to another table, or to one that was dropped");
  return *position;
}

}  // namespace

std::size_t query_position::wanted(const query_options& options) const {
  const auto top = options.top.value_or(std::numeric_limits<std::uint64_t>::max());
  return std::min<std::uint64_t>(options.page_size, top - std::min(top, returned));
}

std::string query_position::to_token() const { return to_hex(with_checksum(encode(*this))); }
std::string feed_position::to_token() const { return to_hex(with_checksum(encode(*this))); }

query_position query_position::resume(std::string_view token, table_id table, bool descending,
                                      std::string_view index) {
  if (token.empty()) return {table, descending, std::string(index)};
  auto position = read_token<query_position>(token, table);
  if (position.descending != descending) refuse_token("belongs to a query in the other direction");
  if (position.index != index) refuse_token("belongs to a query in the order of another index");
  return position;
}

feed_position feed_position::resume(std::string_view token, table_id table) {
  return read_token<feed_position>(token, table);
}

}  // namespace tablecast
