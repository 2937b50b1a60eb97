#include "workloads.hpp"

namespace tablecast::bench {

// Each is defined by a file in workloads/.
std::vector<contender> insert_1();
std::vector<contender> insert_64();
std::vector<contender> batch_100();
std::vector<contender> hot_partition();
std::vector<contender> counter_blind();
std::vector<contender> counter_increment();
std::vector<contender> counter_update();
std::vector<contender> get_uniform();
std::vector<contender> get_zipf();
std::vector<contender> get_whole();
std::vector<contender> get_view();
std::vector<contender> get_cold();
std::vector<contender> scan_filter();
std::vector<contender> ycsb(char letter);
std::vector<contender> disk_sync();
std::vector<contender> transfer_64();
std::vector<contender> transfer_hot();
experiment growth();
experiment query_costs();
experiment splits_of(std::size_t entities);
experiment merges_of(std::size_t entities);
experiment moves_of(std::size_t entities, std::size_t moves);
experiment moves_between_nodes_of(std::size_t entities, std::size_t moves);
experiment failover();
experiment hot_spot();
std::vector<contender> ranges_open();
std::vector<contender> ranges_get();
std::vector<contender> ranges_insert();
experiment ranges_idle();
std::vector<contender> index_insert_64();
experiment index_lag();
experiment index_1gb();
std::vector<contender> remote_insert_64();
std::vector<contender> cluster_insert(std::size_t in_flight, bool uses_one_pool);
std::vector<contender> cluster_get();

std::vector<workload> all_workloads() {
  constexpr std::size_t in_10mb = 10'000;
  constexpr std::size_t in_1gb = 1'000'000;
  return {
      {"sync", "appends of 1 KiB to a file, each with its sync", disk_sync()},
      {"insert-1", "inserts, one at a time", insert_1()},
      {"insert-64", "inserts, 64 in flight; the peers use 64 threads", insert_64()},
      {"batch-100", "transactions of 100 inserts; counts entities, times transactions",
       batch_100()},
      {"hot-partition", "insert-64 into one partition, and spread over 1,000", hot_partition()},
      {"counter-blind", "64 threads overwrite one small entity", counter_blind()},
      {"counter-increment", "they add 1 to it, by update with a patch", counter_increment()},
      {"counter-update", "they add 1 to it, by update with a function", counter_update()},
      {"transfer-64", "transactions on two partitions, 64 in flight, with no account in common",
       transfer_64()},
      {"transfer-hot", "the same among 10 accounts", transfer_hot()},
      {"get-uniform", "one property of a random entity, on one thread, with warm caches",
       get_uniform()},
      {"get-zipf", "the same, with a few entities far more popular than the rest", get_zipf()},
      {"get-whole", "get-uniform of whole entities; the peers copy the row's bytes", get_whole()},
      {"get-view", "get-uniform by a read that lends the stored row", get_view()},
      {"get-cold", "get-uniform over four times as much data as the memory budget", get_cold()},
      {"scan-filter", "scans for the 1% that match on a property; counts entities examined",
       scan_filter()},
      {"ycsb-a", "64 threads: 50% reads, 50% updates", ycsb('a')},
      {"ycsb-b", "95% reads, 5% updates", ycsb('b')},
      {"ycsb-c", "reads only", ycsb('c')},
      {"ycsb-d", "95% reads of the latest entities, 5% inserts", ycsb('d')},
      {"ycsb-e", "95% scans of up to 100 entities, 5% inserts", ycsb('e')},
      {"ycsb-f", "50% reads, 50% reads that are followed by an update", ycsb('f')},
      {"query-costs",
       "a top 10 over many shards, a long or, and an index of long arrays",
       {},
       query_costs()},
      {"growth",
       "writes, reads, memory, disk and reopening at 1 and 10 million entities",
       {},
       growth()},
      {"split-10mb",
       "the longest wait of a write in each of 100 splits of 10 MB",
       {},
       splits_of(in_10mb)},
      {"merge-10mb", "the same in 100 merges", {}, merges_of(in_10mb)},
      {"move-10mb", "the same in 100 moves", {}, moves_of(in_10mb, 100)},
      {"split-1gb",
       "the same in 100 splits of 1 GB; not with --quick",
       {},
       splits_of(in_1gb),
       false},
      {"merge-1gb", "the same in 100 merges; not with --quick", {}, merges_of(in_1gb), false},
      {"move-1gb", "the same in 3 moves; not with --quick", {}, moves_of(in_1gb, 3), false},
      {"hot-spot", "the time until a new hot spot is split, 10 times", {}, hot_spot()},
      {"ranges-open", "openings of a store of 1 range, and of 10,000", ranges_open()},
      {"ranges-get", "gets of random keys from those stores", ranges_get()},
      {"ranges-insert", "inserts into them, one at a time", ranges_insert()},
      {"ranges-idle",
       "their wake-ups a second when idle, and CPU time in each second",
       {},
       ranges_idle()},
      {"index-insert-64",
       "insert-64 until an index has caught up, with none, and with one on another table",
       index_insert_64()},
      {"index-lag",
       "from a write's Timestamp until it is indexed, at half of two of those rates",
       {},
       index_lag()},
      {"index-1gb",
       "1,000,000 entities: batch writes and a backfill; a scan and a lookup for 10",
       {},
       index_1gb()},
      {"remote-insert-64", "insert-64 through a server in another process, and embedded",
       remote_insert_64()},
      {"node-move-10mb",
       "move-10mb between two nodes, each a process",
       {},
       moves_between_nodes_of(in_10mb, 100)},
      {"node-move-1gb",
       "move-1gb between them; not with --quick",
       {},
       moves_between_nodes_of(in_1gb, 3),
       false},
      {"cluster-insert-64",
       "insert-64 into a hashed table on three nodes, with three members of etcd",
       cluster_insert(64, /*uses_one_pool=*/false)},
      {"cluster-insert-1k", "the same with 1,024 in flight",
       cluster_insert(1024, /*uses_one_pool=*/false)},
      {"pool-insert-64", "cluster-insert-64 into one range, and so through one log",
       cluster_insert(64, /*uses_one_pool=*/true)},
      {"pool-insert-1k", "the same with 1,024 in flight",
       cluster_insert(1024, /*uses_one_pool=*/true)},
      {"cluster-get", "whole entities of that hashed table, from 64 threads", cluster_get()},
      {"failover",
       "from killing the supervisor's node, and also etcd's leader, until a write ends, 10 times",
       {},
       failover()},
  };
}

}  // namespace tablecast::bench
