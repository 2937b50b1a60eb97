#include "catalog.hpp"

#include <tablecast/limits.hpp>

#include "filter_node.hpp"
#include "validation.hpp"
#include "wire.hpp"

#include <cereal/types/map.hpp>

#include <algorithm>
#include <array>

namespace tablecast {

template <>
inline constexpr std::uint8_t encoding_version<table_record> = 2;
template <>
inline constexpr std::uint8_t encoding_version<index_progress> = 2;

namespace {

/// In format 1, a value of another type counted as less than the operand, and so did a number of a
/// narrower type.
bool meant_otherwise_in_format_1(const filter& where) {
  const filter::node& node = where.root();
  if (node.is != filter::node::kind::compare)
    return std::ranges::any_of(node.operands, meant_otherwise_in_format_1);
  if (is_system_property(node.property) && where.check()) return false;
  return node.op == comparison::lt || node.op == comparison::le ||
         node.operand.type() == value_type::int64 || node.operand.type() == value_type::float64;
}

}  // namespace

void serialize(auto& archive, index_record& index) {
  archive(index.id, index.name, index.definition, index.is_view, index.is_dropped);
  if (has_version(archive, 2)) return void(archive(index.is_outdated));
  index.is_outdated = !index.is_dropped && meant_otherwise_in_format_1(index.definition.where);
}

void serialize(auto& archive, index_progress& progress) {
  archive(progress.index, progress.applied, progress.backfill_from, progress.backfilled,
          progress.is_stale, progress.last_used);
  if (has_version(archive, 2)) archive(progress.violation);
}

void serialize(auto& archive, ended_rule& ended) { archive(ended.rule, ended.ended_at); }
void serialize(auto& archive, feed_record& feed) { archive(feed.retention, feed.horizon); }

void serialize(auto& archive, table_record& table) {
  shard_key_rule& rule = table.shard_key;
  archive(table.id, table.name, table.ready, table.strategy, rule.taken, rule.delimiter,
          rule.length, table.lookup_map, table.shards, table.suffix_shards, table.owner,
          table.indexes, table.feed, table.expiry.rule, table.is_reference);
  if (has_version(archive, 2)) archive(table.expiry.previous);
}

void serialize(auto& archive, pool_record& pool) {
  std::string directory = pool.settings.directory.string();
  archive(pool.id, pool.settings.name, directory, pool.settings.capacity, pool.settings.reserved,
          pool.identity, pool.ready, pool.is_drained, pool.settings.node);
  if constexpr (std::same_as<decltype(archive), reader&>) pool.settings.directory = directory;
}

void serialize(auto& archive, lookup_entry& entry) {
  archive(entry.map, entry.shard_key, entry.pool);
}

namespace {

constexpr char annotation_tag = 'a';
constexpr char birth_tag = 'b';
constexpr char event_tag = 'e';
constexpr char lookup_tag = 'l';
constexpr char pool_tag = 'p';
constexpr char table_tag = 't';
constexpr char progress_tag = 'x';
constexpr std::string_view last_id_key = "i";

/// Sorts before every tag of the contents.
constexpr char note_tag = 'N';
const key_interval content_keys{"a", end_of_keys};

std::string record_key(char tag, std::uint32_t id) {
  std::string key(1, tag);
  append_big_endian(key, id);
  return key;
}

key_interval keys_of(char tag, table_id table) {
  return {record_key(tag, table), record_key(tag, table + 1)};
}

}  // namespace

catalog::catalog(const std::filesystem::path& directory, const database_resources& resources,
                 open_mode mode)
    : data_(directory, resources, mode) {}

std::uint32_t catalog::last_id() const {
  const auto last = data_.get(column::system, last_id_key);
  return last ? decode<std::uint32_t>(*last) : 0;
}

std::uint32_t catalog::new_id() {
  const std::uint32_t id = last_id() + 1;
  // The record that first uses it is synced, and this with it.
  write(std::string(last_id_key), encode(id), /*sync=*/false);
  return id;
}

std::vector<table_record> catalog::tables() const {
  return data_.system_records<table_record>(table_tag);
}

std::optional<table_record> catalog::table(table_id id) const {
  const auto stored = data_.get(column::system, record_key(table_tag, id));
  return stored ? std::optional(decode<table_record>(*stored)) : std::nullopt;
}

void catalog::put(const table_record& table) {
  write(record_key(table_tag, table.id), encode(table));
}

void catalog::erase(const table_record& table) {
  write(effects{{{column::system, keys_of(annotation_tag, table.id)},
                 {column::system, keys_of(birth_tag, table.id)}},
                {{column::system, record_key(table_tag, table.id), std::nullopt}}});
}

std::vector<placed_range> catalog::births(table_id table) const {
  std::vector<placed_range> found;
  data_.scan(column::system, keys_of(birth_tag, table), direction::ascending, {},
             [&](std::string_view /*key*/, std::string_view stored) {
               std::ranges::move(decode<std::vector<placed_range>>(stored),
                                 std::back_inserter(found));
               return true;
             });
  return found;
}

void catalog::put_births(const std::vector<placed_range>& ranges) {
  if (ranges.empty()) return;
  const shard_ref first = ranges.front().span().shard;
  std::string key = record_key(birth_tag, first.table);
  append_big_endian(key, first.shard);
  write(std::move(key), encode(ranges));
}

annotation_map catalog::annotations(table_id table) const {
  const key_interval keys = keys_of(annotation_tag, table);
  annotation_map found;
  data_.scan(column::system, keys, direction::ascending, {},
             [&](std::string_view key, std::string_view stored) {
               found.emplace(key.substr(keys.low.size()), decode<std::string>(stored));
               return true;
             });
  return found;
}

void catalog::annotate(table_id table, std::string_view name, std::string_view text) {
  write(record_key(annotation_tag, table).append(name),
        text.empty() ? std::nullopt : std::optional(encode(text)));
}

std::vector<index_progress> catalog::progress() const {
  return data_.system_records<index_progress>(progress_tag);
}

void catalog::put(const index_progress& progress) {
  write(record_key(progress_tag, progress.index), encode(progress));
}

void catalog::erase_progress(table_id index) {
  write(record_key(progress_tag, index), std::nullopt);
}

std::vector<pool_record> catalog::pools() const {
  return data_.system_records<pool_record>(pool_tag);
}

void catalog::put(const pool_record& pool) { write(record_key(pool_tag, pool.id), encode(pool)); }
void catalog::erase(const pool_record& pool) { write(record_key(pool_tag, pool.id), std::nullopt); }

std::vector<lookup_entry> catalog::lookup_entries() const {
  return data_.system_records<lookup_entry>(lookup_tag);
}

void catalog::put(const std::vector<lookup_entry>& entries) {
  effects changes;
  for (const lookup_entry& entry : entries) {
    const bool is_kept = entry.pool || !entry.shard_key;
    changes.changes.push_back(
        {column::system, lookup_tag + entry.map + (entry.shard_key ? "/" + *entry.shard_key : ""),
         is_kept ? std::optional(encode(entry)) : std::nullopt});
  }
  write(changes);
}

std::vector<event> catalog::events() const { return data_.system_records<event>(event_tag); }

void catalog::put(const event& happened) {
  const auto slot = static_cast<std::uint32_t>(happened.number % limits::events_max);
  write(record_key(event_tag, slot), encode(happened), /*sync=*/false);
}

void catalog::copy(const effects& changes) { store(changes, /*sync=*/true); }

effects catalog::contents() const {
  effects all;
  data_.scan(column::system, content_keys, direction::ascending, {},
             [&](std::string_view key, std::string_view stored) {
               all.changes.push_back({column::system, std::string(key), std::string(stored)});
               return true;
             });
  return all;
}

effects catalog::erasure_of_contents() { return {{{column::system, content_keys}}, {}}; }

bool catalog::is_incidental(std::string_view key) {
  return key.starts_with(event_tag) || key.starts_with(progress_tag);
}

std::optional<std::string> catalog::note(std::string_view name) const {
  return data_.get(column::system, note_tag + std::string(name));
}

std::vector<std::string> catalog::notes_under(std::string_view prefix) const {
  const std::string first = note_tag + std::string(prefix);
  std::vector<std::string> found;
  data_.scan(column::system, {first, prefix_end(first)}, direction::ascending, {},
             [&](std::string_view /*key*/, std::string_view stored) {
               found.emplace_back(stored);
               return true;
             });
  return found;
}

effects::change catalog::change_of_note(std::string_view name, std::optional<std::string> value) {
  return {column::system, note_tag + std::string(name), std::move(value)};
}

void catalog::put_note(std::string_view name, std::optional<std::string> value, bool sync) {
  store({{}, {change_of_note(name, std::move(value))}}, sync);
}

void catalog::write(const effects& changes, bool sync) {
  publish_ ? publish_(changes) : store(changes, sync);
}

void catalog::store(const effects& changes, bool sync) { data_.write(std::array{&changes}, sync); }

void catalog::write(std::string key, std::optional<std::string> value, bool sync) {
  write(effects{{}, {{column::system, std::move(key), std::move(value)}}}, sync);
}

}  // namespace tablecast
