#include "host/pool_set.hpp"

#include "catalog/pool_owner.hpp"
#include "pool/pool_identity.hpp"
#include "rocks/file_handle.hpp"
#include "text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstddef>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace tablecast {

std::unique_ptr<pool> pool_set::open(pool_record record, open_mode mode) const {
  // The options of an embedded store can say where a pool is now.
  bool is_told = false;
  for (const pool_options& given : context_.settings.pools) {
    if (context_.nodes.is_in_cluster() || given.directory.empty() ||
        !is_same_name(given.name, record.settings.name))
      continue;
    record.settings.directory = given.directory;
    is_told = true;
  }

  const std::filesystem::path& store = files_.directory.path();
  const std::filesystem::path directory = pool_directory(store, record.settings);
  if (mode == open_mode::existing && !database::exists_in(directory)) {
    throw exception(errc::corruption,
                    fmt::format("the files of pool {0} are missing from {1}; if they have moved, "
                                "run 'tablecast --store {2} pool relocate {0} DIR'",
                                record.settings.name, directory.string(), store.string()));
  }
  // Before the pool is opened, since even that writes to it.
  const auto owner = check_owner(store, record.settings, is_told && mode == open_mode::existing);
  auto opened = std::make_unique<pool>(pool_label{record.id, record.settings.name, record.identity},
                                       directory, files_.resources, mode);
  if (owner) opened->data().write_file(owner_file, *owner);
  return opened;
}

void pool_set::prepare_directory(const pool_options& settings) const {
  const auto is_same = [&](const pool_options& own) {
    return own.name == settings.name && own.directory == settings.directory;
  };
  if (std::ranges::none_of(context_.settings.pools, is_same)) {
    files_.check_path(context_.nodes.name(), [&](const directory_guard& allowed) {
      allowed.check_pool(settings, files_.directory.path());
    });
  }

  files_.resources.resources.check_room_for_pool();
  const std::filesystem::path directory = pool_directory(files_.directory.path(), settings);
  create_directories_durably(directory);
  if (const auto occupant = first_file_in(directory)) {
    throw exception(errc::invalid_argument,
                    fmt::format("a new pool needs an empty directory, but {} holds {}",
                                directory.string(), excerpt(*occupant)));
  }
}

// The directory may since have gone to another store.
void pool_set::delete_files(const pool_record& record) const {
  const std::filesystem::path directory = pool_directory(files_.directory.path(), record.settings);
  const auto identity = detail::capture<std::optional<std::string>>([&] {
    return database(directory, files_.resources.resources, open_mode::existing)
        .get(column::system, identity_key);
  });
  if (identity && *identity && **identity != encode(record.identity)) return;
  database::destroy(directory, files_.resources.resources);
}

void pool_set::keep(std::unique_ptr<pool> opened) {
  const promise<void> release;
  pool* const kept = opened.get();
  open_.emplace(
      kept->id(),
      open_pool{std::move(opened), pool_ptr(kept, [release](pool* /*kept*/) { release.set({}); }),
                release.get_future()});
}

future<void> pool_set::close(pool_id id) {
  open_pool gone = std::move(open_.extract(id).mapped());
  routes_.update([&](routing_table& routes) { routes.pools.erase(id); });
  gone.shared.reset();
  co_await gone.released;

  co_await context_.workers.run([&] { gone.owned.reset(); });
}

future<void> pool_set::share_budgets() {
  files_.resources.resources.set_pool_count(open_.size());
  return context_.workers.run([this, pools = context_.map.pools()] {
    files_.records.follow_budgets();
    for (const pool_ptr& each : pools) each->follow_budgets();
  });
}

future<void> pool_set::handle(prepare_pool asked) {
  co_await context_.workers.run([&] { prepare_directory(asked.settings); });
}

// The catalog has the record only if its directory has been checked.
future<void> pool_set::handle(create_pool asked) {
  const range_locks::handle turn = co_await turns_.acquire();
  const pool_record record = stored_record(asked.pool);
  if (open_.contains(record.id)) co_return;
  std::unique_ptr<pool> created =
      co_await context_.workers.run([&] { return open(record, open_mode::create_if_missing); });
  keep(std::move(created));
}

pool_record pool_set::stored_record(pool_id id) const {
  const catalog_ptr catalog = context_.map.catalog();
  const auto found = catalog->pool_records().find(id);
  if (found == catalog->pool_records().end() || found->second->ready || !is_own(*found->second))
    throw exception(errc::in_use, "the pool is neither being added nor removed");
  return *found->second;
}

future<void> pool_set::handle(destroy_pool asked) {
  const range_locks::handle turn = co_await turns_.acquire();
  const pool_record record = stored_record(asked.pool);
  if (open_.contains(asked.pool)) co_await close(asked.pool);
  co_await context_.workers.run([&] { delete_files(record); });
  co_await share_budgets();
}

future<void> pool_set::reconcile() {
  const auto is_as_published = [&] {
    const auto routes = context_.map.current();
    std::size_t own = 0;
    for (const pool_record& each : routes->catalog->pools()) {
      if (is_own(each) && !routes->pools.contains(each.id)) return false;
      if (is_own(each)) ++own;
    }
    return own == routes->pools.size();
  };
  if (is_as_published()) co_return;

  const range_locks::handle turn = co_await turns_.acquire();
  const catalog_ptr catalog = context_.map.catalog();
  std::vector<pool_record> own = catalog->pools();
  std::erase_if(own, [&](const pool_record& each) { return !is_own(each); });
  files_.resources.resources.set_pool_count(own.size());
  for (const pool_record& record : own) {
    if (open_.contains(record.id)) continue;
    std::unique_ptr<pool> opened =
        co_await context_.workers.run([&] { return open(record, open_mode::existing); });
    keep(std::move(opened));
  }

  for (const pool_ptr& each : context_.map.pools()) {
    if (!catalog->pool_records().contains(each->id()) && !each->is_empty())
      throw exception(errc::corruption, "the cluster has lost the record of pool " + each->name());
  }
  routes_.update([&](routing_table& routes) {
    routes.pools.clear();
    for (const pool_record& record : own) routes.pools[record.id] = open_.at(record.id).shared;
  });
  co_await share_budgets();
}

future<void> pool_set::close_all() {
  const range_locks::handle turn = co_await turns_.acquire();
  while (!open_.empty()) co_await close(open_.begin()->first);
}

}  // namespace tablecast
