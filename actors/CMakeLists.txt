# Each folder includes only those that are listed before it.
tablecast_add_layer(actors
  SOURCES
    system/actor_system.cpp system/range_locks.cpp
    protocol/cluster_map.cpp protocol/consumers.cpp protocol/messenger.cpp protocol/node_context.cpp protocol/node_links.cpp
    partition/partition_actor.cpp partition/partition_writer.cpp partition/write_path.cpp
    reads/check.cpp reads/cluster_source.cpp reads/entity_counter.cpp reads/index_reports.cpp
    reads/log_merger.cpp reads/log_service.cpp reads/multi_get_service.cpp
    reads/pool_inspection.cpp reads/problems.cpp
    reads/remote_snapshots.cpp reads/replica_reports.cpp reads/replica_service.cpp
    reads/report_service.cpp reads/reports.cpp reads/snapshot_service.cpp
    reads/surveys.cpp
    index/index_actor.cpp index/index_follower.cpp index/reference_follower.cpp index/row_writer.cpp
    index/unique_keys.cpp
    transaction/attempt.cpp transaction/one_phase_commit.cpp
    transaction/participant.cpp transaction/resolver.cpp
    transaction/rival_search.cpp transaction/transaction_actor.cpp transaction/transaction_plan.cpp
    move/move_actor.cpp
    replica/log_follower.cpp replica/log_trimmer.cpp replica/replica_actor.cpp
    host/backup_steps.cpp host/catalog_follower.cpp host/compaction_queue.cpp host/handovers.cpp
    host/host.cpp host/host_upkeep.cpp host/leadership.cpp host/load_sampler.cpp
    host/log_gathering.cpp host/log_trimming.cpp
    host/partition_set.cpp host/placement.cpp host/pool_set.cpp host/range_changes.cpp
    host/range_commands.cpp host/reference_copies.cpp host/replica_runner.cpp
    host/table_reconciler.cpp
    supervisor/backup_driver.cpp supervisor/balancer.cpp supervisor/catalog_writer.cpp
    supervisor/event_log.cpp supervisor/expiry_definitions.cpp supervisor/feed_definitions.cpp
    supervisor/index_definitions.cpp supervisor/index_runner.cpp supervisor/layout_definitions.cpp
    supervisor/lost_ranges.cpp supervisor/move_planner.cpp supervisor/node_definitions.cpp
    supervisor/policy.cpp supervisor/replica_driver.cpp supervisor/replica_policy.cpp
    supervisor/split_policy.cpp
    supervisor/supervisor.cpp supervisor/supervisor_upkeep.cpp supervisor/table_definitions.cpp
    supervisor/table_edits.cpp
    membership/clock_check.cpp membership/heartbeats.cpp membership/membership.cpp
    membership/node_lease.cpp membership/node_notes.cpp
    node.cpp
  USES query network
  LIBRARIES tablecast::caf_core)

# CAF is slow to compile, which an edit of the others should not wait for.
set_property(SOURCE system/actor_system.cpp partition/partition_actor.cpp
  PROPERTY SKIP_UNITY_BUILD_INCLUSION ON)
