#include "ordered_query.hpp"

#include "index_page.hpp"
#include "page_builder.hpp"
#include "validation.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace tablecast {
namespace {

class ordered_query {
 public:
  ordered_query(const table_reader& table, const query_request& request)
      : table_(table),
        request_(request),
        order_(request.options),
        is_key_order_(order_.is_key_order(request.where)),
        from_(is_key_order_ ? ordering::position()
                            : order_.resume(request.options.continuation, table.table())) {}

  page<entity> first_page(query_cursor* cursor) const {
    if (is_key_order_) return read_page(table_, without_order(), cursor);
    if (left() == 0) return {};
    if (from_.is_in_tail && tail_filter().check())
      return read_tail(cursor != nullptr ? table_.within(cursor->ranges) : table_);

    // A narrow range of an index is the cheapest, then a sort, and then a wide range.
    const order_choice chosen = choose();
    std::optional<page<entity>> found;
    if (chosen.is_narrow) found = try_index(chosen, cursor);
    if (!found) found = try_sort(cursor);
    if (!found && chosen.index && !chosen.is_narrow) found = try_index(chosen, cursor);
    if (found) return std::move(*found);
    throw exception(errc::index_required, advice_for(chosen));
  }

  page<entity> later_page(query_cursor& cursor) const {
    if (is_key_order_) return read_later_page(table_, without_order(), cursor);
    if (const auto* sorted = std::get_if<sorted_matches>(&cursor.source))
      return ended_at_top(sorted->page_at(from_, wanted(), table_.table()));
    const table_reader frozen = table_.within(cursor.ranges);
    if (from_.is_in_tail) return read_tail(frozen);
    const auto* index = std::get_if<index_snapshot>(&cursor.source);
    require(index != nullptr && cursor.order, "the cursor belongs to a query in another order");
    const order_choice& chosen = *cursor.order;
    return from_index(build_index_page(frozen, for_index(chosen), *index), chosen);
  }

  query_plan explain() const {
    query_request plain = without_order();
    plain.options.continuation.clear();
    const order_choice chosen = is_key_order_ ? order_choice() : choose();
    if (chosen.is_narrow) plain.options.index = chosen.index->record().name;
    query_plan explained = explain_query(table_, plain);
    if (is_key_order_) {
      explained.order = "that of the keys";
    } else if (chosen.is_narrow) {
      explained.reasons = chosen.reasons;
      explained.order = "that of the index";
      if (chosen.has_tail) explained.order += ", and then a scan for the entities that it lacks";
    } else {
      explained.order = left() <= limits::sorted_entities_max
                            ? fmt::format("the first {} are kept as all matches are read", left())
                            : fmt::format("a sort, of at most {}", limits::sorted_entities_max);
      if (chosen.index)
        explained.order += "; if there are more, index " + chosen.index->record().name;
    }
    return explained;
  }

 private:
  /// How many the query may yet return.
  std::uint64_t left() const {
    const std::uint64_t top = request_.options.top.value_or(UINT64_MAX);
    return top - std::min(top, from_.returned);
  }

  std::size_t wanted() const { return std::min<std::uint64_t>(request_.options.page_size, left()); }

  page<entity> ended_at_top(page<entity> found) const {
    if (found.entities.size() == left()) found.continuation.clear();
    return found;
  }

  query_request without_order() const {
    query_request plain = request_;
    plain.options.order_by.clear();
    plain.options.descending = order_.is_descending();
    return plain;
  }

  // Through an index.

  /// Matches the entities that lack a property of the order. It may be past a filter's limits.
  filter tail_filter() const { return request_.where && order_.lacks_a_column(); }

  order_choice choose() const {
    order_choice chosen = choose_order_index(table_, request_, order_);
    if (!chosen.has_tail || tail_filter().check()) return chosen;
    order_choice none;
    none.reasons = {"the filter is too near its limits to find the entities that an index lacks"};
    return none;
  }

  query_request for_index(const order_choice& chosen) const {
    query_request named = without_order();
    const index_record& index = chosen.index->record();
    named.options.index = index.name;
    if (from_.boundary) {
      named.options.continuation =
          query_position{table_.table(),
                         order_.is_descending(),
                         index.name,
                         {chosen.prefix + from_.boundary->key.partition_key, ""},
                         from_.returned}
              .to_token();
    }
    return named;
  }

  page<entity> from_index(page<entity> found, const order_choice& chosen) const {
    ordering::position next{std::nullopt, true, from_.returned + found.entities.size()};
    if (!found.continuation.empty()) {
      const entity_key boundary =
          query_position::parse(found.continuation, table_.table()).boundary;
      next = {order_place{false, {boundary.partition_key.substr(chosen.prefix.size()), ""}}, false,
              next.returned};
    }
    if (!next.is_in_tail || chosen.has_tail)
      found.continuation = order_.to_token(table_.table(), next);
    return ended_at_top(std::move(found));
  }

  /// Empty if the index lets the query down.
  std::optional<page<entity>> try_index(const order_choice& chosen, query_cursor* cursor) const {
    std::optional<page<entity>> found =
        try_chosen_index(table_, for_index(chosen), chosen, cursor,
                         /*scan_follows_below=*/chosen.has_tail ? left() : 0);
    if (!found) return std::nullopt;
    if (cursor != nullptr) cursor->order = chosen;
    return from_index(std::move(*found), chosen);
  }

  page<entity> read_tail(const table_reader& rows) const {
    query_request scan = without_order();
    scan.where = tail_filter();
    scan.options.top = left();
    scan.options.continuation =
        from_.boundary
            ? query_position{table_.table(), order_.is_descending(), "", from_.boundary->key}
                  .to_token()
            : "";
    page<entity> found = build_page(rows, scan);
    if (found.continuation.empty()) return found;
    const entity_key boundary = query_position::parse(found.continuation, table_.table()).boundary;
    found.continuation = order_.to_token(table_.table(), {order_place{true, boundary}, true,
                                                          from_.returned + found.entities.size()});
    return found;
  }

  // By sorting.

  /// Calls `visit` with each match that earlier pages have not passed, until that returns false.
  void read_matches(const std::function<bool(order_place, const entity&)>& visit) const {
    query_request all{request_.where, {.select = request_.options.select}};
    all.options.eventual = request_.options.eventual;
    for (const ordering::column& each : order_.columns()) {
      if (!all.options.select.empty()) all.options.select.emplace_back(property_in(each.path));
    }
    query_cursor snapshots;
    for (page<entity> found = read_page(table_, all, &snapshots);;
         found = read_later_page(table_, all, snapshots)) {
      for (const entity& each : found.entities) {
        order_place place = order_.place_of({each.partition_key, each.row_key}, record::of(each));
        if (!order_.has_passed(from_, place) && !visit(std::move(place), each)) return;
      }
      if ((all.options.continuation = std::move(found.continuation)).empty()) return;
    }
  }

  /// Empty if there is too much to sort. A page that stands alone keeps only itself, but has the
  /// same limit on entities, since each later page would read all matches again.
  std::optional<page<entity>> try_sort(query_cursor* cursor) const {
    const bool is_loop = cursor != nullptr;
    sorted_matches sorted(order_,
                          is_loop ? std::min(left(), limits::sorted_entities_max) : wanted(),
                          is_loop ? limits::sorted_bytes_max : limits::page_bytes_max);
    std::uint64_t matches = 0;
    const auto is_within_limit = [&] {
      return std::min(matches, left()) <= limits::sorted_entities_max;
    };
    read_matches([&](order_place place, const entity& match) {
      sorted.offer(std::move(place), match, request_.options.select);
      ++matches;
      return is_within_limit();
    });
    sorted.finish();
    if (!is_within_limit() || (is_loop && sorted.has_left_some_out() && sorted.size() < left()))
      return std::nullopt;

    page<entity> found = ended_at_top(sorted.page_at(from_, wanted(), table_.table()));
    if (!is_loop || found.continuation.empty()) return found;
    auto room =
        table_.store().sorts.try_admit(std::make_shared<admission::account>(), sorted.bytes());
    if (!room) throw exception(errc::busy, "the loops that are open hold too many sorted entities");
    sorted.room.emplace(std::move(*room));
    cursor->source.emplace<sorted_matches>(std::move(sorted));
    return found;
  }

  std::string advice_for(const order_choice& chosen) const {
    std::vector<std::string_view> paths;
    for (const ordering::column& each : order_.columns()) paths.push_back(each.path);
    std::string advice = fmt::format(
        "without an index, a query sorts at most {} entities or {} MiB; give a lower top, narrow "
        "the filter, or create an index on {}",
        limits::sorted_entities_max, limits::sorted_bytes_max >> 20, fmt::join(paths, ","));
    if (chosen.index) return advice + "; " + chosen.index->record().name + " has not caught up";
    for (const std::string& each : chosen.reasons) advice += "; " + each;
    return advice;
  }

  const table_reader& table_;
  const query_request& request_;
  const ordering order_;
  const bool is_key_order_;
  const ordering::position from_;
};

}  // namespace

page<entity> read_ordered_page(const table_reader& table, const query_request& request,
                               query_cursor* cursor) {
  return ordered_query(table, request).first_page(cursor);
}

page<entity> read_later_ordered_page(const table_reader& table, const query_request& request,
                                     query_cursor& cursor) {
  return ordered_query(table, request).later_page(cursor);
}

query_plan explain_ordered(const table_reader& table, const query_request& request) {
  return ordered_query(table, request).explain();
}

}  // namespace tablecast
