#include "workloads.hpp"

namespace tablecast::bench {

// Each is defined by a file in workloads/.
std::vector<contender> insert_1();
std::vector<contender> insert_64();
std::vector<contender> batch_100();
std::vector<contender> get_uniform();

std::vector<workload> all_workloads() {
  return {
      {"insert-1", "inserts, one at a time", insert_1()},
      {"insert-64", "inserts, 64 in flight; RocksDB uses 64 threads", insert_64()},
      {"batch-100", "transactions of 100 inserts; counts entities, times transactions",
       batch_100()},
      {"get-uniform", "gets of random keys on one thread, with warm caches", get_uniform()},
  };
}

}  // namespace tablecast::bench
