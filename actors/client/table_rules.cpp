#include <tablecast/table_rules.hpp>

#include "admin/indexes.hpp"
#include "client/engine.hpp"
#include "client/queries.hpp"
#include "index/index_reports.hpp"

namespace tablecast {
namespace {

index_options as_index(const view_options& view) {
  return {.on = view.group_by,
          .include = view.sum,
          .where = view.where,
          .per_tenant = view.per_tenant,
          .may_leave_reserved_pools = view.may_leave_reserved_pools};
}

/// The index is stored by now, so only a unique violation is a clean refusal.
void await_backfill(const node& store, const live_index& index) {
  const auto is_built = [&](auto limit) {
    if (index.wait_for({}, limit)) return true;
    result<void>(index.problem()).value();
    return false;
  };
  const error failure = detail::capture<void>([&] { store.wait_unless_closing(is_built); }).error();
  if (failure == errc::unique_violation) throw exception(failure);
  if (!failure) return;
  throw exception(
      errc::outcome_unknown,
      index.record().name + " is declared, but its backfill has not ended: " + failure.message());
}

void ensure(node& store, const std::string& table, const std::string& name,
            const index_options& definition, bool is_view) {
  add_index(store, table, describe_index(name, definition, is_view));
}

void create(node& store, const std::string& table, const std::string& name,
            const index_options& definition, bool is_view) {
  const auto added = add_index(store, table, describe_index(name, definition, is_view));
  if (!added) throw exception(errc::already_exists, "table " + table + " already has " + name);
  const auto built = detail::capture<void>([&] { await_backfill(store, *added); });
  if (built.error() == errc::unique_violation) {
    drop_index(store, store.map.table(table)->id, added->record().id);
  }
  built.value();
}

void drop(node& store, const std::string& table, const std::string& name) {
  const auto served = store.map.table(table);
  drop_index(store, served->id, served->index(name)->record().id);
}

void rebuild(node& store, const std::string& table, const std::string& name) {
  const auto served = store.map.table(table);
  await_backfill(store, *rebuild_index(store, served->id, served->index(name)->record().id));
}

}  // namespace

template <template <class> class Reply>
Reply<void> basic_table_rules<Reply>::ensure_index(std::string_view index,
                                                   const index_options& definition,
                                                   deadline due) const {
  return engine_->submit<Reply>(due, ensure, name_, std::string(index), definition, false);
}

template <template <class> class Reply>
Reply<void> basic_table_rules<Reply>::ensure_view(std::string_view view,
                                                  const view_options& definition,
                                                  deadline due) const {
  return engine_->submit<Reply>(due, ensure, name_, std::string(view), as_index(definition), true);
}

template <template <class> class Reply>
Reply<void> basic_table_rules<Reply>::create_index(std::string_view index,
                                                   const index_options& definition,
                                                   deadline due) const {
  return engine_->submit<Reply>(due, create, name_, std::string(index), definition, false);
}

template <template <class> class Reply>
Reply<void> basic_table_rules<Reply>::create_view(std::string_view view,
                                                  const view_options& definition,
                                                  deadline due) const {
  return engine_->submit<Reply>(due, create, name_, std::string(view), as_index(definition), true);
}

template <template <class> class Reply>
Reply<void> basic_table_rules<Reply>::drop_index(std::string_view index, deadline due) const {
  return engine_->submit<Reply>(due, drop, name_, std::string(index));
}

template <template <class> class Reply>
Reply<void> basic_table_rules<Reply>::rebuild_index(std::string_view index, deadline due) const {
  return engine_->submit<Reply>(due, rebuild, name_, std::string(index));
}

template <template <class> class Reply>
Reply<index_check> basic_table_rules<Reply>::verify_index(std::string_view index,
                                                          deadline due) const {
  return engine_->deliver<Reply>(engine_->administer<index_check>(
      due, [table = name_, index = std::string(index)](node& open) {
        const auto served = open.map.table(table);
        return tablecast::verify_index(open, *served, *served->index(index));
      }));
}

template <template <class> class Reply>
Reply<std::vector<index_info>> basic_table_rules<Reply>::list_indexes(deadline due) const {
  return engine_->deliver<Reply>(engine_->read<std::vector<index_info>>(
      name_, due,
      [](const table_reader& table) { return report_indexes(table.store(), table.record()); }));
}

template <template <class> class Reply>
Reply<void> basic_table_rules<Reply>::wait_for_index(std::string_view index, etag written,
                                                     deadline due) const {
  return engine_->deliver<Reply>(engine_->read<void>(name_, due, [&](const table_reader& table) {
    await_index(table, *table.record().index(index),
                written.is_any() ? std::nullopt : std::optional(written.timestamp()));
  }));
}

template <template <class> class Reply>
Reply<void> basic_table_rules<Reply>::enable_feed(std::chrono::milliseconds retention,
                                                  deadline due) const {
  return engine_->submit<Reply>(due, set_feed, name_, retention);
}

template <template <class> class Reply>
Reply<void> basic_table_rules<Reply>::disable_feed(deadline due) const {
  return engine_->submit<Reply>(due, set_feed, name_, std::nullopt);
}

template <template <class> class Reply>
Reply<void> basic_table_rules<Reply>::set_expiry(const expiry_rule& rule, deadline due) const {
  return engine_->submit<Reply>(due, tablecast::set_expiry, name_, rule);
}

template class basic_table_rules<result>;
template class basic_table_rules<pending>;

}  // namespace tablecast
