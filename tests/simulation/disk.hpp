#pragma once

#include "simulation/scheduler.hpp"
#include "support/faulty_disk.hpp"

#include <memory>

namespace tablecast::simulation {

/// The disk as the processes of one machine see it. It leaves nothing to chance: RocksDB's flushes
/// and compactions run on simulated threads, and the free space never changes.
std::shared_ptr<rocksdb::Env> make_simulated_env(scheduler& threads,
                                                 const testing::faulty_disk& disk);

/// RocksDB's random numbers shape its memtables, whose sizes the balancer reads. They start from
/// the thread's address, and any database on this thread draws on them.
void seed_rocksdb(scheduler& threads);

/// Releases the locks on files that it holds, as the kernel would at its death.
void release_file_locks(const process& dead);

}  // namespace tablecast::simulation
