tablecast_add_layer(actors
  SOURCES
    admin/backup.cpp admin/backup_steps.cpp admin/births.cpp admin/check.cpp
    admin/expiry_rules.cpp admin/indexes.cpp admin/move.cpp admin/pools_by_hand.cpp
    admin/problems.cpp admin/ranges.cpp admin/ranges_by_hand.cpp admin/reports.cpp admin/settle.cpp
    admin/table_edit.cpp admin/table_figures.cpp admin/tables.cpp admin/upkeep.cpp
    balancer/balancer.cpp balancer/move_planner.cpp balancer/policy.cpp balancer/split_policy.cpp
    balancer/surveyor.cpp
    client/admin.cpp client/call.cpp client/callback_thread.cpp
    client/continuation.cpp client/engine.cpp client/erase_all.cpp
    client/feed_reader.cpp client/handlers.cpp client/index_choice.cpp
    client/index_page.cpp client/index_snapshot.cpp client/loop_cursor.cpp client/loops.cpp
    client/page_builder.cpp client/queries.cpp client/store.cpp client/table.cpp
    client/table_reader.cpp client/table_rules.cpp client/table_snapshot.cpp
    client/unapplied_log.cpp client/view_reader.cpp
    index/index_actors.cpp index/index_follower.cpp index/index_reports.cpp index/live_index.cpp
    index/stored_rows.cpp index/table_log.cpp index/verify.cpp
    network/basp.cpp network/cluster_map.cpp network/destination.cpp network/endpoint.cpp
    network/link.cpp network/node_links.cpp network/remote_store.cpp network/router.cpp
    network/server.cpp network/session.cpp network/socket_link.cpp network/store_actor.cpp
    network/tls.cpp network/transport.cpp
    network/connection_budget.cpp network/directory_guard.cpp network/local_user.cpp
    network/server_log.cpp
    partition/admission.cpp partition/partition_actor.cpp partition/partition_writer.cpp
    supervisor/cursor_registry.cpp supervisor/event_log.cpp supervisor/load_meter.cpp
    supervisor/lookup_maps.cpp
    supervisor/node.cpp supervisor/pool_set.cpp supervisor/range_map.cpp supervisor/range_scan.cpp
    supervisor/reservations.cpp supervisor/served_table.cpp supervisor/space_reclaimer.cpp supervisor/supervisor.cpp
    support/call_meter.cpp support/worker_pool.cpp
    admin/node_metrics.cpp
  USES storage
  LIBRARIES OpenSSL::SSL tablecast::caf_core)

# Each of these takes as long to compile as a batch of the others, which an edit should not wait for.
set_property(SOURCE network/session.cpp network/store_actor.cpp network/transport.cpp
  PROPERTY SKIP_UNITY_BUILD_INCLUSION ON)
