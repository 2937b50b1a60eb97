#pragma once

#include <tablecast/async_query.hpp>
#include <tablecast/deadline.hpp>
#include <tablecast/entity.hpp>
#include <tablecast/entity_view.hpp>
#include <tablecast/filter.hpp>
#include <tablecast/mapping.hpp>
#include <tablecast/pending.hpp>
#include <tablecast/query.hpp>
#include <tablecast/query_range.hpp>
#include <tablecast/result.hpp>
#include <tablecast/rewrite.hpp>
#include <tablecast/table_rules.hpp>
#include <tablecast/transaction.hpp>

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tablecast {

namespace detail {
/// The error of a call whose write was made, but whose entity does not fit the C++ type.
error misfit_after_write(const error& misfit);
}  // namespace detail

/// The calls on a table. `Reply` is `result` for `table`, whose calls block, and `pending` for
/// `async_table`. Those that declare indexes, views, the feed and expiry are in
/// `basic_table_rules`.
///
/// A handle is cheap to copy, and any thread may use it. It keeps the store open and stands for
/// the table's name, so it gives `errc::table_not_found` while no table has that name.
///
/// A write is as durable as `options::durability` asks when its result arrives. One thread's
/// writes to a partition take effect in the order of the calls, even with many in flight. When the
/// disk is behind, a write waits for room before it starts.
///
/// A read sees every write whose result has arrived, unless it is `eventual`, and none that a crash
/// could still undo.
///
/// An asynchronous call never blocks. Those that are waiting may take as much memory again as
/// `options::memory_budget`, and further ones end as `errc::busy`.
///
/// Wherever a call takes an entity it takes a mapped struct, and `T` may name one.
template <template <class> class Reply>
class basic_table : public basic_table_rules<Reply> {
 public:
  using basic_table_rules<Reply>::basic_table_rules;
  using basic_table_rules<Reply>::name;

  /// Stores a new entity and returns its ETag, or fails with `errc::already_exists`.
  Reply<etag> insert(const entity& target, deadline due = {}) const {
    return write(write_kind::insert, target, due);
  }

  /// Replaces all of an entity's properties, provided `target.etag` is still its ETag. Fails with
  /// `errc::not_found` or `errc::etag_mismatch`. An entity that was not read has `etag::any()`.
  Reply<etag> replace(const entity& target, deadline due = {}) const {
    return write(write_kind::replace, target, due);
  }

  /// Like `replace`, but keeps the stored properties that `target` lacks or has as null.
  Reply<etag> merge(const entity& target, deadline due = {}) const {
    return write(write_kind::merge, target, due);
  }

  /// These two have no condition, and ignore `target.etag`.
  Reply<etag> insert_or_replace(const entity& target, deadline due = {}) const {
    return write(write_kind::insert_or_replace, target, due);
  }
  Reply<etag> insert_or_merge(const entity& target, deadline due = {}) const {
    return write(write_kind::insert_or_merge, target, due);
  }

  /// Deletes an entity, on the same condition as `replace`.
  Reply<void> erase(const entity& target, deadline due = {}) const;
  Reply<void> erase(any_key partition_key, any_key row_key, etag expected = {},
                    deadline due = {}) const;

  /// Applies all of the transaction or none. Every entity that it writes gets the ETag returned.
  /// When one operation is at fault, `error::operation` gives its index. For several partitions,
  /// use `store::commit`.
  Reply<etag> commit(const transaction& group, deadline due = {}) const;

  /// The same, but `commit<entity>` returns each operation's entity as the transaction leaves it:
  /// empty where there is none. If one does not fit T, the outcome is `errc::outcome_unknown`.
  template <class T>
  Reply<std::vector<std::optional<T>>> commit(const transaction& group, deadline due = {}) const {
    return detail::transform<std::vector<std::optional<T>>>(
        commit_returning(group, due), [](std::vector<std::optional<entity>> left) {
          return after_write(all_as<std::optional<T>>(std::move(left)));
        });
  }

  /// Fails with `errc::not_found`.
  template <class T = entity>
  Reply<T> get(any_key partition_key, any_key row_key, deadline due = {}) const {
    return detail::transform<T>(get_entity(key_of(partition_key, row_key), due), as<T>);
  }

  /// The same with only these properties, which spares copying the others. None means all. See
  /// `entity::projection`.
  Reply<entity> get(any_key partition_key, any_key row_key, const std::vector<std::string>& select,
                    deadline due = {}) const;

  /// The fastest read. It lends the stored entity, and builds nothing. Fails as `get` does.
  Reply<entity_view> get_view(any_key partition_key, any_key row_key, deadline due = {}) const;

  /// An answer for each key, in their order, and empty where there is no entity. The entities of
  /// one partition come from one snapshot, and it never shows part of a transaction.
  template <class T = entity>
  Reply<std::vector<std::optional<T>>> get_many(const std::vector<entity_key>& keys,
                                                deadline due = {}) const {
    return detail::transform<std::vector<std::optional<T>>>(
        get_entities(keys, due), all_as<std::optional<T>, std::optional<entity>>);
  }

  /// Has the entity's partition make the changes, and returns the entity as written. Fails with
  /// `errc::not_found`, `condition_failed`, `overflow` or `type_mismatch`; see `patch`.
  template <class T = entity>
  Reply<T> update(any_key partition_key, any_key row_key, patch changes, deadline due = {}) const {
    return detail::transform<T>(
        patch_entity(key_of(partition_key, row_key), changes.for_kind<T>(), due),
        [](entity written) { return after_write(as<T>(std::move(written))); });
  }

  /// Reads an entity, lets `change(T&)` edit it, and replaces it. If another write came between,
  /// it starts again, until the deadline; so `change` may run more than once. No other error is
  /// retried, least of all `errc::outcome_unknown`. `change` may return a `result<void>`, whose
  /// error ends the update with nothing written. Returns the entity as written. Of a struct, only
  /// the members that `change` has altered are written.
  template <class T = entity, std::invocable<T&> Change>
  Reply<T> update(any_key partition_key, any_key row_key, Change change, deadline due = {}) const {
    return detail::transform<T>(
        update_entity(key_of(partition_key, row_key), editor_for<T>(std::move(change)), due),
        as<T>);
  }

  /// One page of the entities that match, in key order or as `options` ask. A struct gets
  /// all its members, whatever `select` names.
  template <class T = entity>
  Reply<page<T>> query_page(const filter& where = {},
                            const query_options& options = query_options(),
                            deadline due = {}) const {
    return detail::transform<page<T>>(
        read_page(of_kind<T>() && where, options_for<T>(options), due), page_as<T>);
  }

  /// How many entities match. It reads them all, so its default deadline is `never()`.
  template <class T = entity>
  Reply<std::uint64_t> count(const filter& where = {}, deadline due = deadline::never()) const {
    return count_entities(of_kind<T>() && where, due);
  }

  /// How a query would read the table. It reads no more than the query's first page would.
  Reply<query_plan> explain(const filter& where, const query_options& options = query_options(),
                            deadline due = {}) const;

  /// `query_range` for a `table`, and `async_query` for an `async_table`.
  template <class T>
  using loop =
      std::conditional_t<std::same_as<Reply<T>, result<T>>, query_range<T>, async_query<T>>;

  /// All the entities that match, in the order of `query_page`. The loop reads each partition at
  /// one moment. If it stands still for longer than `options::snapshot_timeout`, its next page
  /// fails with `errc::snapshot_expired`. A deadline that is given bounds the whole loop; the
  /// default one bounds each page.
  template <class T = entity>
  loop<T> query(const filter& where = {}, const query_options& options = query_options(),
                deadline due = {}) const {
    return {{backend(), name()},
            [where = of_kind<T>() && where, asked = options_for<T>(options), due = due.started()](
                const detail::loop_cursor& cursor, const std::string& continuation) mutable {
              asked.continuation = continuation;
              return detail::transform<page<T>>(cursor.next_page<Reply>(where, asked, due),
                                                page_as<T>);
            },
            options.continuation};
  }

  /// All of a view's groups, in order, and of one moment unless it is eventual. The snapshot and
  /// the deadline are as for `query`.
  loop<view_row> view(std::string view_name, view_query asked = view_query(),
                      deadline due = {}) const {
    std::string start = asked.continuation;
    return {{backend(), name()},
            [view_name = std::move(view_name), asked = std::move(asked), due = due.started()](
                const detail::loop_cursor& cursor, const std::string& continuation) mutable {
              asked.continuation = continuation;
              return cursor.next_page<Reply>(view_name, asked, due);
            },
            std::move(start)};
  }

  /// One page of a view's groups, in order. Unless it is eventual, all are of one moment.
  Reply<page<view_row>> view_page(std::string_view view, const view_query& asked = view_query(),
                                  deadline due = {}) const;

  /// The next changes from the table's feed, which must be enabled. Fails with
  /// `errc::changes_expired` if some that followed the token are no longer kept.
  Reply<change_page> read_changes(const feed_query& asked = feed_query(), deadline due = {}) const;

  // Each of the rest changes all the entities that match, in transactions of up to 100 and so not
  // atomically, and returns how many. One that is written meanwhile is changed only if it still
  // matches. A failure after the first change is `errc::outcome_unknown`. The deadline is as for
  // `query`. A filter that names a struct's members takes only entities of that struct's kind, or
  // of none if it has none.

  template <class T = entity>
  Reply<std::uint64_t> erase_all(const filter& where, deadline due = {}) const {
    return change_matches(of_kind<T>() && where, {}, rewrite_options{.rate = 0}, due);
  }
  Reply<std::uint64_t> erase_partition(any_key partition_key, deadline due = {}) const {
    return erase_all(prop("PartitionKey") == std::move(partition_key).text(), due);
  }

  /// Changes each as `update` would, so no concurrent write is lost. A call that goes on from a
  /// continuation may meet the entities of one batch again. Unless the change can be made twice,
  /// have the filter leave out those that have it.
  template <class T = entity, std::invocable<T&> Change>
  Reply<std::uint64_t> rewrite(const filter& where, Change change,
                               const rewrite_options& settings = rewrite_options(),
                               deadline due = {}) const {
    return change_matches(of_kind<T>() && where, editor_for<T>(std::move(change)), settings, due);
  }

  /// The patch's condition narrows the filter.
  Reply<std::uint64_t> rewrite(const filter& where, const patch& changes,
                               const rewrite_options& settings = rewrite_options(),
                               deadline due = {}) const;

 protected:
  using basic_table_rules<Reply>::backend;

 private:
  using editor = std::function<result<void>(entity&)>;

  static entity_key key_of(any_key& partition_key, any_key& row_key) {
    return {std::move(partition_key).text(), std::move(row_key).text()};
  }

  /// A member that was not read would pass for one that has its default.
  template <class T>
  static query_options options_for(query_options asked) {
    if constexpr (mapped_struct<T>) {
      if (!asked.select.empty()) asked.select = detail::properties_of<T>();
    }
    return asked;
  }

  template <class T>
  static result<page<T>> page_as(page<entity> found) {
    auto entities = all_as<T>(std::move(found.entities));
    if (!entities) return entities.error();
    return page<T>{std::move(*entities), std::move(found.continuation)};
  }

  Reply<etag> write(write_kind kind, const entity& target, deadline due) const;
  Reply<std::vector<std::optional<entity>>> commit_returning(const transaction& group,
                                                             deadline due) const;
  Reply<entity> patch_entity(const entity_key& key, const patch& changes, deadline due) const;
  Reply<entity> get_entity(const entity_key& key, deadline due) const;
  Reply<std::vector<std::optional<entity>>> get_entities(const std::vector<entity_key>& keys,
                                                         deadline due) const;
  Reply<entity> update_entity(entity_key key, editor edit, deadline due) const;
  Reply<page<entity>> read_page(const filter& where, const query_options& options,
                                deadline due) const;
  Reply<std::uint64_t> count_entities(const filter& where, deadline due) const;

  /// With no editor, it erases them.
  Reply<std::uint64_t> change_matches(const filter& where, editor edit,
                                      const rewrite_options& settings, deadline due) const;

  template <class T>
  static result<T> after_write(result<T> converted) {
    if (!converted) return detail::misfit_after_write(converted.error());
    return converted;
  }

  template <class T>
  static editor editor_for(auto change) {
    return [change = std::move(change)](entity& stored) mutable {
      return detail::capture<void>([&] { return apply<T>(change, stored); });
    };
  }

  template <class T>
  static result<T> as(entity stored) {
    if constexpr (std::same_as<T, entity>) {
      return stored;
    } else {
      return from_entity<T>(stored);
    }
  }

  /// T and Stored are both optionals, or neither is.
  template <class T, class Stored>
  static result<std::vector<T>> all_as(std::vector<Stored> stored) {
    if constexpr (std::same_as<T, Stored>) {
      return stored;
    } else {
      return detail::capture<std::vector<T>>([&] {
        std::vector<T> converted(stored.size());
        for (std::size_t i = 0; i < stored.size(); ++i) {
          if (const std::optional<entity> found = std::move(stored[i])) {
            converted[i] = *from_entity<typename detail::without_optional<T>::type>(*found);
          }
        }
        return converted;
      });
    }
  }

  template <class T>
  static result<void> apply(auto& change, entity& stored) {
    if constexpr (std::same_as<T, entity>) {
      return detail::capture<void>([&] { return change(stored); });
    } else {
      T object = from_entity<T>(stored).value();
      const entity before = object;
      auto outcome = detail::capture<void>([&] { return change(object); });
      detail::apply_changes(before, object, stored);
      return outcome;
    }
  }
};

extern template class basic_table<result>;
extern template class basic_table<pending>;

using async_table = basic_table<pending>;

/// A table whose calls block. See `basic_table`.
class table : public basic_table<result> {
 public:
  using basic_table::basic_table;

  async_table async() const { return {backend(), name()}; }
};

}  // namespace tablecast
