#include "catalog/catalog.hpp"

#include "catalog/encoding.hpp"

#include <algorithm>
#include <array>
#include <utility>

namespace tablecast {
namespace {

/// Sorts before every key of the contents.
constexpr char note_tag = 'N';
const key_interval content_keys{"a", end_of_keys};

constexpr std::string_view version_note = "version";

effects::change change_of_note(std::string_view name, std::optional<std::string> value) {
  return {column::system, note_tag + std::string(name), std::move(value)};
}

}  // namespace

catalog::catalog(const std::filesystem::path& directory, const database_resources& resources,
                 open_mode mode)
    : data_(directory, resources, mode) {}

catalog_update catalog::contents() const {
  catalog_update all;
  const std::string version_key = change_of_note(version_note, {}).key;
  // One scan, so that the version is that of the contents.
  data_.scan(column::system, {version_key, content_keys.high}, direction::ascending, {},
             [&](std::string_view key, std::string_view stored) {
               if (key == version_key) decode_into(stored, all.reaches);
               if (key >= content_keys.low)
                 all.changes.push_back({column::system, std::string(key), std::string(stored)});
               return true;
             });
  return all;
}

catalog_version catalog::version() const {
  const auto stored = note(version_note);
  return stored ? decode<catalog_version>(*stored) : catalog_version();
}

void catalog::store(const catalog_update& update) {
  std::string version = encode(update.reaches);
  if (note(version_note) == version) return;

  effects batch{{}, update.changes};
  if (!update.after) batch.erasures.push_back({column::system, content_keys});
  batch.changes.push_back(change_of_note(version_note, std::move(version)));
  const auto is_event = [](const effects::change& each) {
    return each.key[0] == catalog_keys::event;
  };
  data_.write(std::array<const effects*, 1>{&batch},
              /*sync=*/!std::ranges::all_of(update.changes, is_event));
}

void catalog::rewrite(std::vector<effects::change> changes,
                      const std::optional<node_identity>& identity) {
  effects batch{{}, std::move(changes)};
  batch.changes.push_back(change_of_note(version_note, std::nullopt));
  if (identity) batch.changes.push_back(change_of_note(node_identity::note, encode(*identity)));
  data_.write(std::array<const effects*, 1>{&batch}, /*sync=*/true);
}

std::vector<event> catalog::events() const {
  std::vector<event> stored = data_.system_records<event>(catalog_keys::event);
  std::ranges::sort(stored, {}, &event::number);
  return stored;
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

void catalog::put_note(std::string_view name, std::string value, bool sync) {
  const effects batch{{}, {change_of_note(name, std::move(value))}};
  data_.write(std::array{&batch}, sync);
}

}  // namespace tablecast
