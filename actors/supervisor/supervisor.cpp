#include "supervisor/supervisor.hpp"

#include "supervisor/backup_driver.hpp"
#include "supervisor/balancer.hpp"
#include "supervisor/event_log.hpp"
#include "supervisor/node_definitions.hpp"
#include "supervisor/supervisor_upkeep.hpp"
#include "supervisor/table_definitions.hpp"

#include <chrono>
#include <utility>

namespace tablecast {
namespace {

class supervisor final : public actor, public supervisor_messages {
 public:
  supervisor(const node_context& context, const supervisor_parts& parts, std::uint64_t term)
      : context_(context), parts_(parts), term_(term) {}

  ~supervisor() override {
    boost::mp11::mp_for_each<boost::mp11::mp_transform<address, supervisor_interfaces>>(
        [this](const auto& nobody) { context_.nodes.attach(nobody); });
  }

  void attach(const std::shared_ptr<mailbox>& box) {
    messenger& nodes = context_.nodes;
    nodes.attach<supervisor_messages>({box, *this});
    nodes.attach<table_messages>({box, tables_});
    nodes.attach<index_messages>({box, indexes_});
    nodes.attach<feed_messages>({box, feeds_});
    nodes.attach<expiry_messages>({box, expiry_});
    nodes.attach<layout_messages>({box, layout_});
    nodes.attach<node_messages>({box, nodes_});
  }

  future<void> handle(take_office /*asked*/) override {
    co_await events_.load();
    runner_.resume();
    // A full disk, or a node that is down, must not keep the supervisor from its other work.
    result<void> mended = co_await catalog_.synchronize().outcome();
    if (mended)
      mended = co_await catalog_.commit([](catalog_edit& edit) { edit.erase_orphans(); }).outcome();
    // In a cluster that can wait for a node, and a failover must not. The upkeep does it too.
    if (mended && !context_.map.catalog()->has_shared_logs())
      mended = co_await upkeep_.mend_definitions().outcome();
    context_.log.note_outcome("mend the catalog", mended);

    if (context_.settings.read_only) co_return;
    context_.log.watch("balance the load", balancer_.run());
    context_.log.watch("do the upkeep", upkeep_.run());
    if (!context_.nodes.is_in_cluster()) co_return;
    context_.log.watch("repair etcd", repair_coordinator());
    context_.log.watch("look after the pools' copies", replicas_.run());
  }

  future<void> handle(record_event asked) override {
    events_.add(std::move(asked.happened));
    return ready_future();
  }

  future<list_events::reply> handle(list_events asked) override {
    return future<list_events::reply>(events_.after(asked.after));
  }

  future<get_balancing_advice::reply> handle(get_balancing_advice /*asked*/) override {
    return future<get_balancing_advice::reply>(balancer_.current_advice());
  }

  future<backup_info> handle(back_up asked) override {
    return backups_.back_up(std::move(asked.directory), asked.settings);
  }

  void on_stop() override {
    actor::on_stop();
    context_.log.watch("store the progress of an index", resign());
  }

 private:
  /// A node that starts would otherwise take a restored etcd's catalog for the latest.
  future<void> repair_coordinator() {
    while (true) {
      co_await pause_until_tick(std::chrono::milliseconds(500), stopping());
      if (!context_.nodes.membership()->is_coordinator_behind) continue;
      const result<void> repaired = co_await catalog_.synchronize().outcome();
      context_.log.note_outcome("repair etcd", repaired);
    }
  }

  /// What is not stored is applied again by the next supervisor.
  future<void> resign() {
    const bool may_store = context_.nodes.is_supervisor() && !context_.settings.read_only;
    const future<void> stored = may_store ? runner_.store_checkpoints(every_table) : ready_future();
    co_await runner_.resign();
    co_await stored;
  }

  const node_context context_;
  const supervisor_parts parts_;
  const std::uint64_t term_;

  index_runner runner_{context_, parts_.source, parts_.surveys, term_};
  catalog_writer catalog_{context_, parts_.agreed, parts_.records, runner_, term_, stopping()};
  event_log events_{context_, parts_.records, catalog_};
  table_definitions tables_{context_, catalog_};
  index_definitions indexes_{context_, catalog_, runner_, stopping()};
  feed_definitions feeds_{context_, parts_.source, catalog_, runner_, stopping()};
  expiry_definitions expiry_{context_, parts_.source, parts_.surveys, catalog_, term_, stopping()};
  layout_definitions layout_{context_, parts_.surveys, catalog_, stopping()};
  backup_driver backups_{context_, parts_.records, catalog_, runner_, stopping()};
  balancer balancer_{context_, parts_.surveys, stopping()};
  replica_driver replicas_{context_, catalog_, balancer_, stopping()};
  lost_ranges losses_{context_, catalog_, indexes_, parts_.logs, parts_.directory, stopping()};
  node_definitions nodes_{context_,  parts_.agreed, catalog_,  layout_,
                          replicas_, losses_,       stopping()};
  supervisor_upkeep upkeep_{context_, runner_, indexes_, feeds_, expiry_, layout_, stopping()};
};

}  // namespace

std::shared_ptr<mailbox> spawn_supervisor(const node_context& context,
                                          const supervisor_parts& parts, std::uint64_t term) {
  auto state = std::make_unique<supervisor>(context, parts, term);
  supervisor& spawned = *state;
  std::shared_ptr<mailbox> box = context.actors.spawn(std::move(state));
  spawned.attach(box);
  return box;
}

}  // namespace tablecast
