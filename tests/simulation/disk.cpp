// RocksDB and the kernel know nothing of simulated threads and processes. So this file also takes
// the place of two functions of the C library, for the whole program.

#include "simulation/disk.hpp"

#include <pthread.h>
#include <rocksdb/env.h>
#include <rocksdb/file_system.h>
#include <sys/file.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <limits>
#include <list>
#include <map>

// NOLINTBEGIN(readability-identifier-naming): RocksDB exports this, but installs no header for it.
namespace rocksdb {
struct Random {
  static Random* GetTLSInstance();
  std::uint32_t seed;
};
}  // namespace rocksdb
// NOLINTEND(readability-identifier-naming)

namespace tablecast::simulation {
namespace {

using namespace std::chrono_literals;
using rocksdb::IODebugContext;
using rocksdb::IOOptions;
using rocksdb::IOStatus;

struct background_job {
  const process* owner;
  void (*run)(void*);
  void (*cancel)(void*);
  void* argument;
  void* tag;
  rocksdb::Env::Priority priority;
};

std::list<background_job> background_jobs;
std::map<int, const process*> lock_holders;

/// Null on the real threads that RocksDB starts for a backup or a restore.
const process* calling_process() {
  const auto* threads = static_cast<const scheduler*>(simulator::current);
  return threads != nullptr ? &threads->running_process() : nullptr;
}

bool has_background_job() {
  const process* caller = calling_process();
  return caller != nullptr &&
         std::ranges::count(background_jobs, caller, &background_job::owner) > 0;
}

void run_background_job() {
  const auto found = std::ranges::find(background_jobs, calling_process(), &background_job::owner);
  const background_job next = *found;
  background_jobs.erase(found);
  next.run(next.argument);
}

class simulated_files final : public rocksdb::FileSystemWrapper {
 public:
  using FileSystemWrapper::FileSystemWrapper;

  const char* Name() const override { return "simulated"; }

  // In memory, setting space aside means filling it with zeros.
  IOStatus NewWritableFile(const std::string& path, const rocksdb::FileOptions& options,
                           std::unique_ptr<rocksdb::FSWritableFile>* file,
                           IODebugContext* debug) override {
    rocksdb::FileOptions sparing = options;
    sparing.allow_fallocate = false;
    return target()->NewWritableFile(path, sparing, file, debug);
  }

  IOStatus GetFreeSpace(const std::string& /*path*/, const IOOptions& /*io*/, std::uint64_t* bytes,
                        IODebugContext* /*debug*/) override {
    *bytes = std::uint64_t{1} << 40;
    return {};
  }

  // RocksDB would remember the lock of a process that has crashed. The store has its own as well.
  IOStatus LockFile(const std::string& /*path*/, const IOOptions& /*io*/, rocksdb::FileLock** lock,
                    IODebugContext* /*debug*/) override {
    *lock = &lock_;
    return {};
  }
  IOStatus UnlockFile(rocksdb::FileLock* /*lock*/, const IOOptions& /*io*/,
                      IODebugContext* /*debug*/) override {
    return {};
  }

 private:
  rocksdb::FileLock lock_;
};

class simulated_env final : public rocksdb::EnvWrapper {
 public:
  simulated_env(scheduler& threads, const Env& base, const std::shared_ptr<simulated_files>& files)
      : EnvWrapper(rocksdb::NewCompositeEnv(files)), threads_(threads) {
    file_system_ = files;
    system_clock_ = base.GetSystemClock();
  }

  void Schedule(void (*run)(void*), void* argument, Priority priority, void* tag,
                void (*cancel)(void*)) override {
    background_jobs.push_back({calling_process(), run, cancel, argument, tag, priority});
    threads_.start_thread([delay = threads_.draw(50ms)] {
      sleep_for(delay);
      if (has_background_job()) run_background_job();
    });
  }

  int UnSchedule(void* tag, Priority priority) override {
    return static_cast<int>(background_jobs.remove_if([&](const background_job& each) {
      const bool matches = each.tag == tag && each.priority == priority;
      if (matches && each.cancel != nullptr) each.cancel(each.argument);
      return matches;
    }));
  }

 private:
  scheduler& threads_;
};

}  // namespace

std::shared_ptr<rocksdb::Env> make_simulated_env(scheduler& threads,
                                                 const testing::faulty_disk& disk) {
  return std::make_shared<simulated_env>(
      threads, *disk.env(), std::make_shared<simulated_files>(disk.env()->GetFileSystem()));
}

void seed_rocksdb(scheduler& threads) {
  rocksdb::Random::GetTLSInstance()->seed = 1 + static_cast<std::uint32_t>(threads.draw(1 << 30));
}

void release_file_locks(const process& dead) {
  for (const auto& [descriptor, holder] : std::map(lock_holders)) {
    if (holder == &dead) ::flock(descriptor, LOCK_UN);
  }
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

/// RocksDB waits only for its background jobs. The one that waits runs the next of them instead,
/// and then seems to have woken for no reason, which every waiter must expect.
extern "C" int pthread_cond_wait(pthread_cond_t* changed, pthread_mutex_t* held) {
  if (!has_background_job()) {
    const timespec never{std::numeric_limits<std::int32_t>::max(), 0};
    return ::pthread_cond_clockwait(changed, held, CLOCK_MONOTONIC, &never);
  }
  ::pthread_mutex_unlock(held);
  run_background_job();
  return ::pthread_mutex_lock(held);
}

extern "C" int flock(int descriptor, int operation) noexcept {
  if (operation == LOCK_UN) {
    lock_holders.erase(descriptor);
  } else {
    lock_holders[descriptor] = calling_process();
  }
  return static_cast<int>(::syscall(SYS_flock, descriptor, operation));
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)

}  // namespace tablecast::simulation
