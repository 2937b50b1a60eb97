#include "node.hpp"

#include "host/host.hpp"
#include "membership/local_coordinator.hpp"
#include "membership/membership.hpp"
#include "reads/replica_service.hpp"
#include "reads/report_service.hpp"
#include "transaction/transaction_actor.hpp"

#include <algorithm>
#include <thread>
#include <utility>

namespace tablecast {
namespace {

options with_threads(options settings) {
  if (settings.threads == 0) settings.threads = std::max(std::thread::hardware_concurrency(), 1U);
  return settings;
}

/// The monotonic clock makes each step of the user's too, so none is doubted.
stamp_clock::source clock_of(const options& settings, const environment& world) {
  if (!settings.clock) return world.read_clocks;
  return [read = settings.clock] {
    const datetime now = read();
    return clock_reading{now, now.time_since_epoch()};
  };
}

}  // namespace

/// In the order in which they open.
struct node::parts {
  parts(const std::filesystem::path& path, const options& given, const environment& world,
        const std::optional<cluster_place>& place)
      : settings(with_threads(given)),
        on_work(world.on_work),
        identity(place ? place->identity : node_identity{.is_founder = true}),
        workers(world.make_workers()),
        directory(world.is_in_memory ? store_directory() : store_directory(path, settings)),
        resources{
            database_resources(settings.memory_budget / 8 * 7,
                               {world.file_system, settings.read_only,
                                [this](std::string message) {
                                  log.write({log_level::warning, "rocksdb", std::move(message)});
                                },
                                world.is_in_memory}),
            stamp_clock(clock_of(settings, world)), settings.durability,
            settings.memory_budget / 16},
        files{directory, records, resources,
              place ? std::optional(place->allowed_directories) : std::nullopt},
        agreed(place ? place->agreed : std::make_shared<local_coordinator>(records)),
        shared_logs(place ? place->logs : nullptr),
        nodes(identity.name, identity.cluster, map, place ? place->map : no_cluster,
              place ? place->make_link : nullptr, closing),
        actors(world.drive_actors ? 0 : settings.threads),
        driver(world.drive_actors ? world.drive_actors(actors) : nullptr) {
    nodes.attach(address<snapshot_messages>(snapshots));
    nodes.attach(address<multi_get_messages>(source.multi_gets()));
    nodes.attach(address<log_messages>(logs));
    nodes.attach(address<report_messages>(reports));
    nodes.attach(address<replica_read_messages>(replicas));
  }

  ~parts() {
    begin_closing();
    for (const std::shared_ptr<mailbox>& each : {membership, transactions, host}) {
      if (each) each->stop().get();
    }
    // Their last jobs may still refer to the other parts.
    workers->stop();
  }

  void begin_closing() {
    stop_source.request_stop();
    nodes.close();
    *resources.resources.is_closing() = true;
  }

  const options settings;
  const fault_hook on_work;
  const node_identity identity;
  std::stop_source stop_source;
  const std::stop_token closing = stop_source.get_token();
  const std::unique_ptr<executor> workers;
  logger log{settings.log, identity.name, *workers};

  /// The log's last records are written after a failure to open, too.
  const std::unique_ptr<executor, void (*)(executor*)> stopper{
      workers.get(), [](executor* each) { each->stop(); }};

  store_directory directory;
  pool_context resources;
  catalog records{directory.path() / "catalog", resources.resources, directory.mode()};
  const host_files files;
  const std::shared_ptr<coordinator> agreed;

  const std::shared_ptr<log_store> shared_logs;
  range_map map;
  cluster_map no_cluster;
  messenger nodes;
  actor_system actors;
  const std::shared_ptr<void> driver;
  const node_context context{settings, on_work, resources.clock, log, *workers, actors, map, nodes};

  snapshot_service snapshots{context, closing};
  log_service logs{context, closing};
  report_service reports{context, records, closing};
  replica_service replicas{context, closing};
  cluster_source source{context, logs, resources.locks, closing};
  cluster_surveys surveys{context};
  write_path writes{context};

  std::shared_ptr<mailbox> host;
  std::shared_ptr<mailbox> transactions;
  std::shared_ptr<mailbox> membership;
};

node::node(const std::filesystem::path& directory, const options& settings,
           const environment& world, const std::optional<cluster_place>& place)
    : parts_(std::make_unique<parts>(directory, settings, world, place)) {
  parts& all = *parts_;
  if (!place && all.records.note(node_identity::note)) {
    throw exception(errc::locked, "the store in " + directory.string() +
                                      " is a node of a cluster, and opens only as that");
  }

  all.host = spawn_host(
      all.context, {all.map, all.writes, all.files, *all.agreed, all.source, all.snapshots,
                    all.surveys, all.shared_logs.get(),
                    place ? place->log_etcd : std::vector<std::string>(), all.identity.cluster});
  all.nodes.ask_here<open_store>().get();
  all.transactions = spawn_transaction_actor(all.context, all.writes, all.source, all.resources);
  all.membership = spawn_membership(all.context,
                                    {*all.agreed, all.records, all.source, all.surveys,
                                     all.directory.path(), all.shared_logs.get()},
                                    all.records, all.identity.is_founder);
  if (!place) {
    join("");
    // Only now that the pools are known to fit together, so that a wrong directory is not
    // remembered.
    all.nodes.ask_here<configure_pools>(settings.pools).get();
    all.directory.mark_created();
    all.log.note_outcome("finish a transaction", all.nodes.ask_here<resolve_transactions>().wait());
  }
  all.log.write(
      {log_level::info, "opened", "opened the store", {{"directory", all.directory.path()}}});
}

node::~node() { parts_->log.write({log_level::info, "closing", "closing the store"}); }

void node::join(const std::string& address) const {
  parts_->nodes.ask_here<join_cluster>(address).get();
}

void node::prepare_to_leave() const {
  parts_->log.note_outcome("prepare to leave",
                           parts_->nodes.ask_here<tablecast::prepare_to_leave>().wait());
}

void node::begin_closing() const { parts_->begin_closing(); }

const std::stop_token& node::closing() const { return parts_->closing; }
const node_context& node::context() const { return parts_->context; }
data_source& node::source() const { return parts_->source; }
cluster_surveys& node::surveys() const { return parts_->surveys; }
write_path& node::writes() const { return parts_->writes; }
catalog& node::records() const { return parts_->records; }
const std::filesystem::path& node::directory() const { return parts_->directory.path(); }

}  // namespace tablecast
