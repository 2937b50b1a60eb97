#include "index/index_reports.hpp"
#include "index/stored_rows.hpp"
#include "index/table_log.hpp"
#include "sharding.hpp"
#include "text.hpp"
#include "view_totals.hpp"

#include <fmt/format.h>

namespace tablecast {
namespace {

class verifier {
 public:
  verifier(node& store, const served_table& table, const live_index& index)
      : store_(store), table_(table), index_(index), shape_(*index.shape()) {}

  index_check run() && {
    catch_up();
    walk(table_.id,
         [&](std::string_view key, std::string_view stored) { check_table_row(key, stored); });
    if (index_.log()) {
      walk(shape_.index().id,
           [&](std::string_view key, std::string_view stored) { check_row(key, stored); });
    }
    index_.check_sound();
    return std::move(found_);
  }

 private:
  void walk(table_id table, const std::function<void(std::string_view, std::string_view)>& check) {
    for (std::optional from = first_key_of(table); from;) {
      store_.check_not_closing();
      from = walk_table_step(store_, *from, [&](std::string_view key, std::string_view stored) {
        check(key, stored);
        return true;
      });
    }
  }

  void catch_up() const {
    const datetime written = log_.last_written();
    store_.wait_unless_closing([&](auto limit) {
      if (index_.wait_for(written, limit)) return true;
      // Any other problem may pass.
      if (const error problem = index_.problem(); problem.code() >= errc::closed)
        throw exception(problem);
      return false;
    });
  }

  std::string stored_key_of(shard_ref shard, const entity_key& source,
                            const entity_key& row) const {
    const table_id id = shape_.index().id;
    return index_.log() ? derived_key(id, row)
                        : local_index_prefix(shard, source.partition_key, id) + row.partition_key;
  }

  void check_table_row(std::string_view stored_key, std::string_view stored) {
    const shard_ref shard = shard_in(stored_key);
    entity_key key;
    if (!decode_row_key(stored_key, key)) {
      const std::string prefix = local_index_prefix(shard, key.partition_key, shape_.index().id);
      if (stored_key.starts_with(prefix)) check_row(stored_key, stored);
      return;
    }
    ++found_.entities;
    for (const auto& [row, expected] : shape_.rows_of(key, stored)) {
      const std::string row_key = stored_key_of(shard, key, row);
      if (read_stored(store_, row_key) != expected) examine(key, row_key, "a missing or wrong");
    }
  }

  void check_row(std::string_view stored_key, std::string_view stored) {
    entity_key row;
    const bool is_view = shape_.index().is_view;
    if (is_view) {
      decode_row_key(stored_key, row);
      if (std::exchange(last_group_, row.partition_key) != row.partition_key)
        check_totals(row.partition_key);
      if (row.row_key.empty()) return;
    }
    ++found_.rows;
    const entity_key source =
        is_view ? view_member::decode(stored).source : index_entry::decode(stored).source;
    const std::string key(stored_key);
    // A row with the right key and the wrong value was counted from its entity's side.
    if (!expected_row(source, read_entity(source), key)) examine(source, key, "a surplus");
  }

  void check_totals(const std::string& group) {
    const table_id id = shape_.index().id;
    const std::string totals_key = derived_key(id, {group, ""});
    std::optional<std::string> stored_totals;
    group_totals recount(std::nullopt);
    walk_shard(store_, {totals_key, derived_key(id, {group, end_of_keys})}, direction::ascending,
               [&](std::string_view key, std::string_view stored) {
                 key == totals_key ? void(stored_totals = stored)
                                   : recount.replace(std::nullopt, std::string(stored));
                 return !store_.is_closing;
               });
    store_.check_not_closing();
    if (recount.encode() != stored_totals) note("a group's totals differ from its members'");
  }

  std::optional<std::string> read_entity(const entity_key& key) const {
    const auto shard = shard_of(*store_.map.table(table_.id), key.partition_key);
    if (!shard) return std::nullopt;
    return read_stored(store_, row_key_of({table_.id, *shard}, key.partition_key, key.row_key));
  }

  std::optional<std::string> expected_row(const entity_key& source,
                                          const std::optional<std::string>& stored,
                                          const std::string& row_key) const {
    for (auto& [row, expected] : shape_.rows_of(source, stored)) {
      if (stored_key_of(shard_in(row_key), source, row) == row_key) return std::move(expected);
    }
    return std::nullopt;
  }

  bool has_expired(const std::optional<std::string>& stored) const {
    record body;
    if (stored) body.decode(*stored);
    return stored && table_.live_expiry->cutoff_now().has_expired(body);
  }

  /// A difference counts only if it outlasts catching up, with the entity unchanged. An absent
  /// entity might come and go unseen in one look, hence several.
  void examine(const entity_key& source, const std::string& row_key, std::string_view fault) {
    constexpr int looks = 3;
    for (int look = 0; look < looks; ++look) {
      const auto before = read_entity(source);
      store_.wait_unless_closing([&](auto limit) { return log_.wait_for_writes_in_flight(limit); });
      catch_up();
      const auto row = read_stored(store_, row_key);
      if (read_entity(source) != before || row == expected_row(source, before, row_key)) return;
      // Another entity may rightly hold a unique key that this one has left, or has lost by expiry.
      if (shape_.definition().unique && row && index_entry::decode(*row).source != source &&
          !expected_row(source, before, row_key)) {
        return;
      }
      if (shape_.definition().unique && has_expired(before)) return;
    }
    note(fmt::format("entity {} has {} row", describe_key(source.partition_key, source.row_key),
                     fault));
  }

  void note(std::string fault) {
    constexpr std::size_t examples_max = 10;
    if (++found_.faults <= examples_max) found_.examples.push_back(std::move(fault));
  }

  node& store_;
  const served_table& table_;
  const table_log log_{store_, table_.log};
  const live_index& index_;
  const index_shape& shape_;
  std::optional<std::string> last_group_;
  index_check found_;
};

}  // namespace

index_check verify_index(node& store, const served_table& table, const live_index& index) {
  return verifier(store, table, index).run();
}

}  // namespace tablecast
