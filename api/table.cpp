#include <tablecast/table.hpp>

#include "invoke.hpp"
#include "projection.hpp"

namespace tablecast {

using detail::invoke;
namespace procedures = detail::procedures;

namespace {

/// Ends with the turn, or once the line has stood still for a while: the function of the update
/// that has the turn may be waiting for this one.
template <template <class> class Reply>
pending<void> await_turn(detail::backend* store, detail::update_queue::place* turn, deadline due) {
  constexpr std::chrono::milliseconds patience(250);
  const time_point end = due.resolve({});
  for (bool goes_on = true; goes_on;) {
    const auto woken = store->start_call<void>(std::min(end, steady_now() + patience), due.stop());
    turn->wait(woken);
    auto waiting = detail::awaitable(store->deliver<Reply>(pending<void>(woken)));
    const result<void> outcome = co_await std::move(waiting);
    goes_on = outcome.error() == errc::timed_out && turn->has_moved() && steady_now() < end;
  }
  co_return result<void>();
}

template <template <class> class Reply>
pending<entity> update_until_unopposed(basic_table<Reply> table, detail::backend* store,
                                       entity_key key, std::function<result<void>(entity&)> edit,
                                       deadline due) {
  co_await detail::own_deadline{due.resolve({})};
  std::unique_ptr<detail::update_queue::place> turn;
  for (bool is_opposed = false;; is_opposed = true) {
    if (!turn && (is_opposed || (!store->is_inherited() && !store->updates().is_idle()))) {
      turn = store->updates().join(
          detail::stream_key_of(table.name(), key.partition_key) + '/' + key.row_key, is_opposed);
      if (turn) std::ignore = co_await await_turn<Reply>(store, turn.get(), due);
    }
    auto reading = detail::awaitable(table.get(key.partition_key, key.row_key, due));
    result<entity> current = co_await std::move(reading);
    if (!current) co_return current;
    if (const auto edited = detail::apply_edit(edit, *current); !edited) co_return edited.error();

    auto writing = detail::awaitable(table.replace(*current, due));
    const result<etag> written = co_await std::move(writing);
    if (written.error() == errc::etag_mismatch) continue;
    if (!written) co_return written.error();
    current->etag = *written;
    co_return current;
  }
}

}  // namespace

error detail::misfit_after_write(const error& misfit) {
  return {errc::outcome_unknown, "the write was made, but " + misfit.message()};
}

template <template <class> class Reply>
Reply<etag> basic_table<Reply>::write(write_kind kind, const entity& target, deadline due) const {
  if (error refusal = check_not_projected(name(), kind, target))
    return backend()->template deliver<Reply>(result<etag>(std::move(refusal)));
  return invoke<Reply>(*backend(), procedures::write, due, name(), kind, target);
}

template <template <class> class Reply>
Reply<etag> basic_table<Reply>::commit(const transaction& group, deadline due) const {
  if (error refusal = check_not_projected(name(), group))
    return backend()->template deliver<Reply>(result<etag>(std::move(refusal)));
  return invoke<Reply>(*backend(), procedures::commit, due, name(), group);
}

template <template <class> class Reply>
Reply<std::vector<std::optional<entity>>> basic_table<Reply>::commit_returning(
    const transaction& group, deadline due) const {
  if (error refusal = check_not_projected(name(), group))
    return backend()->template deliver<Reply>(
        result<std::vector<std::optional<entity>>>(std::move(refusal)));
  return invoke<Reply>(*backend(), procedures::commit_returning, due, name(), group);
}

template <template <class> class Reply>
Reply<entity> basic_table<Reply>::patch_entity(const entity_key& key, const patch& changes,
                                               deadline due) const {
  return invoke<Reply>(*backend(), procedures::update, due, name(), key, changes);
}

template <template <class> class Reply>
Reply<void> basic_table<Reply>::erase(const entity& target, deadline due) const {
  return detail::transform<void>(write(write_kind::erase, target, due),
                                 [](etag /*unused*/) { return result<void>(); });
}

template <template <class> class Reply>
Reply<void> basic_table<Reply>::erase(any_key partition_key, any_key row_key, etag expected,
                                      deadline due) const {
  entity target{std::move(partition_key).text(), std::move(row_key).text()};
  target.etag = expected;
  return erase(target, due);
}

template <template <class> class Reply>
Reply<entity> basic_table<Reply>::get_entity(const entity_key& key, deadline due) const {
  return invoke<Reply>(*backend(), procedures::get, due, name(), key,
                       detail::handlers::selection());
}

template <template <class> class Reply>
Reply<entity> basic_table<Reply>::get(any_key partition_key, any_key row_key,
                                      const std::vector<std::string>& select, deadline due) const {
  return detail::transform<entity>(
      invoke<Reply>(*backend(), procedures::get, due, name(), key_of(partition_key, row_key),
                    detail::handlers::selection{select}),
      [part = projection_of(name(), select)](entity found) -> result<entity> {
        found.projection = part;
        return found;
      });
}

template <template <class> class Reply>
Reply<entity_view> basic_table<Reply>::get_view(any_key partition_key, any_key row_key,
                                                deadline due) const {
  return invoke<Reply>(*backend(), procedures::get_view, due, name(),
                       key_of(partition_key, row_key));
}

template <template <class> class Reply>
Reply<std::vector<std::optional<entity>>> basic_table<Reply>::get_entities(
    const std::vector<entity_key>& keys, deadline due) const {
  return invoke<Reply>(*backend(), procedures::get_many, due, name(), keys);
}

template <template <class> class Reply>
Reply<entity> basic_table<Reply>::update_entity(entity_key key, editor edit, deadline due) const {
  detail::backend& store = *backend();
  return store.deliver<Reply>(
      update_until_unopposed(*this, &store, std::move(key), std::move(edit), store.start(due)));
}

template <template <class> class Reply>
Reply<page<entity>> basic_table<Reply>::read_page(const filter& where, const query_options& options,
                                                  deadline due) const {
  return with_projection(
      invoke<Reply>(*backend(), procedures::query, due, name(), query_request{where, options}),
      projection_of(name(), options.select));
}

template <template <class> class Reply>
Reply<std::uint64_t> basic_table<Reply>::count_entities(const filter& where, deadline due) const {
  return invoke<Reply>(*backend(), procedures::count, due, name(), where);
}

template <template <class> class Reply>
Reply<query_plan> basic_table<Reply>::explain(const filter& where, const query_options& options,
                                              deadline due) const {
  return invoke<Reply>(*backend(), procedures::explain, due, name(), query_request{where, options});
}

template <template <class> class Reply>
Reply<page<view_row>> basic_table<Reply>::view_page(std::string_view view, const view_query& asked,
                                                    deadline due) const {
  return invoke<Reply>(*backend(), procedures::view, due, name(), view, asked);
}

template <template <class> class Reply>
Reply<change_page> basic_table<Reply>::read_changes(const feed_query& asked, deadline due) const {
  return invoke<Reply>(*backend(), procedures::read_changes, due, name(), asked);
}

template class basic_table<result>;
template class basic_table<pending>;

}  // namespace tablecast
