#include <tablecast/table_rules.hpp>

#include "invoke.hpp"
#include "rows/index_rows.hpp"

namespace tablecast {

using detail::invoke;
namespace procedures = detail::procedures;

template <template <class> class Reply>
Reply<void> basic_table_rules<Reply>::ensure_index(std::string_view index,
                                                   const index_options& definition,
                                                   deadline due) const {
  return invoke<Reply>(*backend_, procedures::ensure_index, due, name_, index, definition, false);
}

template <template <class> class Reply>
Reply<void> basic_table_rules<Reply>::ensure_view(std::string_view view,
                                                  const view_options& definition,
                                                  deadline due) const {
  return invoke<Reply>(*backend_, procedures::ensure_index, due, name_, view, as_index(definition),
                       true);
}

template <template <class> class Reply>
Reply<void> basic_table_rules<Reply>::create_index(std::string_view index,
                                                   const index_options& definition,
                                                   deadline due) const {
  return invoke<Reply>(*backend_, procedures::create_index, due, name_, index, definition, false);
}

template <template <class> class Reply>
Reply<void> basic_table_rules<Reply>::create_view(std::string_view view,
                                                  const view_options& definition,
                                                  deadline due) const {
  return invoke<Reply>(*backend_, procedures::create_index, due, name_, view, as_index(definition),
                       true);
}

template <template <class> class Reply>
Reply<void> basic_table_rules<Reply>::replace_index(std::string_view index,
                                                    const index_options& definition,
                                                    deadline due) const {
  return invoke<Reply>(*backend_, procedures::replace_index, due, name_, index, definition, false);
}

template <template <class> class Reply>
Reply<void> basic_table_rules<Reply>::replace_view(std::string_view view,
                                                   const view_options& definition,
                                                   deadline due) const {
  return invoke<Reply>(*backend_, procedures::replace_index, due, name_, view, as_index(definition),
                       true);
}

template <template <class> class Reply>
Reply<void> basic_table_rules<Reply>::drop_index(std::string_view index, deadline due) const {
  return invoke<Reply>(*backend_, procedures::drop_index, due, name_, index);
}

template <template <class> class Reply>
Reply<void> basic_table_rules<Reply>::rebuild_index(std::string_view index, deadline due) const {
  return invoke<Reply>(*backend_, procedures::rebuild_index, due, name_, index);
}

template <template <class> class Reply>
Reply<index_check> basic_table_rules<Reply>::verify_index(std::string_view index,
                                                          deadline due) const {
  return invoke<Reply>(*backend_, procedures::verify_index, due, name_, index);
}

template <template <class> class Reply>
Reply<std::vector<index_info>> basic_table_rules<Reply>::list_indexes(deadline due) const {
  return invoke<Reply>(*backend_, procedures::list_indexes, due, name_);
}

template <template <class> class Reply>
Reply<void> basic_table_rules<Reply>::wait_for_index(std::string_view index, etag written,
                                                     deadline due) const {
  return invoke<Reply>(*backend_, procedures::wait_for_index, due, name_, index, written);
}

template <template <class> class Reply>
Reply<void> basic_table_rules<Reply>::enable_feed(std::chrono::milliseconds retention,
                                                  deadline due) const {
  return invoke<Reply>(*backend_, procedures::set_feed, due, name_, retention);
}

template <template <class> class Reply>
Reply<void> basic_table_rules<Reply>::disable_feed(deadline due) const {
  return invoke<Reply>(*backend_, procedures::set_feed, due, name_, std::nullopt);
}

template <template <class> class Reply>
Reply<void> basic_table_rules<Reply>::ensure_consumer(std::string_view consumer,
                                                      const consumer_options& settings,
                                                      deadline due) const {
  return invoke<Reply>(*backend_, procedures::ensure_consumer, due, name_, consumer, settings);
}

template <template <class> class Reply>
Reply<void> basic_table_rules<Reply>::drop_consumer(std::string_view consumer, deadline due) const {
  return invoke<Reply>(*backend_, procedures::drop_consumer, due, name_, consumer);
}

template <template <class> class Reply>
Reply<std::vector<consumer_info>> basic_table_rules<Reply>::list_consumers(deadline due) const {
  return invoke<Reply>(*backend_, procedures::list_consumers, due, name_);
}

template <template <class> class Reply>
Reply<void> basic_table_rules<Reply>::set_expiry(const expiry_rule& rule, deadline due) const {
  return invoke<Reply>(*backend_, procedures::set_expiry, due, name_, rule);
}

template class basic_table_rules<result>;
template class basic_table_rules<pending>;

}  // namespace tablecast
