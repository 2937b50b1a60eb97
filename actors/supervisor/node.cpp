#include "supervisor/node.hpp"

#include "admin/upkeep.hpp"
#include "recovery.hpp"
#include "seat_record.hpp"
#include "support/failures.hpp"
#include "support/gate.hpp"

namespace tablecast {
namespace {

const std::string& checked_name(const catalog& records, const std::filesystem::path& path,
                                const seat& place) {
  if (place.others != nullptr || !records.note(seat_record::note)) return place.name;
  throw exception(errc::locked, "the store in " + path.string() +
                                    " is a node of a cluster, and opens only as that");
}

}  // namespace

node::node(const std::filesystem::path& path, options given, std::size_t threads,
           const surroundings& world, const seat& place)
    : settings(std::move(given)),
      in_actors(world.in_actors),
      peers(place.others),
      directory(path, settings.create_if_missing),
      context{database_resources(settings.memory_budget / 8 * 7, world.file_system),
              stamp_clock(world.wall_time), settings.durability, settings.memory_budget / 16},
      catalog(directory.path() / "catalog", context.resources, directory.mode()),
      pools(directory, catalog, context, settings.pools, checked_name(catalog, path, place)),
      lookups(catalog),
      events(catalog),
      supervisor(map, threads, in_actors),
      indexers(*this) {
  const std::vector<pool_ptr> all = pools.all();
  directory.mark_upgraded();
  recover_moves(all);
  if (peers != nullptr) return;
  const std::vector<table_record> tables = recover_tables(catalog, all);
  const std::map<table_id, index_progress> progress = stored_progress();

  auto ranges = load_ranges(all, tables);
  pools.store_options();
  directory.mark_created();
  for (const table_record& record : tables) {
    const auto table = load_table(record, progress);
    table->log->trim(all);
    for (hosted_range& range : ranges[record.id]) range.rules = table->rules();
    supervisor.replace(region::of_table(record.id), std::move(ranges[record.id]));
    map.put_table(table);
  }
  for (const auto& table : map.tables()) {
    for (const auto& index : table->live_indexes) indexers.start(index);
  }
}

node::~node() {
  begin_closing();
  indexers.stop_all();
  for (const auto& table : map.tables()) {
    if (peers != nullptr) break;
    // What is not stored is applied again after the next opening.
    std::ignore = detail::capture<void>([&] { store_progress(*this, table->id); });
  }
  // A commit thread may still hold an actor's handle, which must not outlive the actor system.
  std::ignore = detail::capture<void>([&] { supervisor.replace(region::everything(), {}); });
  for (const pool_ptr& each : pools.all()) each->drain();
}

std::map<table_id, index_progress> node::stored_progress() const {
  std::map<table_id, index_progress> progress;
  for (const index_progress& each : catalog.progress()) progress.emplace(each.index, each);
  return progress;
}

// No later write may be stamped at or before a position that a follower has already reached.
std::shared_ptr<served_table> node::load_table(const table_record& record,
                                               const std::map<table_id, index_progress>& progress) {
  if (record.feed) context.clock.skip_past(record.feed->horizon);
  for (const index_record& index : record.indexes) {
    if (!progress.contains(index.id)) {
      throw exception(errc::corruption, "the catalog lacks the progress of index " + index.name);
    }
    context.clock.skip_past(progress.at(index.id).applied);
  }
  auto table = std::make_shared<served_table>(record, context.clock);
  for (const index_record& index : record.indexes) {
    table->add_live_index(index, progress.at(index.id), settings.upkeep);
  }
  return table;
}

void node::log(log_record record) const {
  if (!settings.log) return;
  record.time = stamp_clock::system_time();
  if (peers != nullptr) record.fields.emplace_back("node", pools.node());
  std::ignore = log_thread.post(
      [this, record = std::move(record)] { ignoring_failure([&] { settings.log(record); }); });
}

void node::report(event happened) {
  log({happened.kind == event_kind::failure ? log_level::warning : log_level::info,
       std::string(to_string(happened.kind)),
       happened.action,
       {{"table", happened.table}, {"reason", happened.reason}}});
  if (is_supervising()) return events.add(std::move(happened));
  std::ignore = detail::capture<void>([&] { peers->report(happened); });
}

void node::begin_closing() {
  is_closing = true;
  reservations.close();
}

void node::check_not_closing() const {
  if (is_closing) throw exception(closed_error());
}

bool node::wait_unless_closing(const std::function<bool(deadline::clock::time_point)>& wait,
                               deadline::clock::time_point until) const {
  while (true) {
    const auto limit = std::min(until, deadline::clock::now() + std::chrono::milliseconds(50));
    if (wait(limit)) return true;
    check_not_closing();
    if (limit == until) return false;
  }
}

// Compaction flushes the write buffer, which is not worth doing for a little.
void node::reclaim(const pool_ptr& home, const region& erased, std::uint64_t bytes) {
  constexpr std::uint64_t worthwhile_bytes = 4 << 20;
  if (bytes < worthwhile_bytes) return;
  std::ignore = janitor.post([this, home, erased] { home->reclaim(erased, is_closing); });
}

}  // namespace tablecast
