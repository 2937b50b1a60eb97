#include "record.hpp"

#include "archive.hpp"
#include "prefetch.hpp"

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

/// Reads what the record's Cereal form holds. Making an archive takes longer than all of that.
class record_reader {
 public:
  explicit record_reader(std::string_view encoded) : in_(encoded) {
    in_.take_version(encoding_version<record>);
    timestamp_ = value_view{value_type::datetime, in_.take(sizeof timestamp_)}.read<datetime>();
    left_ = in_.take_length();
  }

  datetime timestamp() const { return timestamp_; }
  std::size_t properties_left() const { return left_; }

  /// Its value has not been checked.
  property_view next() {
    --left_;
    const std::string_view name = in_.take(in_.take_length());
    const auto type = static_cast<value_type>(in_.take(1)[0]);
    return {name, {type, in_.take(in_.take_length())}};
  }

  void finish() const {
    if (!in_.at_end()) throw_malformed("bytes follow its end");
  }

 private:
  byte_reader in_;
  datetime timestamp_;
  std::size_t left_ = 0;
};

void add_property(entity& built, std::string_view name, const value_view& stored) {
  if (stored.type != value_type::null)
    built.properties.emplace_hint(built.properties.end(), name, stored.copy());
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
  record_reader in(bytes);
  timestamp = in.timestamp();
  properties.resize(in.properties_left());
  for (property_view& each : properties) (each = in.next()).value.check();
  in.finish();
}

std::string record::encode() const {
  constexpr std::size_t header_bytes_max = 14;
  constexpr std::size_t property_framing_bytes_max = 11;
  std::size_t bytes = header_bytes_max;
  for (const auto& [name, stored] : properties) {
    bytes += property_framing_bytes_max + name.size() + stored.bytes.size();
  }
  std::string encoded(bytes, '\0');
  char* out = encoded.data();
  const auto put_text = [&](std::string_view text) {
    out = std::ranges::copy(text, write_length(text.size(), out)).out;
  };
  *out++ = encoding_version<record>;
  out = write_length(properties.size(), std::ranges::copy(bytes_of(timestamp), out).out);
  for (const auto& [name, stored] : properties) {
    put_text(name);
    *out++ = static_cast<char>(stored.type);
    put_text(stored.bytes);
  }
  encoded.resize(out - encoded.data());
  return encoded;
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
  if (select.empty()) {
    for (const auto& [name, stored] : properties) add_property(built, name, stored);
  }
  for (const std::string& name : select) add_property(built, name, find(name));
  return built;
}

value_view find_property(std::string_view encoded, std::string_view name) {
  for (record_reader in(encoded); in.properties_left() > 0;) {
    const property_view next = in.next();
    if (next.name != name) continue;
    next.value.check();
    return next.value;
  }
  return {};
}

entity entity_of(entity_key key, std::string_view encoded, std::span<const std::string> select) {
  // Each search starts again from the front.
  constexpr std::size_t searches_max = 3;
  if (select.size() > searches_max) {
    record body;
    body.decode(encoded);
    return body.to_entity(std::move(key), select);
  }

  entity built(std::move(key.partition_key), std::move(key.row_key));
  record_reader in(encoded);
  built.etag = etag(in.timestamp());
  while (select.empty() && in.properties_left() > 0) {
    const property_view next = in.next();
    next.value.check();
    add_property(built, next.name, next.value);
  }
  for (const std::string& name : select) add_property(built, name, find_property(encoded, name));
  return built;
}

std::size_t page_bytes_of(const entity& found) {
  std::size_t bytes = found.partition_key.size() + found.row_key.size();
  for (const auto& [name, each] : found.properties)
    bytes += name.size() + value_view::of(each).bytes.size();
  return bytes;
}

void stamp_record(std::string& encoded, datetime timestamp) {
  encoded.replace(timestamp_offset, sizeof timestamp, bytes_of(timestamp));
}

datetime timestamp_of(std::string_view encoded) {
  if (encoded.size() < timestamp_offset + sizeof(datetime)) throw_malformed("it ends too soon");
  return value_view{value_type::datetime, encoded.substr(timestamp_offset)}.read<datetime>();
}

}  // namespace tablecast
