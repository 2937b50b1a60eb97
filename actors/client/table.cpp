#include <tablecast/table.hpp>

#include "client/engine.hpp"
#include "client/queries.hpp"

namespace tablecast {
namespace {

/// A blocking call has ended by the time it returns, so one coroutine can serve both forms.
template <class T>
struct already_ended : std::suspend_never {
  result<T> outcome;
  result<T> await_resume() { return std::move(outcome); }
};

template <class T>
already_ended<T> awaitable(result<T> outcome) {
  return {{}, std::move(outcome)};
}

template <class T>
pending<T> awaitable(pending<T> started) {
  return started;
}

template <class Table>
pending<entity> update_until_unopposed(Table table, entity_key key,
                                       std::function<result<void>(entity&)> edit,
                                       detail::call::time_point due) {
  co_await detail::own_deadline{due};
  while (true) {
    auto reading = awaitable(table.get(key.partition_key, key.row_key, due));
    result<entity> current = co_await std::move(reading);
    if (!current) co_return current;

    const etag read_version = current->etag;
    if (const auto edited = edit(*current); !edited) co_return edited.error();
    if (current->partition_key != key.partition_key || current->row_key != key.row_key) {
      co_return error(errc::invalid_argument, "an update cannot change the entity's keys");
    }
    current->etag = read_version;
    std::erase_if(current->properties, [](const auto& each) { return each.second.is_null(); });

    auto writing = awaitable(table.replace(*current, due));
    const result<etag> written = co_await std::move(writing);
    if (written.error() == errc::etag_mismatch) continue;
    if (!written) co_return written.error();
    current->etag = *written;
    co_return current;
  }
}

template <template <class> class Reply>
auto read(detail::engine& store, std::string_view table, deadline due, auto use) {
  using answer = std::invoke_result_t<decltype(use), const table_reader&>;
  return store.deliver<Reply>(store.read<answer>(table, due, use));
}

}  // namespace

template <template <class> class Reply>
Reply<etag> basic_table<Reply>::write(write_kind kind, const entity& target, deadline due) const {
  return engine()->template deliver<Reply>(
      engine()->write(name(), write_request::of(kind, target), due));
}

template <template <class> class Reply>
Reply<etag> basic_table<Reply>::commit(const transaction& group, deadline due) const {
  return engine()->template deliver<Reply>(engine()->write(name(), write_request::of(group), due));
}

template <template <class> class Reply>
Reply<void> basic_table<Reply>::erase(const entity& target, deadline due) const {
  return detail::transform<void>(write(write_kind::erase, target, due),
                                 [](etag /*unused*/) { return result<void>(); });
}

template <template <class> class Reply>
Reply<void> basic_table<Reply>::erase(std::string_view partition_key, std::string_view row_key,
                                      etag expected, deadline due) const {
  entity target{std::string(partition_key), std::string(row_key)};
  target.etag = expected;
  return erase(target, due);
}

template <template <class> class Reply>
Reply<entity> basic_table<Reply>::get_entity(std::string_view partition_key,
                                             std::string_view row_key, deadline due) const {
  detail::engine& store = *engine();
  return store.deliver<Reply>(store.read<entity>(name(), due, [&](const table_reader& rows) {
    return rows.get({std::string(partition_key), std::string(row_key)});
  }));
}

template <template <class> class Reply>
Reply<std::vector<std::optional<entity>>> basic_table<Reply>::get_entities(
    const std::vector<entity_key>& keys, deadline due) const {
  return read<Reply>(*engine(), name(), due,
                     [&](const table_reader& rows) { return rows.get_many(keys); });
}

template <template <class> class Reply>
Reply<entity> basic_table<Reply>::update_entity(std::string_view partition_key,
                                                std::string_view row_key, editor edit,
                                                deadline due) const {
  return engine()->template deliver<Reply>(
      update_until_unopposed(*this, {std::string(partition_key), std::string(row_key)},
                             std::move(edit), engine()->resolve(due)));
}

template <template <class> class Reply>
Reply<page<entity>> basic_table<Reply>::read_page(const filter& where, const query_options& options,
                                                  deadline due) const {
  return read<Reply>(*engine(), name(), due,
                     [&](const table_reader& rows) { return answer_page(rows, {where, options}); });
}

template <template <class> class Reply>
Reply<std::uint64_t> basic_table<Reply>::count_entities(const filter& where, deadline due) const {
  return read<Reply>(*engine(), name(), due,
                     [&](const table_reader& rows) { return answer_count(rows, where); });
}

template <template <class> class Reply>
Reply<query_plan> basic_table<Reply>::explain(const filter& where, const query_options& options,
                                              deadline due) const {
  return read<Reply>(*engine(), name(), due, [&](const table_reader& rows) {
    return explain_query(rows, {where, options});
  });
}

template <template <class> class Reply>
Reply<page<view_row>> basic_table<Reply>::view_page(std::string_view view, const view_query& asked,
                                                    deadline due) const {
  return read<Reply>(*engine(), name(), due,
                     [&](const table_reader& rows) { return read_view(rows, view, asked); });
}

template <template <class> class Reply>
Reply<change_page> basic_table<Reply>::read_changes(const feed_query& asked, deadline due) const {
  return read<Reply>(*engine(), name(), due,
                     [&](const table_reader& rows) { return read_feed(rows, asked); });
}

template class basic_table<result>;
template class basic_table<pending>;

}  // namespace tablecast
