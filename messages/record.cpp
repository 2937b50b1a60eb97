#include "record.hpp"

#include "wire.hpp"

#include <algorithm>
#include <iterator>

namespace tablecast {
namespace {

constexpr std::size_t timestamp_offset = 1;  // After the version.

std::string_view bytes_of(std::monostate /*null*/) { return {}; }
std::string_view bytes_of(const std::string& text) { return text; }

std::string_view bytes_of(const binary& bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

template <class Fixed>
std::string_view bytes_of(const Fixed& number) {
  return {reinterpret_cast<const char*>(&number), sizeof number};
}

bool has_right_size(const value_view& stored) {
  const std::size_t size = stored.bytes.size();
  switch (stored.type) {
    case value_type::null: return size == 0;
    case value_type::string:
    case value_type::binary: return true;
    case value_type::boolean: return size == 1;
    case value_type::int32: return size == 4;
    case value_type::int64:
    case value_type::float64:
    case value_type::datetime: return size == 8;
    case value_type::guid: return size == 16;
  }
  return false;
}

/// Asks for the bytes' cache lines all at once. Met one after another, each would be a wait.
void prefetch(std::string_view bytes) {
  constexpr std::size_t line_bytes = 64;
  constexpr std::size_t useful_bytes_max = 2048;
  const std::size_t wanted = std::min(bytes.size(), useful_bytes_max);
  for (std::size_t i = 0; i < wanted; i += line_bytes) __builtin_prefetch(&bytes[i]);
}

}  // namespace

value_view value_view::of(const value& viewed) {
  return {viewed.type(),
          std::visit([](const auto& held) { return bytes_of(held); }, viewed.data())};
}

void value_view::check() const {
  if (!has_right_size(*this)) throw_malformed("a value has an unknown type or the wrong size");
}

value value_view::copy() const {
  switch (type) {
    case value_type::null: break;
    case value_type::string: return bytes;
    case value_type::binary: {
      const auto raw = std::as_bytes(std::span(bytes));
      return binary(raw.begin(), raw.end());
    }
    case value_type::boolean: return bytes[0] != 0;
    case value_type::int32: return read<std::int32_t>();
    case value_type::int64: return read<std::int64_t>();
    case value_type::float64: return read<double>();
    case value_type::datetime: return read<datetime>();
    case value_type::guid: return read<guid>();
  }
  return {};
}

record record::of(const entity& viewed) {
  record views{viewed.timestamp(), {}};
  views.properties.reserve(viewed.properties.size());
  for (const auto& [name, property] : viewed.properties) {
    if (property.is_null()) continue;
    prefetch(
        views.properties.emplace_back(property_view{name, value_view::of(property)}).value.bytes);
  }
  return views;
}

void record::decode(std::string_view bytes) {
  prefetch(bytes);
  decode_into(bytes, *this);
}

std::string record::encode() const {
  constexpr std::size_t header_bytes_max = 11;
  constexpr std::size_t property_framing_bytes_max = 6;
  std::size_t bytes = header_bytes_max;
  for (const auto& [name, stored] : properties) {
    bytes += property_framing_bytes_max + name.size() + stored.bytes.size();
  }
  return tablecast::encode(*this, bytes);
}

value_view record::find(std::string_view name) const {
  const auto found = std::ranges::lower_bound(properties, name, {}, &property_view::name);
  return found != properties.end() && found->name == name ? found->value : value_view{};
}

record record::merged_with(const record& changes) const {
  record merged{changes.timestamp, {}};
  std::ranges::set_union(changes.properties, properties, std::back_inserter(merged.properties), {},
                         &property_view::name, &property_view::name);
  return merged;
}

entity record::to_entity(entity_key key, std::span<const std::string> select) const {
  entity built(std::move(key.partition_key), std::move(key.row_key));
  built.etag = etag(timestamp);
  const auto add = [&](std::string_view name, const value_view& stored) {
    if (stored.type != value_type::null)
      built.properties.emplace_hint(built.properties.end(), name, stored.copy());
  };
  if (select.empty()) {
    for (const auto& [name, stored] : properties) add(name, stored);
  }
  for (const std::string& name : select) add(name, find(name));
  return built;
}

void stamp_record(std::string& encoded, datetime timestamp) {
  encoded.replace(timestamp_offset, sizeof timestamp, bytes_of(timestamp));
}

datetime timestamp_of(std::string_view encoded) {
  if (encoded.size() < timestamp_offset + sizeof(datetime)) throw_malformed("it ends too soon");
  return value_view{value_type::datetime, encoded.substr(timestamp_offset)}.read<datetime>();
}

}  // namespace tablecast
