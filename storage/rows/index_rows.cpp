#include "rows/index_rows.hpp"

#include "filter_node.hpp"
#include "json_array.hpp"
#include "rows/index_key.hpp"
#include "text.hpp"
#include "validation.hpp"
#include "wire.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace tablecast {

void serialize(auto& archive, index_entry& entry) { archive(entry.source, entry.copy); }

void serialize(auto& archive, unique_claim& claim) { archive(claim.holder, claim.version); }

void serialize(auto& archive, view_member& member) {
  archive(member.source, member.group, member.summed);
}

namespace {

/// Past this, an entity with a long array gets rows with keys only, however the index was declared.
constexpr std::size_t copied_bytes_max = 1 << 20;

/// Equal numbers must give one value, whichever of them came first.
value narrowest(value given) {
  if (const auto* number = given.get_if<double>()) {
    if (std::isnan(*number)) return std::numeric_limits<double>::quiet_NaN();
    if (std::trunc(*number) != *number || *number < -0x1p63 || *number >= 0x1p63) return given;
    given = static_cast<std::int64_t>(*number);
  }
  const auto* whole = given.get_if<std::int64_t>();
  if (whole != nullptr && std::in_range<std::int32_t>(*whole))
    return static_cast<std::int32_t>(*whole);
  return given;
}

/// A longer text or binary would not sort by its value, and each of the entity's groups has a copy.
value_view sorting_part_of(value_view whole) {
  if (whole.bytes.size() <= ordered_bytes_max) return whole;
  std::string_view start = whole.bytes.substr(0, ordered_bytes_max + 1);
  start.remove_suffix(whole.type == value_type::string ? last_characters(start, 1).size() : 1);
  return {whole.type, start};
}

}  // namespace

key_part key_part::of(std::string_view declared) {
  const bool is_array = declared.ends_with("[]");
  return {declared.substr(0, declared.size() - (is_array ? 2 : 0)), is_array};
}

aggregate aggregate::of(std::string_view declared) {
  for (const auto& [start, is] : {std::pair("min(", kind::min), std::pair("max(", kind::max)}) {
    if (declared.starts_with(start) && declared.ends_with(')'))
      return {is, declared.substr(4, declared.size() - 5)};
  }
  return {kind::sum, declared};
}

index_options as_index(const view_options& view) {
  index_options stored{.on = view.group_by,
                       .include = view.sum,
                       .where = view.where,
                       .per_tenant = view.per_tenant,
                       .may_leave_reserved_pools = view.may_leave_reserved_pools};
  for (const std::string& each : view.min) stored.include.push_back("min(" + each + ")");
  for (const std::string& each : view.max) stored.include.push_back("max(" + each + ")");
  return stored;
}

index_entry index_entry::decode(std::string_view stored) {
  return tablecast::decode<index_entry>(stored);
}

std::string unique_claim::encode_new(entity_key holder) {
  return encode(unique_claim{std::move(holder), random_number()});
}

unique_claim unique_claim::decode(std::string_view stored) {
  return tablecast::decode<unique_claim>(stored);
}

view_member view_member::decode(std::string_view stored) {
  return tablecast::decode<view_member>(stored);
}

std::string index_entry::encode() const { return tablecast::encode(*this); }
std::string view_member::encode() const { return tablecast::encode(*this); }

// A copy also has what decides its own key and membership, so that a query can check both.
index_shape::index_shape(index_record index, shard_key_rule tenant_rule)
    : index_(std::move(index)), tenant_rule_(std::move(tenant_rule)) {
  if (definition().include.empty()) return;
  copied_ = properties_in(definition().where);
  copied_.insert(definition().include.begin(), definition().include.end());
  for (const std::string& part : definition().on)
    copied_.emplace(property_in(key_part::of(part).property));
}

bool index_shape::has_array() const {
  return std::ranges::any_of(definition().on,
                             [](const std::string& each) { return key_part::of(each).is_array; });
}

bool index_shape::copies(std::string_view property) const {
  return definition().include_all || copied_.contains(property) ||
         (!copied_.empty() && is_system_property(property));
}

std::map<std::string, value> index_shape::encoded_parts(const entity_key& key,
                                                        const record& body) const {
  if (!matches(definition().where, key.partition_key, key.row_key, body)) return {};
  std::string head;
  if (definition().per_tenant) head = tenant_prefix(tenant_rule_.shard_key_of(key.partition_key));
  std::string tail;
  std::optional<std::vector<value>> elements;
  for (const std::string& declared : definition().on) {
    const key_part part = key_part::of(declared);
    const value held = property_of(part.property, key, body);
    const value_view found = value_view::of(held);
    if (found.type == value_type::null) return {};
    if (part.is_array) {
      elements = elements_of(found);
    } else {
      append_key_part(elements ? tail : head, found);
    }
  }
  if (!elements) return {{std::move(head), value()}};
  std::map<std::string, value> encoded;
  for (value& element : *elements) {
    std::string parts = head;
    append_key_part(parts, value_view::of(element));
    encoded.emplace(parts + tail, std::move(element));
  }
  return encoded;
}

std::vector<std::string> index_shape::keys_of(const entity_key& key, const record& body) const {
  std::vector<std::string> keys;
  for (const auto& [parts, element] : encoded_parts(key, body)) {
    keys.push_back(parts);
    // A unique key is found with a point read, which can also see the writes in flight.
    if (!has_unique_rows()) append_entity_key(keys.back(), key.partition_key, key.row_key);
  }
  return keys;
}

std::vector<std::string> index_shape::unique_keys_of(const entity_key& key,
                                                     std::optional<std::string_view> stored) const {
  std::vector<std::string> keys;
  if (!stored) return keys;
  record body;
  body.decode(*stored);
  for (const auto& [parts, element] : encoded_parts(key, body)) keys.push_back(parts);
  return keys;
}

derived_rows index_shape::rows_of(const entity_key& key,
                                  std::optional<std::string_view> stored) const {
  if (!stored) return {};
  record body;
  body.decode(*stored);
  return index_.is_view ? view_rows(key, body) : index_rows(key, body);
}

derived_rows index_shape::index_rows(const entity_key& key, const record& body) const {
  std::vector<std::string> keys = keys_of(key, body);
  if (keys.empty()) return {};
  index_entry entry{key, ""};
  if (copies(timestamp_name)) {
    record copy = body;
    std::erase_if(copy.properties, [&](const property_view& each) { return !copies(each.name); });
    entry.copy = copy.encode();
    if ((keys.size() - 1) * entry.copy.size() > copied_bytes_max) entry.copy.clear();
  }
  const std::string stored = entry.encode();
  derived_rows rows;
  for (std::string& each : keys) rows.emplace(entity_key{std::move(each), ""}, stored);
  return rows;
}

derived_rows index_shape::view_rows(const entity_key& key, const record& body) const {
  view_member member{key, {}, {}};
  derived_rows extremes;
  std::string member_key;
  append_entity_key(member_key, key.partition_key, key.row_key);
  for (const std::string& declared : definition().include) {
    const auto [is, name] = aggregate::of(declared);
    value found = property_of(name, key, body);
    const value_view held = sorting_part_of(value_view::of(found));
    if (is == aggregate::kind::sum) {
      member.summed.push_back(is_number(held.type) ? std::move(found) : value());
    } else if (!found.is_null() && std::is_eq(compare_values(held, held))) {
      std::string row = extremes_prefix(name);
      append_key_part(row, held);
      extremes.try_emplace({"", row + member_key}, view_member{key, {}, {held.copy()}}.encode());
    }
  }

  derived_rows rows;
  for (const auto& [parts, element] : encoded_parts(key, body)) {
    member.group.clear();
    for (const std::string& declared : definition().on) {
      const auto [name, is_array] = key_part::of(declared);
      member.group.push_back(narrowest(is_array ? element : property_of(name, key, body)));
    }
    rows.emplace(entity_key{parts, member_key}, member.encode());
    for (const auto& [row, stored] : extremes) rows.emplace(entity_key{parts, row.row_key}, stored);
  }
  return rows;
}

std::size_t index_shape::add_difference(const entity_key& key,
                                        std::optional<std::string_view> before,
                                        std::optional<std::string_view> after,
                                        derived_changes& changes) const {
  std::size_t bytes = 0;
  const auto change = [&](const entity_key& row, std::optional<std::string> stored) {
    constexpr std::size_t overhead_bytes = 256;
    bytes += overhead_bytes + row.partition_key.size() + row.row_key.size() +
             (stored ? stored->size() : 0);
    changes[row] = std::move(stored);
  };
  derived_rows old_rows = rows_of(key, before);
  for (auto& [row, stored] : rows_of(key, after)) {
    const auto old_row = old_rows.extract(row);
    if (!old_row || old_row.mapped() != stored) change(row, std::move(stored));
  }
  for (const auto& [row, stored] : old_rows) change(row, std::nullopt);
  return bytes;
}

index_record describe_index(std::string_view name, index_options definition, bool is_view) {
  result<void>(check_name(is_view ? "view" : "index", name)).value();
  definition.where.check().value();
  require(is_view || !definition.on.empty(), "an index needs a property for its key");
  require(definition.on.size() <= limits::index_key_parts_max,
          fmt::format("a key has at most {} parts", limits::index_key_parts_max));
  require(definition.include.size() <= limits::properties_max,
          fmt::format("at most {} properties can be included or summed", limits::properties_max));
  std::set<std::string_view> parts;
  int arrays = 0;
  for (const std::string& declared : definition.on) {
    const key_part part = key_part::of(declared);
    check_path(part.property).value();
    require(parts.insert(part.property).second, excerpt(part.property) + " is in the key twice");
    if (part.is_array) ++arrays;
  }
  require(arrays <= 1, "only one part of a key can be an array");
  for (const std::string& included : definition.include) {
    is_view ? check_path(aggregate::of(included).property).value()
            : void(check_property_name(included).value());
  }
  require(definition.include.empty() || !definition.include_all,
          "an index includes either chosen properties or all of them");
  require(!is_view || !definition.unique, "a view cannot be unique");
  // Each attempt at a write would have another key to claim.
  require(definition.local || !definition.unique || !parts.contains(timestamp_name),
          "only a local index can be unique on Timestamp");
  require(!definition.local || !definition.per_tenant, "a local index is already per tenant");

  const std::set<std::string> included(definition.include.begin(), definition.include.end());
  definition.include.assign(included.begin(), included.end());
  return {0, std::string(name), std::move(definition), is_view};
}

bool have_same_definition(const index_record& a, const index_record& b) {
  return a.is_view == b.is_view && encode(a.definition) == encode(b.definition);
}

bool are_written_alike(index_record a, index_record b) {
  a.definition.where = as_written(a.definition.where);
  b.definition.where = as_written(b.definition.where);
  return have_same_definition(a, b);
}

}  // namespace tablecast
