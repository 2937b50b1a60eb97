#include "continuation.hpp"

#include "text.hpp"
#include "wire.hpp"

#include <boost/crc.hpp>
#include <cereal/types/tuple.hpp>

#include <algorithm>

namespace tablecast {

template <>
inline constexpr std::uint8_t encoding_version<query_position> = 2;
template <>
inline constexpr std::uint8_t encoding_version<feed_position> = 2;

void serialize(auto& archive, query_position& position) {
  archive(position.table, position.descending, position.index, position.boundary,
          position.returned);
  if (has_version(archive, 2)) archive(position.key_parts);
}

void serialize(auto& archive, feed_position& position) {
  archive(position.table, position.place.after);
  if (has_version(archive, 2)) archive(position.place.groups_passed, position.consumer);
  if (position.consumer != 0) archive(position.read_from, position.read_id);
}

namespace {

constexpr std::size_t checksum_bytes = 4;

std::uint32_t checksum_of(std::string_view bytes) {
  boost::crc_32_type checksum;
  checksum.process_bytes(bytes.data(), bytes.size());
  return checksum();
}

/// Tokens pass through URLs and forms. Unchecked, a mangled one could silently skip entities.
std::string with_checksum(std::string bytes) {
  append_big_endian(bytes, checksum_of(bytes));
  return bytes;
}

[[noreturn]] void refuse_token(std::string_view problem) {
  throw exception(errc::invalid_continuation, "the continuation token " + std::string(problem));
}

template <class Position>
Position read_token(std::string_view token, std::optional<table_id> table) {
  constexpr std::size_t token_bytes_max = 65'536;  // Room for the longest key of an index.
  const std::string bytes = token.size() <= token_bytes_max ? from_hex(token).value_or("") : "";
  const std::string body = bytes.substr(0, std::max(bytes.size(), checksum_bytes) - checksum_bytes);
  const auto position = detail::capture<Position>([&] { return decode<Position>(body); });
  if (!position || with_checksum(body) != bytes)
    refuse_token("is damaged, or is from another kind of call");
  if (table && position->table != table)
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

query_position query_position::parse(std::string_view token, table_id table) {
  return read_token<query_position>(token, table);
}

void query_position::check_order(bool is_descending, std::string_view index_name) const {
  if (descending != is_descending) refuse_token("belongs to a query in the other direction");
  if (index != index_name) refuse_token("belongs to a query in the order of another index");
}

query_position query_position::resume(std::string_view token, table_id table, bool descending,
                                      const index_record* index) {
  query_position start{table, descending, index != nullptr ? index->name : ""};
  if (index != nullptr)
    start.key_parts =
        checksum_of(encode(std::tie(index->definition.on, index->definition.per_tenant)));
  if (token.empty()) return start;
  query_position position = parse(token, table);
  position.check_order(descending, start.index);
  if (position.key_parts != 0 && position.key_parts != start.key_parts)
    refuse_token("is from before the key of " + start.index + " was changed");
  return position;
}

feed_position feed_position::parse(std::string_view token) {
  return read_token<feed_position>(token, std::nullopt);
}

feed_position feed_position::resume(std::string_view token, table_id table) {
  return read_token<feed_position>(token, table);
}

}  // namespace tablecast
