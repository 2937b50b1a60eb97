#pragma once

#include <tablecast/options.hpp>
#include <tablecast/result.hpp>

#include "archive.hpp"
#include "rocks/cached_rows.hpp"
#include "rocks/database_resources.hpp"
#include "rocks/effects.hpp"

#include <atomic>
#include <cstddef>
#include <filesystem>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

// NOLINTBEGIN(readability-identifier-naming)
namespace rocksdb {
class ColumnFamilyHandle;
class DB;
class Env;
class Snapshot;
class Status;
class WriteBatch;
struct ColumnFamilyDescriptor;
struct Options;
}  // namespace rocksdb
// NOLINTEND(readability-identifier-naming)

namespace tablecast {

class commit_log;
class shortage_guard;
struct log_position;

enum class open_mode : std::uint8_t {
  existing,
  create_if_missing,
  restored,  ///< It is a copy of a checkpoint, and so has no commit log.
};

enum class direction : std::uint8_t { ascending, descending };

/// The file beside a pool's database that names its store.
inline constexpr std::string_view owner_file = "OWNER";

/// Thrown by a read that may use only memory, if that is not enough.
struct would_block : std::exception {};

enum class read_tier : std::uint8_t { any, memory };

inline error read_only_error() { return {errc::forbidden, "the store is open read-only"}; }

/// One commit log, and the RocksDB to which its records are applied. Thread-safe. Every failure is
/// a `tablecast::exception`.
class database {
 public:
  /// Null reads the latest state. A snapshot must not outlive its database.
  using snapshot = std::shared_ptr<const rocksdb::Snapshot>;

  /// Returns false to end the scan.
  using visitor = std::function<bool(std::string_view key, std::string_view value)>;

  /// `resources` must outlive it. `promised` is what its callers are promised. Under `buffered`, a
  /// write without a sync survives the process. Under `synced`, such a write is one that nobody
  /// relies on, and it may wait in memory for the next sync.
  database(std::filesystem::path directory, const database_resources& resources, open_mode mode,
           durability promised = durability::buffered);
  ~database();

  database(const database&) = delete;
  database& operator=(const database&) = delete;

  static bool exists_in(const std::filesystem::path& directory);

  /// Deletes a closed database's files, and no others.
  static void destroy(const std::filesystem::path& directory, const database_resources& resources);

  snapshot take_snapshot() const;

  /// A read of the latest state goes through the cache of rows.
  shared_bytes read_row(std::string_view key, const snapshot& at,
                        read_tier tier = read_tier::any) const;

  /// The latest state of a row, for a writer.
  struct row_lookup {
    std::string key;
    std::optional<std::string> row{};
    bool is_done = false;
  };

  /// Does those that are not done, together, and adds none to the cache of rows. Returns false if
  /// some are left because they need the disk.
  bool look_up(std::span<row_lookup> lookups, read_tier tier) const;

  std::optional<std::string> get(column in, std::string_view key) const;

  void scan(column in, const key_interval& keys, direction order, const snapshot& at,
            const visitor& visit) const;

  /// The values of the system column's keys that start with `tag`, in order of key.
  template <class T>
  std::vector<T> system_records(char tag, const snapshot& at = {}) const {
    std::vector<T> records;
    scan(column::system, {{tag}, {static_cast<char>(tag + 1)}}, direction::ascending, at,
         [&](std::string_view /*key*/, std::string_view stored) {
           decode_into(stored, records.emplace_back());
           return true;
         });
    return records;
  }

  /// Applies all the effects as one atomic batch. A failure is `errc::outcome_unknown` if the next
  /// opening may find the batch, and then no later write succeeds. On a full disk it may first
  /// compact.
  void write(std::span<const effects* const> batch, bool sync);

  /// Puts a small file beside RocksDB's, as `write_file_durably` does, even on a full disk. A
  /// read-only database does nothing.
  void write_file(std::string_view name, std::string_view bytes) const;

  /// Whether it may grow by this many bytes and keep its reserve: `errc::disk_full` if not. A
  /// read-only one may grow by a write buffer, in memory, and then gives `forbidden`. `write` does
  /// not ask, so that deletes can use the reserve.
  error room_for(std::size_t bytes) const;

  /// These look at the disk again. The first is `errc::disk_full` while writes are being refused.
  error lack_of_room() const;
  bool is_nearly_full() const;

  /// An estimate, from the sizes of files and write buffers.
  std::uint64_t stored_bytes(column in, const key_interval& keys) const;

  /// Rises with every write.
  std::uint64_t version() const;

  /// Whether a snapshot from before that version is still held.
  bool has_snapshot_before(std::uint64_t version) const;

  /// Reads every file.
  void verify_checksums() const;

  /// Flushes, links the files into a new folder inside a folder of its own, and returns the inner
  /// one. See `checkpoint`.
  std::filesystem::path make_checkpoint() const;

  /// Settings with which a checkpoint opens on a full disk too. They can outlive the database.
  std::shared_ptr<const rocksdb::Options> checkpoint_options() const;

  /// Whether flushes or compactions are so far behind that more bulk writes could stall all writes.
  bool is_behind() const;

  /// Takes its share of the budgets, so that idle databases cannot hold the whole of them.
  void follow_budgets();

  const std::filesystem::path& directory() const { return directory_; }

  /// For a pause in the writes. Confirms the last sync, and gives back the space that the commit
  /// log needs only while writes arrive. Returns false if either has failed.
  bool settle_log();

  /// Gives the space of erased keys back to the disk. Slow; returns false if it failed, or ended
  /// early because `cancel` was set.
  bool reclaim(column in, const key_interval& keys, std::atomic<bool>& cancel);

  /// As `reclaim`, for all that has been erased and that compaction has yet to reach.
  void reclaim_all(std::atomic<bool>& cancel);

 private:
  rocksdb::Options options() const;
  /// Returns the file system to open it on.
  std::shared_ptr<rocksdb::FileSystem> prepare_directory(open_mode mode);
  void open(open_mode mode);
  void close();
  void remove_old_checkpoints() const;
  rocksdb::ColumnFamilyHandle* handle(column in) const;
  bool is_flushing() const;

  // In database_log.cpp.
  std::uint64_t segment_bytes() const;
  std::optional<log_position> flushed_position() const;
  void replay_log();
  void start_log();
  void touch_columns(rocksdb::WriteBatch& batch) const;
  /// Returns how many keys they delete.
  std::uint64_t add_effects(rocksdb::WriteBatch& encoded,
                            std::span<const effects* const> batch) const;
  void apply(rocksdb::WriteBatch& batch, const log_position& after);
  rocksdb::Status flush(bool wait) const;
  bool confirm_sync();
  void limit_log();
  void trim_log(bool keeps_spares);

  // In database_space.cpp.
  static std::uint64_t table_bytes_for(const std::filesystem::path& directory);
  void fit_to_disk(rocksdb::Options& options) const;
  std::size_t write_buffer_bytes() const;
  void measure_disk() const;
  std::uint64_t buffered_bytes() const;
  void protect_reserve(std::span<const effects* const> batch, std::size_t bytes);
  void delete_unfinished_tables(const std::vector<rocksdb::ColumnFamilyDescriptor>& columns) const;
  void compact_all(std::atomic<bool>& cancel);

  std::filesystem::path directory_;
  const database_resources& resources_;
  const durability promised_;

  /// The size of table files, from which that of write buffers, levels and the reserve follow.
  std::uint64_t table_bytes_ = 8 << 20;  ///< On a disk, it follows the size of that.

  /// What the disk had free beyond the reserve and the headroom, less what was written since.
  mutable std::atomic<std::int64_t> spare_bytes_ = 0;
  mutable std::atomic<std::size_t> refused_bytes_ = 0;
  mutable std::atomic<std::uint64_t> reserve_bytes_ = 0;  ///< What the reserve should hold.
  mutable std::atomic<std::int64_t> index_bytes_ = 0;     ///< What the row cache leaves to it.

  /// What was written to a full disk since the last `reclaim_all`.
  std::atomic<std::uint64_t> unreclaimed_bytes_ = 0;
  std::atomic<bool> has_erased_ = false;

  mutable std::atomic<std::uint64_t> buffered_deletions_ = 0;

  mutable cached_rows cached_;
  mutable std::atomic<unsigned> row_cache_misses_ = 0;
  std::shared_ptr<shortage_guard> shortages_;  ///< Null if it is read-only or in memory.
  std::shared_ptr<rocksdb::Env> env_;

  std::mutex write_mutex_;
  std::uint64_t unbalanced_bytes_ = 0;
  std::unique_ptr<commit_log> log_;           ///< Null until RocksDB's files refer to it.
  std::unique_ptr<commit_log> starting_log_;  ///< Holds it until then.

  std::unique_ptr<rocksdb::DB> db_;
  std::vector<rocksdb::ColumnFamilyHandle*> columns_;
};

}  // namespace tablecast
