#include "queries.hpp"

#include "index_page.hpp"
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
                                query_cursor* cursor) {
  if (chosen.seeks.empty()) return {};
  std::optional<unapplied_log> held;
  if (applied && chosen.index->log()) held.emplace(table, *chosen.index, *applied);
  const unapplied_log* unapplied = held ? &*held : nullptr;

  // Most answers fit in a page, which needs no snapshot of every range of the table.
  if (cursor == nullptr || chosen.index->log()) {
    page<entity> found = build_index_page(table, request, chosen, unapplied);
    if (cursor == nullptr || found.continuation.empty()) return found;
  }
  const table_reader frozen = table.within(cursor->ranges);
  index_snapshot taken = take_index_snapshot(frozen, request, chosen, unapplied);
  page<entity> found = build_index_page(frozen, request, taken);
  chosen.index->check_sound();
  cursor->source = std::move(taken);
  return found;
}

/// Empty if the index that the store chose lets it down, in which case a scan will do.
std::optional<page<entity>> try_chosen_index(const table_reader& table,
                                             const query_request& request,
                                             const index_choice& chosen,
                                             query_cursor* cursor = nullptr) {
  // At least half of the call's time is left for the scan.
  const auto now = steady_now();
  const auto until = now + std::min<deadline::clock::duration>(
                               table.store().settings.upkeep.index_wait, (table.due() - now) / 2);
  auto attempt = detail::capture<std::optional<page<entity>>>([&]() -> std::optional<page<entity>> {
    std::optional<datetime> applied;
    if (!request.options.eventual && !(applied = catch_up(table, *chosen.index, until)))
      return std::nullopt;
    return read_through_index(table, request, chosen, applied, cursor);
  });
  // A scan meets any other failure again, and an index that has just gone is none.
  if (attempt.error() == errc::corruption || attempt.error() == errc::io_error)
    table.store().log.note_outcome("read through an index", attempt);
  if (!attempt || !*attempt) return std::nullopt;
  chosen.index->note_use(table.store().clock.confirmed_time());
  return std::move(*attempt);
}

/// `cursor` is null for a page that stands alone.
page<entity> read_page(const table_reader& given, const query_request& request,
                       query_cursor* cursor) {
  const table_reader table = request.options.eventual ? given.eventual() : given;
  result<void>(request.check()).value();
  const index_choice chosen = choose_index(table, request);
  if (!request.options.index.empty()) {
    std::optional<datetime> applied;
    if (!request.options.eventual) applied = await_index(table, *chosen.index);
    chosen.index->note_use(table.store().clock.confirmed_time());
    return read_through_index(table, request, chosen, applied, cursor);
  }
  if (auto found = chosen.index ? try_chosen_index(table, request, chosen, cursor) : std::nullopt)
    return std::move(*found);
  return build_page(cursor != nullptr ? table.within(cursor->ranges) : table, request);
}

}  // namespace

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

page<entity> answer_first_page(const table_reader& table, const query_request& request,
                               query_cursor& cursor) {
  return read_page(table, request, &cursor);
}

page<view_row> read_view(const table_reader& table, std::string_view name,
                         const view_query& asked) {
  table_snapshot ranges;
  const table_reader frozen = table.within(ranges);
  return build_view_page(frozen, asked, take_view_snapshot(frozen, name, asked));
}

// Only one page is used, since a second would be another snapshot.
std::uint64_t answer_count(const table_reader& table, const filter& where) {
  const query_request request{where, {.select = {std::string(row_key_name)}}};
  result<void>(request.check()).value();
  const index_choice chosen = choose_index(table, request);
  const auto found = chosen.index ? try_chosen_index(table, request, chosen) : std::nullopt;
  return found && found->continuation.empty() ? found->entities.size() : table.count(where);
}

query_plan explain_query(const table_reader& table, const query_request& request) {
  result<void>(request.check()).value();
  query_plan explained = table.explain(request.where);
  index_choice chosen = choose_index(table, request);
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
