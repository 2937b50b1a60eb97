#include "rocks/rocksdb_fork.hpp"

#include <tablecast/result.hpp>

#include <pthread.h>
#include <rocksdb/env.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <iostream>
#include <new>
#include <system_error>

namespace tablecast {

namespace {

std::atomic<bool> had_rocksdb_threads = false;
std::atomic<bool> has_lost_rocksdb_threads = false;

// RocksDB itself is asked, because the host may have used it without us. Once its threads are lost,
// its locks may be held for ever.
void before_fork() {
  if (had_rocksdb_threads) return;
  rocksdb::Env& env = *rocksdb::Env::Default();
  if (env.GetBackgroundThreads(rocksdb::Env::LOW) + env.GetBackgroundThreads(rocksdb::Env::HIGH) >
      0)
    had_rocksdb_threads = true;
}

void in_forked_child() { has_lost_rocksdb_threads = had_rocksdb_threads.load(); }

const int atfork_failure = pthread_atfork(before_fork, nullptr, in_forked_child);

void flush_and_end(int status, void* /*unused*/) {
  std::cout.flush();
  std::clog.flush();
  static_cast<void>(std::fflush(nullptr));
  _exit(status);
}

// Only `on_exit` is told the status, but only `atexit` forgets a library that is unloaded. A
// handler that is added during the exit runs next.
void before_rocksdb_destructors() {
  if (has_lost_rocksdb_threads) on_exit(flush_and_end, nullptr);
}

}  // namespace

void guard_exit_after_fork() {
  static const int failure = std::atexit(before_rocksdb_destructors);
  if (failure != 0) throw std::bad_alloc();
}

void check_rocksdb_is_usable() {
  if (atfork_failure != 0)
    throw std::system_error(atfork_failure, std::generic_category(), "pthread_atfork");
  if (!has_lost_rocksdb_threads) return;
  throw exception(errc::closed,
                  "RocksDB's threads did not survive fork(), so this process cannot open a store; "
                  "fork before the first one is opened, exec, or use store::connect");
}

}  // namespace tablecast
