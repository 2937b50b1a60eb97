#pragma once

#include "host/handovers.hpp"
#include "host/leadership.hpp"
#include "host/replica_runner.hpp"
#include "host/table_reconciler.hpp"
#include "protocol/coordinator.hpp"

#include <cstdint>
#include <deque>
#include <map>
#include <set>
#include <stop_token>
#include <string>
#include <utility>
#include <vector>

namespace tablecast {

/// Keeps this node's copy of the catalog, and has its pools and tables follow each change. Each
/// table does so by itself, so that one whose disk hangs holds up no other.
class catalog_follower final : public catalog_messages {
 public:
  /// The other parts of the host that follow the catalog.
  struct followers {
    pool_set& pools;
    leadership& leaders;
    replica_runner& replicas;
    table_reconciler& tables;
    handovers& moves;
  };

  catalog_follower(const node_context& context, range_map& routes, const host_files& files,
                   coordinator& agreed, const followers& others, std::stop_token stopping)
      : context_(context),
        routes_(routes),
        files_(files),
        coordinator_(agreed),
        pools_(others.pools),
        leaders_(others.leaders),
        replicas_(others.replicas),
        tables_(others.tables),
        moves_(others.moves),
        stopping_(std::move(stopping)) {}

  future<void> handle(open_store asked) override;
  future<void> handle(store_catalog_update asked) override;
  future<datetime> handle(adopt_catalog asked) override;
  future<std::vector<catalog_update>> handle(get_catalog_updates asked) override;
  future<void> handle(suspend_table asked) override;

  /// Ends once `open_store` has succeeded.
  future<void> opened() const { return opened_.get_future(); }

  /// Ends once no table is being reconciled. Request the stop first.
  future<void> finish();

 private:
  /// A table, or with `no_table` the pools, that has yet to follow the catalog.
  struct backlog {
    std::string name;
    time_point outdated_at;
    bool has_changed_again = true;
    error failure{};
  };

  future<void> erase_dropped_tables();
  future<void> prepare_for_replication();
  void check_every_key_has_a_range() const;

  future<void> fetch(std::string source, std::uint64_t sequence);
  future<void> store(std::vector<catalog_update> updates);
  void follow(const catalog_ptr& next);
  void publish_backlog(routing_table& routes) const;
  void publish_tables_to_clients(const catalog_snapshot& catalog) const;
  void note_progress(const catalog_snapshot& catalog) const;
  future<void> reconcile(table_id id);
  future<void> wait_for(table_id table);

  const node_context context_;
  range_map& routes_;
  const host_files& files_;
  coordinator& coordinator_;
  pool_set& pools_;
  leadership& leaders_;
  replica_runner& replicas_;
  table_reconciler& tables_;
  handovers& moves_;
  const std::stop_token stopping_;

  range_locks loading_;
  range_locks storing_;
  std::deque<catalog_update> recent_;
  std::map<table_id, backlog> backlog_;
  std::set<std::string> suspended_;
  notifier reconciled_;
  promise<void> opened_;
};

}  // namespace tablecast
