#include "queries.hpp"

#include "index_page.hpp"
#include "index_probe.hpp"
#include "ordered_query.hpp"
#include "page_builder.hpp"
#include "validation.hpp"

#include <fmt/format.h>

namespace tablecast {
namespace {

/// Where the index is then. Empty if the time runs out.
std::optional<datetime> catch_up(const table_reader& table, const live_index& index,
                                 time_point until) {
  data_source& store = table.store();
  const datetime position = index.log() ? store.end_of_log(table.table()).written : datetime();
  if ((index.is_followed_here() || !index.log()) && index.has_reached(position)) return position;
  return store.await_index(table.table(), index.record().id, position, until, table.stop()).get();
}

error lateness_of(const live_index& index) {
  const error problem = index.problem();
  return {errc::timed_out,
          fmt::format("the deadline passed while {} was {}{}", index.record().name,
                      index.state() == index_state::building ? "being built" : "catching up",
                      problem ? ": " + problem.message() : "")};
}

/// Reads one page through the index. `applied` is where that has been seen to be, unless the query
/// is eventual. A loop also gives its cursor.
page<entity> read_through_index(const table_reader& table, const query_request& request,
                                const index_choice& chosen, std::optional<datetime> applied,
                                query_cursor* cursor, std::uint64_t scan_follows_below = 0) {
  if (chosen.seeks.empty()) return {};
  std::optional<unapplied_log> held;
  if (applied && chosen.index->log()) held.emplace(table, *chosen.index, *applied);
  const unapplied_log* unapplied = held ? &*held : nullptr;

  // Most answers fit in a page, which needs no snapshot of every range of the table.
  if (cursor == nullptr || chosen.index->log()) {
    page<entity> found = build_index_page(table, request, chosen, unapplied);
    if (cursor == nullptr ||
        (found.continuation.empty() && found.entities.size() >= scan_follows_below))
      return found;
  }
  const table_reader frozen = table.within(cursor->ranges);
  index_snapshot taken = take_index_snapshot(frozen, request, chosen, unapplied);
  page<entity> found = build_index_page(frozen, request, taken);
  chosen.index->check_sound();
  cursor->source.emplace<index_snapshot>(std::move(taken));
  return found;
}

page<entity> read_named_index(const table_reader& given, const query_request& request,
                              query_cursor* cursor) {
  page<entity> found;
  read_by_name(given, request.options.index, [&](const table_reader& table) {
    if (cursor != nullptr) cursor->ranges.clear();
    const index_choice chosen = choose_index(table, request);
    std::optional<datetime> applied;
    if (!request.options.eventual) applied = await_index(table, *chosen.index);
    chosen.index->note_use(table.store().clock.confirmed_time());
    found = read_through_index(table, request, chosen, applied, cursor);
  });
  return found;
}

/// Scans, unless a range of an index turns out to be cheaper first. Returns the one or the other.
std::variant<page<entity>, const index_choice*> scan_or_choose(
    const table_reader& table, const query_request& request,
    const std::vector<index_choice>& ranges, query_cursor* cursor) {
  index_probe probe(table, ranges);
  const index_choice* cheaper = nullptr;
  std::optional<page<entity>> found = build_page_unless(
      cursor != nullptr ? table.within(cursor->ranges) : table, request,
      [&](std::size_t work) { return (cheaper = probe.keep_up_with(work)) != nullptr; });
  if (found) return std::move(*found);
  return cheaper;
}

/// Takes whichever of `chosen.ranges` the query's first page would.
void decide_on_ranges(const table_reader& table, const query_request& request,
                      index_choice& chosen) {
  const auto outcome = scan_or_choose(table, request, chosen.ranges, nullptr);
  const auto* cheaper = std::get_if<const index_choice*>(&outcome);
  std::vector<std::string> reasons = std::move(chosen.reasons);
  for (const index_choice& each : chosen.ranges) {
    if (cheaper != nullptr && *cheaper == &each) {
      reasons.insert(reasons.begin(), reason_to_use(each, "few entities are in the range"));
    } else {
      reasons.push_back(each.index->record().name +
                        " is not used, as too many entities are in the range");
    }
  }
  if (cheaper != nullptr) chosen = index_choice(**cheaper);
  chosen.reasons = std::move(reasons);
}

}  // namespace

std::optional<page<entity>> try_chosen_index(const table_reader& table,
                                             const query_request& request,
                                             const index_choice& chosen, query_cursor* cursor,
                                             std::uint64_t scan_follows_below) {
  // At least half of the call's time is left for the scan.
  const auto now = steady_now();
  const auto until = now + std::min<deadline::clock::duration>(
                               table.store().settings.upkeep.index_wait, (table.due() - now) / 2);
  std::optional<page<entity>> found;
  const auto read = [&] {
    // An index's snapshot needs the table's to be taken after the point that it has reached.
    if (cursor != nullptr) cursor->ranges.clear();
    std::optional<datetime> applied;
    if (request.options.eventual || (applied = catch_up(table, *chosen.index, until)))
      found = read_through_index(table, request, chosen, applied, cursor, scan_follows_below);
  };
  const result<void> attempt = detail::capture<void>([&] { repeat_if_trimmed(table, read); });
  // A scan meets any other failure again, and an index that has just gone is none.
  if (attempt.error() == errc::corruption || attempt.error() == errc::io_error)
    table.store().log.note_outcome("read through an index", attempt);
  if (!found) {
    if (cursor != nullptr) cursor->ranges.clear();
    return std::nullopt;
  }
  chosen.index->note_use(table.store().clock.confirmed_time());
  return found;
}

page<entity> read_page(const table_reader& given, const query_request& request,
                       query_cursor* cursor) {
  const table_reader table = request.options.eventual ? given.eventual() : given;
  result<void>(request.check()).value();
  if (!request.options.order_by.empty()) return read_ordered_page(table, request, cursor);
  if (!request.options.index.empty()) return read_named_index(table, request, cursor);
  const index_choice chosen = choose_index(table, request);
  const index_choice* index = chosen.index ? &chosen : nullptr;
  if (!chosen.ranges.empty()) {
    auto outcome = scan_or_choose(table, request, chosen.ranges, cursor);
    if (auto* found = std::get_if<page<entity>>(&outcome)) return std::move(*found);
    index = std::get<const index_choice*>(outcome);
  }
  if (auto found =
          index != nullptr ? try_chosen_index(table, request, *index, cursor) : std::nullopt)
    return std::move(*found);
  return build_page(cursor != nullptr ? table.within(cursor->ranges) : table, request);
}

page<entity> read_later_page(const table_reader& given, const query_request& request,
                             query_cursor& cursor) {
  const table_reader table = request.options.eventual ? given.eventual() : given;
  result<void>(request.check()).value();
  if (!request.options.order_by.empty()) return read_later_ordered_page(table, request, cursor);
  const table_reader frozen = table.within(cursor.ranges);
  const auto* index = std::get_if<index_snapshot>(&cursor.source);
  return index != nullptr ? build_index_page(frozen, request, *index) : build_page(frozen, request);
}

// The old index goes a moment before this node serves the table with the new one.
void read_by_name(const table_reader& table, std::string_view name,
                  const std::function<void(const table_reader&)>& read) {
  const result<void> first =
      detail::capture<void>([&] { repeat_if_trimmed(table, [&] { read(table); }); });
  const index_record* next = find_replacement(table.record(), name);
  const bool may_have_gone =
      first.error() == errc::unavailable || first.error() == errc::table_not_found;
  if (next == nullptr || !may_have_gone) return first.value();
  for (const time_point give_up = steady_now() + std::chrono::seconds(5); steady_now() < give_up;
       sleep_for(std::chrono::milliseconds(1))) {
    table.check_may_go_on();
    const table_reader latest = table.refreshed();
    const index_record* pending = find_replacement(latest.record(), name);
    if (pending == nullptr || pending->id != next->id) return read_by_name(latest, name, read);
  }
  first.value();
}

datetime await_index(const table_reader& table, const live_index& index) {
  if (const auto applied = catch_up(table, index, table.due())) return *applied;
  throw exception(lateness_of(index));
}

future<void> wait_for_index(table_reader table, std::string name) {
  const auto index = table.record().index(name);
  data_source& store = table.store();
  log_end end;
  if (index->log()) end = co_await store.end_of_log(table.table(), /*must_sync=*/false);
  const std::optional<datetime> applied = co_await store.await_index(
      table.table(), index->record().id, end.written, table.due(), table.stop());
  if (!applied) throw exception(lateness_of(*index));
}

page<entity> answer_page(const table_reader& table, const query_request& request) {
  return read_page(table, request, nullptr);
}

page<view_row> read_view(const table_reader& table, std::string_view name,
                         const view_query& asked) {
  table_snapshot ranges;
  const view_snapshot taken = take_view_snapshot(table, ranges, name, asked);
  return build_view_page(table.within(ranges), asked, taken);
}

// Only one page is used, since a second would be another snapshot.
std::uint64_t answer_count(const table_reader& table, const filter& where) {
  const query_request request{where, {.select = {std::string(row_key_name)}}};
  result<void>(request.check()).value();
  const index_choice chosen = choose_index(table, request);
  const index_choice* index =
      chosen.index ? &chosen : index_probe(table, chosen.ranges).within(request.options.page_size);
  const auto found =
      index != nullptr ? try_chosen_index(table, request, *index, nullptr) : std::nullopt;
  return found && found->continuation.empty() ? found->entities.size() : table.count(where);
}

query_plan explain_query(const table_reader& table, const query_request& request) {
  result<void>(request.check()).value();
  if (!request.options.order_by.empty()) return explain_ordered(table, request);
  query_plan explained = table.explain(request.where);
  index_choice chosen = choose_index(table, request);
  if (!chosen.ranges.empty()) decide_on_ranges(table, request, chosen);
  explained.reasons = std::move(chosen.reasons);
  if (!chosen.index || chosen.seeks.empty()) return explained;

  explained.access = access_kind::index;
  explained.index = chosen.index->record().name;
  if (!chosen.index->log()) return explained;
  const auto ranges = table.store().spans_of(chosen.index->record().id);
  explained.ranges_total = ranges.size();
  explained.ranges_read = std::ranges::count_if(ranges, [&](const range_span& range) {
    const auto above =
        std::ranges::upper_bound(chosen.plan.keys, range.start, {}, &key_interval::high);
    return above != chosen.plan.keys.end() && above->low < range.end;
  });
  return explained;
}

}  // namespace tablecast
