#include "pool_backups.hpp"

#include "file_handle.hpp"
#include "rocksdb_compat.hpp"
#include "rocksdb_status.hpp"

#include <rocksdb/db.h>
#include <rocksdb/utilities/backup_engine.h>

#include <algorithm>

namespace tablecast {
namespace {

namespace fs = std::filesystem;

/// The engine itself lets two writers destroy each other's work.
class locked_engine {
 public:
  explicit locked_engine(const fs::path& backups) : lock_(backups) {
    if (!lock_.try_lock())
      throw exception(errc::locked, "another backup is being written to " + backups.string());
    rocksdb::BackupEngine* opened = nullptr;
    check(rocksdb::BackupEngine::Open(rocksdb::BackupEngineOptions(backups),
                                      rocksdb::Env::Default(), &opened),
          "open the backups in", backups);
    engine_.reset(opened);
  }

  rocksdb::BackupEngine* operator->() const { return engine_.get(); }

 private:
  file_handle lock_;
  std::unique_ptr<rocksdb::BackupEngine> engine_;
};

/// It is opened for writing, which turns its log into table files. Later releases of RocksDB leave
/// the log out of a backup of a read-only database, and with it a part of the latest writes.
std::unique_ptr<rocksdb::DB> open_checkpoint(const fs::path& directory,
                                             const database_resources& resources) {
  rocksdb::Options options = resources.options();
  options.disable_auto_compactions = true;  // They would leave nothing to share with other backups.
  const std::vector<rocksdb::ColumnFamilyDescriptor> columns = {
      {rocksdb::kDefaultColumnFamilyName, options}, {"rows", options}, {"log", options}};
  std::vector<rocksdb::ColumnFamilyHandle*> handles;
  const auto open = [&](auto* opened) {
    return rocksdb::DB::Open(options, directory, columns, &handles, opened);
  };
  std::unique_ptr<rocksdb::DB> db;
  check(open_into(db, open), "open", directory);
  for (auto* each : handles) db->DestroyColumnFamilyHandle(each);
  return db;
}

std::uint64_t bytes_under(const fs::path& directory) {
  std::uint64_t bytes = 0;
  for (const auto& each : fs::recursive_directory_iterator(directory)) {
    if (each.is_regular_file()) bytes += each.file_size();
  }
  return bytes;
}

}  // namespace

checkpoint::~checkpoint() {
  std::error_code ignored;
  remove_all(directory_.parent_path(), ignored);
}

backup_sizes checkpoint::back_up(const fs::path& backups, const std::string& name,
                                 const database_resources& resources,
                                 const std::atomic<bool>& cancel) const {
  create_directories_durably(backups);
  const locked_engine engine(backups);
  check(engine->GarbageCollect(), "tidy", backups);
  const std::uint64_t before = bytes_under(backups);

  rocksdb::CreateBackupOptions options;
  options.progress_callback = [&] {
    if (cancel) engine->StopBackup();
  };
  check(engine->CreateNewBackupWithMetadata(options, open_checkpoint(directory_, resources).get(),
                                            name),
        "back up to", backups);
  rocksdb::BackupInfo made;
  check(engine->GetLatestBackupInfo(&made), "read", backups);
  return {made.size, std::min(made.size, bytes_under(backups) - before)};
}

void restore_pool(const fs::path& backups, const std::string& name, const fs::path& target) {
  rocksdb::BackupEngineReadOnly* opened = nullptr;
  check(rocksdb::BackupEngineReadOnly::Open(rocksdb::BackupEngineOptions(backups),
                                            rocksdb::Env::Default(), &opened),
        "open the backups in", backups);
  const std::unique_ptr<rocksdb::BackupEngineReadOnly> engine(opened);
  std::vector<rocksdb::BackupInfo> whole;
  engine->GetBackupInfo(&whole);
  const auto found = std::ranges::find(whole, name, &rocksdb::BackupInfo::app_metadata);
  if (found == whole.end()) {
    throw exception(errc::corruption, fmt::format("files of backup {} are missing or damaged in {}",
                                                  name, backups.string()));
  }
  check(engine->RestoreDBFromBackup(found->backup_id, target, target), "restore from", backups);
  // The store must not be marked as whole before these are on disk.
  for (const auto& each : fs::directory_iterator(target)) file_handle(each.path()).sync();
  file_handle(target).sync();
}

void delete_pool_backups_but(const fs::path& backups, const std::set<std::string>& kept) {
  const locked_engine engine(backups);
  std::vector<rocksdb::BackupInfo> all;
  engine->GetBackupInfo(&all);
  for (const rocksdb::BackupInfo& each : all) {
    if (!kept.contains(each.app_metadata))
      check(engine->DeleteBackup(each.backup_id), "delete a backup from", backups);
  }
}

}  // namespace tablecast
