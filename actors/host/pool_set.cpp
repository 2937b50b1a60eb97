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

pool_record pool_set::localized(pool_record record) const {
  if (record.settings.node != context_.nodes.name())
    record.settings.directory = replica_directory(record.id);
  return record;
}

std::unique_ptr<replica> pool_set::open(pool_record record, open_mode mode,
                                        const std::optional<replica_state>& first) const {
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
  if (mode == open_mode::create_if_missing && has_files()) create_directories_durably(directory);

  // Before the pool is opened, since even that writes to it.
  const auto owner =
      has_files() ? check_owner(store, record.settings, is_told && mode == open_mode::existing)
                  : std::nullopt;
  auto opened =
      std::make_unique<replica>(pool_label{record.id, record.settings.name, record.identity},
                                directory, files_.resources, mode, first);
  if (owner) opened->data().write_file(owner_file, *owner);
  return opened;
}

void pool_set::prepare_directory(const pool_options& settings) const {
  if (!has_files()) return;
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

result<std::optional<std::string>> pool_set::stored_identity(const pool_record& record) const {
  const std::filesystem::path directory = pool_directory(files_.directory.path(), record.settings);
  return detail::capture<std::optional<std::string>>([&] {
    return database(directory, files_.resources.resources, open_mode::existing)
        .get(column::system, identity_key);
  });
}

// The directory may since have gone to another store.
void pool_set::delete_files(const pool_record& record) const {
  if (!has_files()) return;
  const auto identity = stored_identity(record);
  if (identity && *identity && **identity != encode(record.identity)) return;
  database::destroy(pool_directory(files_.directory.path(), record.settings),
                    files_.resources.resources);
}

future<replica_ptr> pool_set::keep_open(pool_record record, open_mode mode,
                                        std::optional<replica_state> first) {
  if (const auto known = open_.find(record.id); known != open_.end())
    co_return known->second.shared;
  std::unique_ptr<replica> opened =
      co_await context_.workers.run([&] { return open(localized(record), mode, first); });
  const promise<void> closed;
  const replica_ptr shared = closed_on_worker(std::move(opened), context_.workers, closed);
  open_.emplace(record.id, open_replica_files{shared, closed.get_future()});
  co_return shared;
}

future<void> pool_set::close(pool_id id) {
  if (!open_.contains(id)) return ready_future();
  const open_replica_files gone = std::move(open_.extract(id).mapped());
  routes_.update([&](routing_table& routes) {
    routes.pools.erase(id);
    routes.replicas.erase(id);
  });
  return gone.closed;
}

future<void> pool_set::share_budgets() {
  files_.resources.resources.set_pool_count(open_.size());
  return context_.workers.run([this, replicas = context_.map.replicas()] {
    files_.records.follow_budgets();
    for (const replica_ptr& each : replicas) each->follow_budgets();
  });
}

future<void> pool_set::handle(prepare_pool asked) {
  co_await context_.workers.run([&] { prepare_directory(asked.settings); });
}

// The catalog has the record only if its directory has been checked.
future<void> pool_set::handle(create_pool asked) {
  const range_locks::handle turn = co_await take_turn(asked.pool);
  co_await keep_open(stored_record(asked.pool), open_mode::create_if_missing);
}

future<replica_ptr> pool_set::handle(open_replica asked) {
  const range_locks::handle turn = co_await take_turn(asked.pool.id);
  const replica_state empty{.uncopied = replica_cursor()};
  replica_ptr opened = co_await keep_open(asked.pool, open_mode::create_if_missing, empty);
  routes_.update([&](routing_table& routes) { routes.replicas[opened->id()] = opened; });
  co_await share_budgets();
  co_return opened;
}

pool_record pool_set::stored_record(pool_id id) const {
  const catalog_ptr catalog = context_.map.catalog();
  const auto found = catalog->pool_records().find(id);
  if (found == catalog->pool_records().end() || found->second->ready ||
      found->second->settings.node != context_.nodes.name())
    throw exception(errc::in_use, "the pool is neither being added nor removed");
  return *found->second;
}

future<void> pool_set::handle(destroy_pool asked) { return discard(stored_record(asked.pool)); }

future<void> pool_set::discard(pool_record record) {
  const range_locks::handle turn = co_await take_turn(record.id);
  const auto is_wanted = [&] {
    return context_.map.catalog()->replicas_on(context_.nodes.name(), record.id);
  };

  // A query's loop can keep it open for minutes, in which the node may be given it again.
  const std::weak_ptr<replica> closing =
      open_.contains(record.id) ? open_.at(record.id).shared : nullptr;
  const future<void> closed = close(record.id);
  while (!closed.is_ready()) {
    if (const replica_ptr kept = is_wanted() ? closing.lock() : nullptr) {
      open_.emplace(record.id, open_replica_files{kept, closed});
      co_return;
    }
    co_await closed.ready_by(steady_now() + std::chrono::milliseconds(200));
  }

  // A node that was given up for lost has the only copy, as has one whose pool etcd has forgotten.
  const catalog_ptr catalog = context_.map.catalog();
  const replica_set set = catalog->replicas(record);
  if (set.is_lost() || record.id > catalog->last_id() || is_wanted()) co_return;
  co_await context_.workers.run([&] { delete_files(localized(record)); });
  co_await share_budgets();
}

future<void> pool_set::discard_leftovers() {
  const catalog_ptr catalog = context_.map.catalog();
  const std::string& own = context_.nodes.name();
  co_await context_.workers.run([&] {
    std::set<std::filesystem::path> kept;
    for (const pool_record& each : catalog->pools()) {
      const replica_set set = catalog->replicas(each);
      if (set.contains(own) || set.is_lost()) {
        kept.insert(pool_directory(files_.directory.path(), localized(each).settings));
      } else if (each.settings.node == own) {
        // Another store may have such a directory open by now, and then it cannot be read.
        if (each.settings.directory.empty() || stored_identity(each)) delete_files(each);
      }
    }

    const std::filesystem::path folder = files_.directory.path() / replicas_folder;
    if (!exists(folder)) return;
    const std::set<std::filesystem::path> found(std::filesystem::directory_iterator(folder), {});
    for (const std::filesystem::path& each : found) {
      if (!kept.contains(each)) database::destroy(each, files_.resources.resources);
    }
  });
}

future<void> pool_set::publish_unreplicated(pool_record record) {
  const range_locks::handle turn = co_await take_turn(record.id);
  if (context_.map.current()->replicas.contains(record.id)) co_return;
  const replica_ptr opened = co_await keep_open(record, open_mode::existing);

  // Its actor sees to one that has yet to leave its shared log.
  const replica_state state = opened->state();
  const std::uint64_t epoch = context_.map.catalog()->replicas(record).epoch;
  pool_ptr led;
  if (!state.log && state.is_complete()) {
    led = co_await context_.workers.run(
        [&] { return closed_on_worker(std::make_unique<pool>(opened, epoch), context_.workers); });
  }
  if (!context_.map.catalog()->replicas_on(context_.nodes.name(), record.id)) co_return;
  routes_.update([&](routing_table& routes) {
    routes.replicas[record.id] = opened;
    if (led) routes.pools[record.id] = led;
  });
}

future<void> pool_set::reconcile() {
  const catalog_ptr catalog = context_.map.catalog();
  for (const pool_ptr& each : context_.map.pools()) {
    if (!catalog->pool_records().contains(each->id()))
      throw exception(errc::corruption, "the cluster has lost the record of pool " + each->name());
  }

  std::vector<pool_record> unopened = catalog->pools();
  std::erase_if(unopened, [&](const pool_record& each) {
    const replica_set set = catalog->replicas(each);
    return set.log || !set.is_led_by(context_.nodes.name()) ||
           context_.map.current()->replicas.contains(each.id);
  });
  if (unopened.empty()) co_return;

  files_.resources.resources.set_pool_count(context_.map.replicas().size() + unopened.size());
  for (const pool_record& record : unopened) co_await publish_unreplicated(record);
  co_await share_budgets();
}

future<void> pool_set::close_all() {
  const range_locks::handle turn = co_await turns_.acquire();
  while (!open_.empty()) co_await close(open_.begin()->first);
}

}  // namespace tablecast
