#include <tablecast/store.hpp>

#include "backup/backup_directory.hpp"
#include "backup/restore.hpp"
#include "catalog/pool_owner.hpp"
#include "failures.hpp"
#include "invoke.hpp"
#include "projection.hpp"
#include "rocks/rocksdb_fork.hpp"
#include "validation.hpp"

#include <fmt/format.h>

namespace tablecast {

using detail::invoke;
namespace procedures = detail::procedures;

namespace {

// A worker must never hold a handle: dropping the last one would make it close the store, and wait
// for itself. So workers return a table's name, and the caller's thread makes the handle.
template <class Named>
auto to_table(Named named, const std::shared_ptr<detail::backend>& backend) {
  return detail::transform<table>(std::move(named), [backend](std::string name) -> result<table> {
    return table(backend, std::move(name));
  });
}

/// Opening comes first, since it waits for no other change and needs no privilege.
template <class Store>
pending<table> open_or_create(Store tables, std::string name, table_options layout, deadline due) {
  co_await detail::own_deadline{due.resolve({})};
  while (true) {
    auto opening = detail::awaitable(tables.open_table(name, due));
    result<table> opened = co_await std::move(opening);
    if (opened.error() != errc::table_not_found) co_return opened;
    auto creating = detail::awaitable(tables.create_table(name, layout, due));
    result<table> created = co_await std::move(creating);
    if (created.error() != errc::table_exists) co_return created;
  }
}

}  // namespace

result<store> store::open(const std::filesystem::path& directory, const options& settings) {
  return capture_all<store>([&] {
    settings.validate().value();
    check_rocksdb_is_usable();
    return store(make_fork_safe<detail::engine>(directory, settings));
  });
}

result<store> store::open_in_memory(const options& settings) {
  return capture_all<store>([&] {
    settings.validate().value();
    require(!settings.read_only, "a store in memory starts empty, and so cannot be read-only");
    check_rocksdb_is_usable();
    return store(make_fork_safe<detail::engine>("", settings, environment{.is_in_memory = true}));
  });
}

result<backup_info> store::restore(const std::filesystem::path& backups,
                                   const std::filesystem::path& directory,
                                   const restore_options& settings) {
  return capture_all<backup_info>([&] { return restore_store(backups, directory, settings); });
}

result<std::vector<backup_info>> store::list_backups(const std::filesystem::path& backups) {
  return capture_all<std::vector<backup_info>>([&] { return backup_directory(backups).list(); });
}

result<std::vector<backup_info>> store::verify_backups(const std::filesystem::path& backups) {
  return capture_all<std::vector<backup_info>>([&] { return backup_directory(backups).verify(); });
}

result<store> store::connect(std::string_view address, const connect_options& settings) {
  return detail::capture<store>(
      [&] { return store(detail::remote_store::connect(address, settings)); });
}

result<void> store::relocate_pool(const std::filesystem::path& directory, std::string_view name,
                                  const std::filesystem::path& pool_directory) {
  return capture_all<void>([&] { tablecast::relocate_pool(directory, name, pool_directory); });
}

void store::close() const {
  if (!backend()->is_inherited()) backend()->close();
}

template <template <class> class Reply>
Reply<table> basic_store<Reply>::create_table(std::string_view name, const table_options& layout,
                                              deadline due) const {
  return to_table(invoke<Reply>(*backend_, procedures::create_table, due, name, layout), backend_);
}

template <template <class> class Reply>
Reply<table> basic_store<Reply>::ensure_table(std::string_view name, const table_options& layout,
                                              deadline due) const {
  return backend_->deliver<Reply>(
      open_or_create(*this, std::string(name), layout, backend_->start(due)));
}

template <template <class> class Reply>
Reply<table> basic_store<Reply>::open_table(std::string_view name, deadline due) const {
  return to_table(invoke<Reply>(*backend_, procedures::open_table, due, name), backend_);
}

template <template <class> class Reply>
Reply<std::vector<std::string>> basic_store<Reply>::list_tables(deadline due) const {
  return invoke<Reply>(*backend_, procedures::list_tables, due);
}

template <template <class> class Reply>
Reply<void> basic_store<Reply>::drop_table(std::string_view name, deadline due) const {
  return invoke<Reply>(*backend_, procedures::drop_table, due, name);
}

template <template <class> class Reply>
Reply<std::vector<etag>> basic_store<Reply>::send(const store_transaction& whole,
                                                  bool is_from_function,
                                                  const deadline& due) const {
  if (error refusal = check_not_projected(whole))
    return backend_->deliver<Reply>(result<std::vector<etag>>(std::move(refusal)));
  const auto kind = is_from_function ? request_id_kind::given_in_function : request_id_kind::given;
  if (whole.request_id() || !backend_->is_routed())
    return invoke<Reply>(*backend_, procedures::store_commit, due, whole, kind);

  // With an id, the router can send it again after a failover.
  store_transaction repeatable = whole;
  repeatable.request_id(fmt::format("{:016x}{:016x}", random_number(), random_number()));
  return invoke<Reply>(*backend_, procedures::store_commit, due, repeatable,
                       request_id_kind::automatic);
}

template <template <class> class Reply>
Reply<std::vector<std::optional<entity>>> basic_store<Reply>::get_many(
    const std::vector<table_key>& keys, deadline due) const {
  return invoke<Reply>(*backend_, procedures::store_get_many, due, keys);
}

template class basic_store<result>;
template class basic_store<pending>;

}  // namespace tablecast
