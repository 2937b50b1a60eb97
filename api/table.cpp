#include <tablecast/table.hpp>

#include "invoke.hpp"
#include "projection.hpp"

namespace tablecast {

using detail::invoke;
namespace procedures = detail::procedures;

namespace {

template <class Table>
pending<entity> update_until_unopposed(Table table, entity_key key,
                                       std::function<result<void>(entity&)> edit,
                                       detail::call::time_point due) {
  co_await detail::own_deadline{due};
  while (true) {
    auto reading = detail::awaitable(table.get(key.partition_key, key.row_key, due));
    result<entity> current = co_await std::move(reading);
    if (!current) co_return current;

    const etag read_version = current->etag;
    if (const auto edited = edit(*current); !edited) co_return edited.error();
    if (current->partition_key != key.partition_key || current->row_key != key.row_key) {
      co_return error(errc::invalid_argument, "an update cannot change the entity's keys");
    }
    current->etag = read_version;
    std::erase_if(current->properties, [](const auto& each) { return each.second.is_null(); });

    auto writing = detail::awaitable(table.replace(*current, due));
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
  if (error refusal = check_not_projected(name(), kind, target))
    return backend()->template deliver<Reply>(result<etag>(std::move(refusal)));
  return invoke<Reply>(*backend(), procedures::write, due, name(), kind, target);
}

template <template <class> class Reply>
Reply<etag> basic_table<Reply>::commit(const transaction& group, deadline due) const {
  for (std::size_t i = 0; const auto& [kind, target] : group.operations()) {
    if (const error refusal = check_not_projected(name(), kind, target)) {
      return backend()->template deliver<Reply>(
          result<etag>(error(refusal.code(), refusal.message(), i)));
    }
    ++i;
  }
  return invoke<Reply>(*backend(), procedures::commit, due, name(), group);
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
  return invoke<Reply>(*backend(), procedures::get, due, name(),
                       entity_key{std::string(partition_key), std::string(row_key)},
                       detail::handlers::selection());
}

template <template <class> class Reply>
Reply<entity> basic_table<Reply>::get(std::string_view partition_key, std::string_view row_key,
                                      const std::vector<std::string>& select, deadline due) const {
  return detail::transform<entity>(
      invoke<Reply>(*backend(), procedures::get, due, name(),
                    entity_key{std::string(partition_key), std::string(row_key)},
                    detail::handlers::selection{select}),
      [part = projection_of(name(), select)](entity found) -> result<entity> {
        found.projection = part;
        return found;
      });
}

template <template <class> class Reply>
Reply<entity_view> basic_table<Reply>::get_view(std::string_view partition_key,
                                                std::string_view row_key, deadline due) const {
  return invoke<Reply>(*backend(), procedures::get_view, due, name(),
                       entity_key{std::string(partition_key), std::string(row_key)});
}

template <template <class> class Reply>
Reply<std::vector<std::optional<entity>>> basic_table<Reply>::get_entities(
    const std::vector<entity_key>& keys, deadline due) const {
  return invoke<Reply>(*backend(), procedures::get_many, due, name(), keys);
}

template <template <class> class Reply>
Reply<entity> basic_table<Reply>::update_entity(std::string_view partition_key,
                                                std::string_view row_key, editor edit,
                                                deadline due) const {
  detail::backend& store = *backend();
  return store.deliver<Reply>(
      update_until_unopposed(*this, {std::string(partition_key), std::string(row_key)},
                             std::move(edit), store.resolve(due)));
}

template <template <class> class Reply>
Reply<page<entity>> basic_table<Reply>::read_page(const filter& where, const query_options& options,
                                                  deadline due) const {
  return detail::transform<page<entity>>(
      invoke<Reply>(*backend(), procedures::query, due, name(), query_request{where, options}),
      [part = projection_of(name(), options.select)](page<entity> found) -> result<page<entity>> {
        mark_projected(found.entities, part);
        return found;
      });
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
