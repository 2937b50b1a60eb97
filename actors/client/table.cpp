#include <tablecast/table.hpp>

#include "client/engine.hpp"
#include "client/page_builder.hpp"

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

}  // namespace

template <template <class> class Reply>
Reply<etag> basic_table<Reply>::write(write_kind kind, const entity& target, deadline due) const {
  return engine_->deliver<Reply>(engine_->write(name_, write_request::of(kind, target), due));
}

template <template <class> class Reply>
Reply<etag> basic_table<Reply>::commit(const transaction& group, deadline due) const {
  return engine_->deliver<Reply>(engine_->write(name_, write_request::of(group), due));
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
  return engine_->deliver<Reply>(engine_->read<entity>(name_, due, [&](const table_reader& rows) {
    return rows.get({std::string(partition_key), std::string(row_key)});
  }));
}

template <template <class> class Reply>
Reply<std::vector<std::optional<entity>>> basic_table<Reply>::get_entities(
    const std::vector<entity_key>& keys, deadline due) const {
  return engine_->deliver<Reply>(engine_->read<std::vector<std::optional<entity>>>(
      name_, due, [&](const table_reader& rows) { return rows.get_many(keys); }));
}

template <template <class> class Reply>
Reply<entity> basic_table<Reply>::update_entity(std::string_view partition_key,
                                                std::string_view row_key, editor edit,
                                                deadline due) const {
  return engine_->deliver<Reply>(
      update_until_unopposed(*this, {std::string(partition_key), std::string(row_key)},
                             std::move(edit), engine_->resolve(due)));
}

template <template <class> class Reply>
Reply<page<entity>> basic_table<Reply>::read_page(const filter& where, const query_options& options,
                                                  deadline due) const {
  return engine_->deliver<Reply>(
      engine_->read<page<entity>>(name_, due, [&](const table_reader& rows) {
        return build_page(rows, {where, options}, engine_->settings().page_work);
      }));
}

template <template <class> class Reply>
Reply<std::uint64_t> basic_table<Reply>::count_entities(const filter& where, deadline due) const {
  return engine_->deliver<Reply>(engine_->read<std::uint64_t>(
      name_, due, [&](const table_reader& rows) { return rows.count(where); }));
}

template <template <class> class Reply>
Reply<query_plan> basic_table<Reply>::explain(const filter& where, deadline due) const {
  return engine_->deliver<Reply>(engine_->read<query_plan>(
      name_, due, [&](const table_reader& rows) { return rows.explain(where); }));
}

template class basic_table<result>;
template class basic_table<pending>;

}  // namespace tablecast
