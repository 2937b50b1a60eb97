#include <tablecast/admin.hpp>

#include "invoke.hpp"

namespace tablecast {

using detail::invoke;
namespace procedures = detail::procedures;

template <template <class> class Reply>
Reply<store_status> basic_admin<Reply>::status(deadline due) const {
  return invoke<Reply>(*backend_, procedures::status, due);
}

template <template <class> class Reply>
Reply<std::vector<event>> basic_admin<Reply>::events(std::uint64_t after, deadline due) const {
  return invoke<Reply>(*backend_, procedures::events, due, after);
}

template <template <class> class Reply>
Reply<store_metrics> basic_admin<Reply>::metrics(deadline due) const {
  return invoke<Reply>(*backend_, procedures::metrics, due);
}

template <template <class> class Reply>
Reply<backup_info> basic_admin<Reply>::backup(const std::filesystem::path& directory,
                                              const backup_options& settings, deadline due) const {
  return invoke<Reply>(*backend_, procedures::backup, due, std::string_view(directory.native()),
                       settings);
}

template <template <class> class Reply>
Reply<check_report> basic_admin<Reply>::check(deadline due) const {
  return invoke<Reply>(*backend_, procedures::check, due);
}

template <template <class> class Reply>
Reply<std::vector<range_info>> basic_admin<Reply>::ranges(std::string_view table,
                                                          deadline due) const {
  return invoke<Reply>(*backend_, procedures::ranges, due, table);
}

template <template <class> class Reply>
Reply<void> basic_admin<Reply>::split(std::string_view table, const range_key& at,
                                      deadline due) const {
  return invoke<Reply>(*backend_, procedures::split, due, table, at);
}

template <template <class> class Reply>
Reply<void> basic_admin<Reply>::merge(std::string_view table, const range_key& at,
                                      deadline due) const {
  return invoke<Reply>(*backend_, procedures::merge, due, table, at);
}

template <template <class> class Reply>
Reply<void> basic_admin<Reply>::move(std::string_view table, const range_key& inside,
                                     std::string_view pool, deadline due) const {
  return invoke<Reply>(*backend_, procedures::move, due, table, inside, pool);
}

template <template <class> class Reply>
Reply<void> basic_admin<Reply>::add_pool(const pool_options& settings, deadline due) const {
  return invoke<Reply>(*backend_, procedures::add_pool, due, settings);
}

template <template <class> class Reply>
Reply<void> basic_admin<Reply>::rebalance(deadline due) const {
  return invoke<Reply>(*backend_, procedures::rebalance, due);
}

template <template <class> class Reply>
Reply<void> basic_admin<Reply>::reserve_pool(std::string_view name, bool reserved,
                                             deadline due) const {
  return invoke<Reply>(*backend_, procedures::reserve_pool, due, name, reserved);
}

template <template <class> class Reply>
Reply<void> basic_admin<Reply>::drain_pool(std::string_view name, bool drained,
                                           deadline due) const {
  return invoke<Reply>(*backend_, procedures::drain_pool, due, name, drained);
}

template <template <class> class Reply>
Reply<void> basic_admin<Reply>::remove_pool(std::string_view name, deadline due) const {
  return invoke<Reply>(*backend_, procedures::remove_pool, due, name);
}

template <template <class> class Reply>
Reply<void> basic_admin<Reply>::set_copies(std::uint32_t copies, deadline due) const {
  return invoke<Reply>(*backend_, procedures::set_copies, due, copies);
}

template <template <class> class Reply>
Reply<void> basic_admin<Reply>::drain_node(std::string_view name, bool drained,
                                           deadline due) const {
  return invoke<Reply>(*backend_, procedures::drain_node, due, name, drained);
}

template <template <class> class Reply>
Reply<std::vector<lost_range>> basic_admin<Reply>::remove_node(std::string_view name,
                                                               const removal_options& settings,
                                                               deadline due) const {
  return invoke<Reply>(*backend_, procedures::remove_node, due, name, settings);
}

template <template <class> class Reply>
Reply<void> basic_admin<Reply>::refound(deadline due) const {
  return invoke<Reply>(*backend_, procedures::refound, due);
}

template <template <class> class Reply>
Reply<void> basic_admin<Reply>::assign(std::string_view map, const std::vector<assignment>& edits,
                                       deadline due) const {
  return invoke<Reply>(*backend_, procedures::assign, due, map, edits);
}

template <template <class> class Reply>
Reply<void> basic_admin<Reply>::assign_default(std::string_view map, std::string_view pool,
                                               deadline due) const {
  return invoke<Reply>(*backend_, procedures::assign_default, due, map, pool);
}

template <template <class> class Reply>
Reply<lookup_map> basic_admin<Reply>::get_map(std::string_view name, deadline due) const {
  return invoke<Reply>(*backend_, procedures::get_map, due, name);
}

template <template <class> class Reply>
Reply<std::vector<std::string>> basic_admin<Reply>::list_maps(deadline due) const {
  return invoke<Reply>(*backend_, procedures::list_maps, due);
}

template <template <class> class Reply>
Reply<void> basic_admin<Reply>::annotate(std::string_view table, std::string_view name,
                                         std::string_view text, deadline due) const {
  return invoke<Reply>(*backend_, procedures::annotate, due, table, name, text);
}

template <template <class> class Reply>
Reply<annotation_map> basic_admin<Reply>::annotations(std::string_view table, deadline due) const {
  return invoke<Reply>(*backend_, procedures::annotations, due, table);
}

template class basic_admin<result>;
template class basic_admin<pending>;

}  // namespace tablecast
