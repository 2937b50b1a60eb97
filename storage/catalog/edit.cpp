#include "catalog/edit.hpp"

#include <tablecast/limits.hpp>

#include "catalog/encoding.hpp"

#include <algorithm>
#include <set>

namespace tablecast {

void catalog_edit::add(std::string key, std::optional<std::string> value) {
  changes_.push_back({column::system, std::move(key), std::move(value)});
}

std::uint32_t catalog_edit::new_id() {
  add({catalog_keys::last_id}, encode(++last_id_));
  return last_id_;
}

void catalog_edit::put(const table_record& table) {
  add(catalog_keys::of(catalog_keys::table, table.id), encode(table));
}

void catalog_edit::put_initial_ranges(const std::vector<placed_range>& ranges) {
  if (ranges.empty()) return;
  const shard_ref first = ranges.front().span().shard;
  std::string key = catalog_keys::of(catalog_keys::initial_ranges, first.table);
  append_big_endian(key, first.shard);
  add(std::move(key), encode(ranges));
}

// The record goes last, so that an erasure which is cut short leaves an orphan to be found.
void catalog_edit::erase(const table_record& table) {
  table_record withdrawn = table;
  withdrawn.ready = false;
  put(withdrawn);
  for (const auto& [name, text] : base_->annotations(table.id)) annotate(table.id, name, "");
  for (const auto& [key, ranges] : base_->initial_ranges(table.id)) add(key, std::nullopt);
  add(catalog_keys::of(catalog_keys::table, table.id), std::nullopt);
}

void catalog_edit::put(const index_progress& progress) {
  add(catalog_keys::of(catalog_keys::progress, progress.index), encode(progress));
}

void catalog_edit::erase_orphans() {
  const catalog_snapshot edited = preview();
  std::set<table_id> indexes;
  for (const auto& [id, table] : edited.table_records()) {
    if (!edited.find_table(id)) {
      erase(*table);
      continue;
    }
    for (const index_record& index : table->indexes) indexes.insert(index.id);
  }
  for (const auto& [id, progress] : edited.progress()) {
    if (!indexes.contains(id)) add(catalog_keys::of(catalog_keys::progress, id), std::nullopt);
  }
}

void catalog_edit::annotate(table_id table, std::string_view name, std::string_view text) {
  add(catalog_keys::of(catalog_keys::annotation, table).append(name),
      text.empty() ? std::nullopt : std::optional(encode(text)));
}

void catalog_edit::put(const pool_record& pool) {
  add(catalog_keys::of(catalog_keys::pool, pool.id), encode(pool));
}

void catalog_edit::erase(const pool_record& pool) {
  add(catalog_keys::of(catalog_keys::pool, pool.id), std::nullopt);
  add(catalog_keys::of(catalog_keys::replicas, pool.id), std::nullopt);
}

void catalog_edit::put(pool_id pool, const replica_set& replicas) {
  add(catalog_keys::of(catalog_keys::replicas, pool), encode(replicas));
}

void catalog_edit::set_copies(std::uint32_t copies) { add({catalog_keys::copies}, encode(copies)); }

void catalog_edit::put(const lookup_entry& entry) {
  const bool is_kept = entry.pool || !entry.shard_key;
  add(catalog_keys::lookup + entry.map + (entry.shard_key ? "/" + *entry.shard_key : ""),
      is_kept ? std::optional(encode(entry)) : std::nullopt);
}

void catalog_edit::put(const event& happened) {
  const auto slot = static_cast<std::uint32_t>(happened.number % limits::events_max);
  add(catalog_keys::of(catalog_keys::event, slot), encode(happened));
}

bool changes_definitions(const std::vector<effects::change>& changes) {
  return std::ranges::any_of(changes, [](const effects::change& each) {
    return each.key[0] != catalog_keys::event && each.key[0] != catalog_keys::progress &&
           each.key[0] != catalog_keys::term_mark;
  });
}

}  // namespace tablecast
