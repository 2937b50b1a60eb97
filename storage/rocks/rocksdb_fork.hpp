#pragma once

// RocksDB's threads do not survive a fork, and RocksDB does not know that.

namespace tablecast {

/// Throws `errc::closed` if RocksDB had started its threads before this process was forked. It
/// would wait for them for ever.
void check_rocksdb_is_usable();

/// Lets a child that is forked later call `exit`. Call it once a database has been opened.
///
/// The destructors of RocksDB's static timer and thread pools would wait for ever for the parent's
/// threads. So just before those, the child flushes the standard streams and ends. It skips only
/// the exit handlers from before the first database was opened, which run after RocksDB's.
void guard_exit_after_fork();

}  // namespace tablecast
