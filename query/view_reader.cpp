#include "view_reader.hpp"

#include "continuation.hpp"
#include "queries.hpp"
#include "rows/index_key.hpp"
#include "rows/view_totals.hpp"
#include "unapplied_log.hpp"

#include <fmt/format.h>

namespace tablecast {
namespace {

/// The partitions of the view's table that hold the groups asked for.
key_interval groups_asked(const index_record& view, const view_query& asked) {
  const auto require = [&](bool holds, std::string_view problem) {
    if (!holds) throw exception(errc::invalid_argument, fmt::format("{} {}", view.name, problem));
  };
  const index_options& definition = view.definition;
  require(view.is_view, "is an index, not a view");
  require(asked.group.size() <= definition.on.size(), "is grouped by fewer properties than that");
  require(definition.per_tenant || !asked.tenant, "is not per tenant");
  require(!definition.per_tenant || asked.tenant || asked.group.empty(),
          "is per tenant, so a group needs its tenant");
  std::string parts = asked.tenant ? tenant_prefix(*asked.tenant) : "";
  for (const value& each : asked.group) append_key_part(parts, value_view::of(each));
  return keys_under(parts);
}

/// Those of them that earlier pages have not returned.
key_interval groups_left(const index_record& view, const view_query& asked, table_id table) {
  result<void>(check_page_size(asked.page_size)).value();
  key_interval rest = groups_asked(view, asked);
  const auto position = query_position::resume(asked.continuation, table, false, &view);
  rest.low = std::max(rest.low, position.boundary.partition_key);
  return rest;
}

/// Does in memory what the view's actor has yet to do. A change that the view has already applied
/// leaves the totals as they are.
void correct_totals(view_snapshot& snapshot, const table_reader& table, const key_interval& groups,
                    const derived_changes& members) {
  const auto stored = [&](const entity_key& row) {
    return read_stored(table.index_ranges(), derived_key(snapshot.view.id, row));
  };
  for (auto next = members.lower_bound({groups.low, ""});
       next != members.end() && next->first.partition_key < groups.high;) {
    const std::string& group = next->first.partition_key;
    group_totals totals(stored({group, ""}));
    for (; next != members.end() && next->first.partition_key == group; ++next) {
      table.check_may_go_on();
      is_member_row(next->first.row_key) ? totals.replace(stored(next->first), next->second)
                                         : void(snapshot.corrected_extremes.insert(*next));
    }
    snapshot.corrected[group] = totals.encode();
  }
}

/// The first group in the interval, with its totals. These are its first row, so each group costs
/// one seek however many members it has.
std::optional<std::pair<std::string, std::optional<std::string>>> first_group(
    const table_reader& table, const view_snapshot& snapshot, const key_interval& groups) {
  std::optional<std::pair<std::string, std::optional<std::string>>> first;
  const shard_ref shard{snapshot.view.id, 0};
  walk_shard(table.index_ranges(),
             {partition_start_key(shard, groups.low), partition_start_key(shard, groups.high)},
             direction::ascending, [&](std::string_view key, std::string_view stored) {
               first.emplace(partition_in(key), stored);
               return false;
             });
  const auto corrected = snapshot.corrected.lower_bound(groups.low);
  if (corrected != snapshot.corrected.end() && (!first || corrected->first <= first->first))
    first = *corrected;
  return first;
}

/// Null if no entity of the group has the property.
value extreme_of(const table_reader& table, const view_snapshot& snapshot, const std::string& group,
                 const aggregate& wanted) {
  const bool is_min = wanted.is == aggregate::kind::min;
  const auto [low, high] = keys_under(extremes_prefix(wanted.property));
  const derived_changes& corrected = snapshot.corrected_extremes;
  std::map<std::string, std::string> candidates;
  entity_key row;
  walk_shard(
      table.index_ranges(),
      {derived_key(snapshot.view.id, {group, low}), derived_key(snapshot.view.id, {group, high})},
      is_min ? direction::ascending : direction::descending,
      [&](std::string_view key, std::string_view stored) {
        decode_row_key(key, row);
        if (!corrected.contains(row)) candidates.emplace(row.row_key, stored);
        return candidates.empty();
      });
  for (const auto& [key, stored] : std::ranges::subrange(corrected.lower_bound({group, low}),
                                                         corrected.lower_bound({group, high}))) {
    if (stored) candidates.emplace(key.row_key, *stored);
  }
  if (candidates.empty()) return {};
  return view_member::decode(is_min ? candidates.begin()->second : candidates.rbegin()->second)
      .summed.at(0);
}

/// Returns the size of what it adds.
std::size_t add_extremes(view_row& row, const table_reader& table, const view_snapshot& snapshot,
                         const std::string& group) {
  std::size_t bytes = 0;
  for (const std::string& declared : snapshot.view.definition.include) {
    const aggregate wanted = aggregate::of(declared);
    if (wanted.is == aggregate::kind::sum) continue;
    value found = extreme_of(table, snapshot, group, wanted);
    bytes += value_view::of(found).bytes.size();
    if (!found.is_null())
      (wanted.is == aggregate::kind::min ? row.min : row.max)
          .emplace(wanted.property, std::move(found));
  }
  return bytes;
}

view_snapshot snapshot_of(const table_reader& table, std::string_view name,
                          const view_query& asked) {
  const auto live = table.record().index(name);
  view_snapshot taken{live->record()};
  const key_interval groups = groups_left(taken.view, asked, table.table());
  std::optional<unapplied_log> unapplied;
  if (!asked.eventual) unapplied.emplace(table, *live, await_index(table, *live));
  live->note_use(table.store().clock.confirmed_time());

  table.hold_index_keys(taken.view.id, groups);
  if (unapplied) {
    derived_changes members;
    unapplied->read([&](const entity_key& key, const row_change& row) {
      live->shape()->add_difference(key, row.before, row.after, members);
    });
    correct_totals(taken, table, groups, members);
  }
  live->check_sound();
  return taken;
}

}  // namespace

view_snapshot take_view_snapshot(const table_reader& table, table_snapshot& ranges,
                                 std::string_view name, const view_query& asked) {
  view_snapshot taken;
  read_by_name(table, name, [&](const table_reader& latest) {
    ranges.clear();
    taken = snapshot_of(latest.within(ranges), name, asked);
  });
  return taken;
}

page<view_row> build_view_page(const table_reader& table, const view_query& asked,
                               const view_snapshot& snapshot) {
  const index_record& view = snapshot.view;
  key_interval rest = groups_left(view, asked, table.table());
  page<view_row> found;
  std::size_t bytes = 0;
  while (const auto next = first_group(table, snapshot, rest)) {
    table.check_may_go_on();
    const auto& [group, totals] = *next;
    rest.low = successor(group);
    if (!totals) continue;
    if (found.entities.size() == asked.page_size || bytes >= limits::page_bytes_max) {
      query_position position = query_position::resume("", table.table(), false, &view);
      position.boundary = {group, ""};
      found.continuation = position.to_token();
      break;
    }
    bytes += totals->size();
    view_row& row = found.entities.emplace_back(group_totals(totals).to_row(view.definition));
    bytes += add_extremes(row, table, snapshot, group);
    if (view.definition.per_tenant) row.tenant = group.substr(0, group.find(tenant_delimiter));
  }
  return found;
}

}  // namespace tablecast
