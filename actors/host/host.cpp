#include "host/host.hpp"

#include "host/backup_steps.hpp"
#include "host/catalog_follower.hpp"
#include "host/host_upkeep.hpp"
#include "host/leadership.hpp"
#include "host/log_trimming.hpp"
#include "host/placement.hpp"
#include "host/range_commands.hpp"
#include "host/reference_copies.hpp"

#include <chrono>
#include <utility>
#include <vector>

namespace tablecast {
namespace {

using namespace std::chrono_literals;

class host final : public actor {
 public:
  host(const node_context& context, const host_parts& parts) : context_(context), parts_(parts) {}

  void attach(const std::shared_ptr<mailbox>& box) {
    messenger& nodes = context_.nodes;
    nodes.attach<catalog_messages>({box, catalog_});
    nodes.attach<pool_messages>({box, pools_});
    nodes.attach<partition_messages>({box, partitions_});
    nodes.attach<range_messages>({box, commands_});
    nodes.attach<placement_messages>({box, placement_});
    nodes.attach<move_messages>({box, handovers_});
    nodes.attach<upkeep_messages>({box, upkeep_});
    nodes.attach<backup_messages>({box, backups_});
    nodes.attach<replica_file_messages>({box, pools_});
    nodes.attach<leadership_messages>({box, leadership_});
    nodes.attach<replica_messages>({box, replicas_});
    box->post([this] { timers_ = run_timers(); });
  }

  void on_stop() override {
    actor::on_stop();
    context_.log.watch("close the pools", close());
  }

 private:
  future<void> run_timers() {
    co_await catalog_.opened().cancelled_by(stopping());
    std::vector<future<void>> loops;
    loops.push_back(upkeep_.run());
    loops.push_back(handovers_.keep_resolving(stopping()));
    loops.push_back(keep_waking_followers());
    if (!context_.settings.read_only) loops.push_back(placement_.keep_reconciling(stopping()));
    if (context_.nodes.is_in_cluster()) {
      loops.push_back(keep_snapshots());
      loops.push_back(keep_reference_copies());
      loops.push_back(replicas_.keep_maintaining());
    }
    co_await when_all(loops);
  }

  /// A watch whose sender has given up would otherwise stay until the next write.
  future<void> keep_waking_followers() {
    while (true) {
      co_await pause_until_tick(watch_log_entries::traits.timeout / 3, stopping());
      for (const range_map::table_ptr& table : context_.map.tables()) {
        table->log->wake_followers();
        for (const auto& index : table->live_indexes) index->changes().notify_all();
      }
    }
  }

  future<void> keep_snapshots() {
    while (true) {
      co_await pause_for(snapshot_service::timeout / 5, stopping());
      parts_.source.renew_snapshots();
      parts_.snapshots.close_unused_since(steady_now() - snapshot_service::timeout);
    }
  }

  future<void> keep_reference_copies() {
    while (true) {
      const result<void> kept = co_await references_.reconcile().outcome();
      context_.log.note_outcome("keep the copies of reference tables", kept);
      co_await pause_for(200ms, stopping());
    }
  }

  future<void> close() {
    moves_.departures.close();
    co_await backups_.finish();
    co_await timers_.ready_by(time_point::max());
    co_await catalog_.finish();
    co_await moves_.departures.wait_until_unused();
    moves_.arrivals.close();
    co_await moves_.arrivals.wait_until_unused();
    co_await replicas_.finish();
    co_await leadership_.finish();

    parts_.source.cursors.close_all();
    parts_.snapshots.close_unused_since(time_point::max());
    co_await references_.close();
    for (const range_map::table_ptr& table : context_.map.tables()) {
      const region keys = region::of_table(table->id);
      co_await partitions_.replace(keys, std::vector<hosted_range>());
      if (catalog_.opened().is_ready()) co_await trim_unneeded(context_, table);
    }
    // A commit thread may still hold an actor's handle, which must not outlive the actor system.
    for (const pool_ptr& each : context_.map.pools())
      co_await each->apply().ready_by(time_point::max());
    const result<void> compacted = co_await compactions_.finish(context_.map.replicas()).outcome();
    context_.log.note_outcome("give space back", compacted);
    co_await pools_.close_all();
  }

  const node_context context_;
  const host_parts parts_;

  move_registry moves_;
  compaction_queue compactions_{context_.workers};
  pool_set pools_{context_, parts_.routes, parts_.files};
  partition_set partitions_{context_, parts_.routes, parts_.writes, parts_.files.resources};
  table_reconciler tables_{context_, parts_.routes, partitions_, moves_};
  handovers handovers_{context_, partitions_, moves_};
  leadership leadership_{context_, parts_.routes, partitions_, moves_, stopping()};
  replica_runner replicas_{
      context_, parts_.routes, pools_, {parts_.logs, parts_.log_etcd}, stopping()};
  catalog_follower catalog_{context_,
                            parts_.routes,
                            parts_.files,
                            parts_.agreed,
                            {pools_, leadership_, replicas_, tables_, handovers_},
                            stopping()};
  range_changes changes_{context_, partitions_, moves_, handovers_};
  range_commands commands_{context_, changes_};
  placement placement_{context_, changes_, moves_, parts_.surveys};
  host_upkeep upkeep_{context_, parts_.source, moves_, handovers_, compactions_, stopping()};
  backup_steps backups_{context_, parts_.files, moves_, handovers_, parts_.writes, stopping()};
  reference_copies references_{context_, parts_.source, parts_.files, parts_.cluster};
  future<void> timers_ = ready_future();
};

}  // namespace

std::shared_ptr<mailbox> spawn_host(const node_context& context, const host_parts& parts) {
  auto state = std::make_unique<host>(context, parts);
  host& spawned = *state;
  std::shared_ptr<mailbox> box = context.actors.spawn(std::move(state));
  spawned.attach(box);
  return box;
}

}  // namespace tablecast
