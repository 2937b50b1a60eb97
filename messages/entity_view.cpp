#include <tablecast/entity_view.hpp>

#include "record.hpp"

namespace tablecast {

entity_view::entity_view() {
  static const std::string empty = record{datetime::min(), {}}.encode();
  record_ = empty;
}

etag entity_view::etag() const { return tablecast::etag(timestamp_of(record_)); }

std::optional<std::string_view> entity_view::text(std::string_view name) const {
  const value_view found = find_property(record_, name);
  return found.type == value_type::string ? std::optional(found.bytes) : std::nullopt;
}

std::optional<std::span<const std::byte>> entity_view::bytes(std::string_view name) const {
  const value_view found = find_property(record_, name);
  if (found.type != value_type::binary) return std::nullopt;
  return std::as_bytes(std::span(found.bytes));
}

value entity_view::operator[](std::string_view name) const {
  return find_property(record_, name).copy();
}

}  // namespace tablecast
