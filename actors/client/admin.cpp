#include <tablecast/admin.hpp>

#include "admin/by_hand.hpp"
#include "admin/reports.hpp"
#include "client/engine.hpp"

namespace tablecast {
namespace {

template <template <class> class Reply>
auto report(detail::engine& engine, auto look) {
  return engine.deliver<Reply>(engine.inspect<decltype(look(std::declval<node&>()))>(look));
}

}  // namespace

template <template <class> class Reply>
Reply<store_status> basic_admin<Reply>::status(deadline /*due*/) const {
  return report<Reply>(*engine_, [&](const node& open) {
    store_status status = report_status(open);
    std::ranges::move(engine_->current_advice(), std::back_inserter(status.advice));
    return status;
  });
}

template <template <class> class Reply>
Reply<std::vector<event>> basic_admin<Reply>::events(std::uint64_t after, deadline /*due*/) const {
  return report<Reply>(*engine_, [&](const node& open) { return open.events.after(after); });
}

template <template <class> class Reply>
Reply<std::vector<range_info>> basic_admin<Reply>::ranges(std::string_view table,
                                                          deadline /*due*/) const {
  return report<Reply>(*engine_, [&](const node& open) { return report_ranges(open, table); });
}

template <template <class> class Reply>
Reply<void> basic_admin<Reply>::split(std::string_view table, range_key at, deadline due) const {
  return engine_->submit<Reply>(due, by_hand::split, std::string(table), std::move(at));
}

template <template <class> class Reply>
Reply<void> basic_admin<Reply>::merge(std::string_view table, range_key at, deadline due) const {
  return engine_->submit<Reply>(due, by_hand::merge, std::string(table), std::move(at));
}

template <template <class> class Reply>
Reply<void> basic_admin<Reply>::move(std::string_view table, range_key inside,
                                     std::string_view pool, deadline due) const {
  return engine_->submit<Reply>(due, by_hand::move, std::string(table), std::move(inside),
                                std::string(pool));
}

template <template <class> class Reply>
Reply<void> basic_admin<Reply>::add_pool(pool_options settings, deadline due) const {
  return engine_->submit<Reply>(due, by_hand::add_pool, std::move(settings));
}

template <template <class> class Reply>
Reply<void> basic_admin<Reply>::rebalance(deadline due) const {
  return engine_->submit<Reply>(due, by_hand::rebalance);
}

template <template <class> class Reply>
Reply<void> basic_admin<Reply>::reserve_pool(std::string_view name, bool reserved,
                                             deadline due) const {
  return engine_->submit<Reply>(due, by_hand::reserve_pool, std::string(name), reserved);
}

template <template <class> class Reply>
Reply<void> basic_admin<Reply>::drain_pool(std::string_view name, bool drained,
                                           deadline due) const {
  return engine_->submit<Reply>(due, by_hand::drain_pool, std::string(name), drained);
}

template <template <class> class Reply>
Reply<void> basic_admin<Reply>::remove_pool(std::string_view name, deadline due) const {
  return engine_->submit<Reply>(due, by_hand::remove_pool, std::string(name));
}

template <template <class> class Reply>
Reply<void> basic_admin<Reply>::assign(std::string_view map, std::vector<assignment> edits,
                                       deadline due) const {
  return engine_->submit<Reply>(due, by_hand::assign, std::string(map), std::move(edits));
}

template <template <class> class Reply>
Reply<void> basic_admin<Reply>::assign_default(std::string_view map, std::string_view pool,
                                               deadline due) const {
  return engine_->submit<Reply>(due, by_hand::assign_default, std::string(map), std::string(pool));
}

template <template <class> class Reply>
Reply<lookup_map> basic_admin<Reply>::get_map(std::string_view name, deadline /*due*/) const {
  return report<Reply>(*engine_, [&](const node& open) { return report_lookup_map(open, name); });
}

template <template <class> class Reply>
Reply<std::vector<std::string>> basic_admin<Reply>::list_maps(deadline /*due*/) const {
  return report<Reply>(*engine_, [](const node& open) { return open.lookups.names(); });
}

template class basic_admin<result>;
template class basic_admin<pending>;

}  // namespace tablecast
