#include "backup/pool_backups.hpp"

#include "failures.hpp"
#include "rocks/file_handle.hpp"
#include "rocks/private_files.hpp"
#include "rocks/record_files.hpp"
#include "rocks/rocksdb_compat.hpp"
#include "rocks/rocksdb_status.hpp"

#include <rocksdb/db.h>
#include <rocksdb/utilities/backup_engine.h>

#include <algorithm>

namespace tablecast {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view shared_folder = "shared_checksum";

/// What the backup engine sees of a pool's backups.
///
/// The metadata of those that are not `trusted` reads as corrupt, so the engine neither reuses nor
/// asserts on their checksums. It also cannot delete, because it would destroy what is left of
/// every backup that it takes for corrupt, though putting one file back might repair that.
class engine_files final : public rocksdb::FileSystemWrapper {
 public:
  explicit engine_files(std::set<std::string> trusted_ids)
      : FileSystemWrapper(std::make_shared<private_files>(FileSystem::Default())),
        trusted_ids_(std::move(trusted_ids)) {}

  const char* Name() const override { return "tablecast-backups"; }

  rocksdb::IOStatus NewSequentialFile(const std::string& path, const rocksdb::FileOptions& options,
                                      std::unique_ptr<rocksdb::FSSequentialFile>* file,
                                      rocksdb::IODebugContext* debug) override {
    const fs::path opened(path);
    if (opened.parent_path().filename() == "meta" && !trusted_ids_.contains(opened.filename()))
      return rocksdb::IOStatus::Corruption(path, "is left out");
    return target()->NewSequentialFile(path, options, file, debug);
  }

  rocksdb::IOStatus DeleteFile(const std::string& /*path*/, const rocksdb::IOOptions& /*io*/,
                               rocksdb::IODebugContext* /*debug*/) override {
    return rocksdb::IOStatus::OK();
  }

 private:
  const std::set<std::string> trusted_ids_;
};

std::unique_ptr<rocksdb::Env> private_env() {
  return rocksdb::NewCompositeEnv(std::make_shared<private_files>(rocksdb::FileSystem::Default()));
}

/// `Engine` is `BackupEngine` or `BackupEngineReadOnly`.
template <class Engine>
class open_engine {
 public:
  open_engine(const fs::path& backups, std::set<std::string> trusted_ids)
      : backup_env_(
            rocksdb::NewCompositeEnv(std::make_shared<engine_files>(std::move(trusted_ids)))) {
    using settings = rocksdb::BackupEngineOptions;
    settings options(backups, backup_env_.get());
    // These are the defaults, on which `read_backup_metadata` and `shared_tables` rely.
    options.schema_version = 1;
    options.share_files_with_checksum_naming =
        settings::kUseDbSessionId | settings::kFlagIncludeFileSize;
    Engine* opened = nullptr;
    check(Engine::Open(options, database_env_.get(), &opened), "open the backups in", backups);
    engine_.reset(opened);
  }

  Engine* operator->() const { return engine_.get(); }

 private:
  const std::unique_ptr<rocksdb::Env> database_env_ = private_env();
  const std::unique_ptr<rocksdb::Env> backup_env_;
  std::unique_ptr<Engine> engine_;
};

/// The engine itself lets two writers destroy each other's work.
void lock_backups(file_handle& handle, const fs::path& backups) {
  if (!handle.try_lock())
    throw exception(errc::locked, "another backup is being written to " + backups.string());
}

std::unique_ptr<rocksdb::DB> open_checkpoint(const fs::path& directory, rocksdb::Options options) {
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

/// Verifies the checkpoint's table files. Returns each by the path that the engine gives its copy.
std::map<std::string, fs::path> shared_tables(const fs::path& directory,
                                              const backup_verifier& verifier) {
  std::map<std::string, fs::path> tables;
  for (const auto& each : fs::directory_iterator(directory)) {
    if (each.path().extension() != ".sst") continue;
    verifier.check_not_cancelled();
    const auto session = detail::capture<std::string>([&] { return verify_table_file(each); });
    if (session.error() == errc::corruption) {
      throw exception(errc::corruption, "no backup was made, since the store itself is damaged: " +
                                            session.error().message());
    }
    tables.emplace(fmt::format("{}/{}_s{}_{}.sst", shared_folder, each.path().stem().string(),
                               session.value(), each.file_size()),
                   each.path());
  }
  return tables;
}

void copy_again(const fs::path& source, const fs::path& stored, backup_verifier& verifier) {
  create_directories_durably(stored.parent_path());
  const fs::path draft = stored.string() + ".tmp";
  const auto env = private_env();
  std::unique_ptr<rocksdb::WritableFile> copy;
  check(env->NewWritableFile(draft, &copy, {}), "create", draft);
  verifier.read(source,
                [&](std::string_view piece) { check(copy->Append(piece), "write", draft); });
  check(copy->Sync(), "sync", draft);
  check(copy->Close(), "write", draft);
  rename(draft, stored);
  file_handle(stored.parent_path()).sync();
  verifier.forget(stored);
}

/// By path, the checksums that any backup lists for a file. There are several only after damage.
using listed_checksums = std::map<std::string, std::set<std::uint32_t>>;

listed_checksums checksums_in(const std::vector<backup_metadata>& all) {
  listed_checksums listed;
  for (const backup_metadata& backup : all) {
    for (const auto& [file, crc] : backup.checksums) listed[file].insert(crc);
  }
  return listed;
}

/// The backups whose checksums are right for each file that is disputed, or is about to be reused.
std::set<std::string> trusted_ids(const fs::path& backups, const std::vector<backup_metadata>& all,
                                  const std::map<std::string, fs::path>& tables,
                                  backup_verifier& verifier) {
  const listed_checksums listed = checksums_in(all);
  const auto is_right = [&](const auto& entry) {
    if (listed.at(entry.first).size() == 1 && !tables.contains(entry.first)) return true;
    const result<std::uint32_t>& found = verifier.checksum(backups / entry.first);
    return found && *found == entry.second;
  };
  std::set<std::string> trusted;
  for (const backup_metadata& each : all) {
    if (each.is_readable && std::ranges::all_of(each.checksums, is_right))
      trusted.insert(each.file.filename());
  }
  return trusted;
}

/// Deletes the stored files that no backup lists.
void collect_garbage(const fs::path& backups) {
  const std::vector<backup_metadata> all = read_backup_metadata(backups);
  const auto delete_unless = [&](std::string_view folder, const auto& is_needed) {
    if (!exists(backups / folder)) return;
    for (const auto& each : fs::directory_iterator(backups / folder)) {
      if (!is_needed(each.path().filename().string())) remove_all(each);
    }
  };
  delete_unless("private", [&](const std::string& id) { return exists(backups / "meta" / id); });
  const listed_checksums listed = checksums_in(all);
  const bool knows_all = std::ranges::all_of(all, &backup_metadata::is_readable);
  delete_unless(shared_folder, [&](const std::string& name) {
    return !name.ends_with(".tmp") &&
           (!knows_all || listed.contains(fmt::format("{}/{}", shared_folder, name)));
  });
}

pool_backup add_backup(const fs::path& source, const fs::path& backups, const std::string& name,
                       const rocksdb::Options& options, backup_verifier& verifier) {
  prepare_record_files(*options.env->GetFileSystem(), source);
  const std::map<std::string, fs::path> tables = shared_tables(source, verifier);
  const std::vector<backup_metadata> earlier = read_backup_metadata(backups);

  // This comes first, since the engine takes a backup with a missing file for corrupt.
  pool_backup made;
  std::uint64_t reused_bytes = 0;
  for (const auto& [file, checksums] : checksums_in(earlier)) {
    const auto table = tables.find(file);
    if (table == tables.end()) continue;
    const result<std::uint32_t>& found = verifier.checksum(backups / file);
    if (found && checksums.contains(*found)) {
      reused_bytes += file_size(table->second);
      continue;
    }
    made.repairs.push_back(found ? (backups / file).string() + " had the wrong checksum"
                                 : found.error().message());
    copy_again(table->second, backups / file, verifier);
  }

  const open_engine<rocksdb::BackupEngine> engine(backups,
                                                  trusted_ids(backups, earlier, tables, verifier));
  rocksdb::CreateBackupOptions copying;
  copying.progress_callback = [&] {
    if (verifier.is_cancelled()) engine->StopBackup();
  };
  check(engine->CreateNewBackupWithMetadata(copying, open_checkpoint(source, options).get(), name),
        "back up to", backups);
  if (const error fault = verifier.verify(backups, name))
    throw exception(fault.code(), "the new backup cannot be read back: " + fault.message());

  rocksdb::BackupInfo latest;
  check(engine->GetLatestBackupInfo(&latest), "read", backups);
  made.bytes = latest.size;
  made.copied_bytes = latest.size - std::min(latest.size, reused_bytes);
  return made;
}

/// Deletes the backups that are `unwanted`, and their files.
void delete_backups(const fs::path& backups,
                    const std::function<bool(const backup_metadata&)>& unwanted) {
  for (const backup_metadata& each : read_backup_metadata(backups)) {
    if (unwanted(each)) remove(each.file);
  }
  collect_garbage(backups);
}

}  // namespace

checkpoint::~checkpoint() {
  std::error_code ignored;
  remove_all(directory_.parent_path(), ignored);
}

pool_backup checkpoint::back_up(const fs::path& backups, const std::string& name,
                                backup_verifier& verifier) const {
  create_directories_durably(backups);
  file_handle lock(backups);
  lock_backups(lock, backups);
  collect_garbage(backups);
  try {
    return add_backup(directory_, backups, name, *options_, verifier);
  } catch (const std::exception&) {
    // The copies may have filled the disk.
    undo_and_rethrow([&] {
      delete_backups(backups, [&](const backup_metadata& each) { return each.name == name; });
    });
  }
}

void restore_pool(const fs::path& backups, const std::string& name, const fs::path& target) {
  const backup_metadata chosen = find_backup_metadata(read_backup_metadata(backups), name, backups);
  for (const auto& [file, crc] : chosen.checksums) {
    if (exists(backups / file)) continue;
    throw exception(errc::corruption, fmt::format("backup {} is damaged: {} is missing", name,
                                                  (backups / file).string()));
  }
  const open_engine<rocksdb::BackupEngineReadOnly> engine(backups,
                                                          {chosen.file.filename().string()});
  check(engine->RestoreDBFromBackup(chosen.id, target, target), "restore from", backups);
  // The store must not be marked as whole before these are on disk.
  for (const auto& each : fs::directory_iterator(target)) file_handle(each.path()).sync();
  file_handle(target).sync();
}

void delete_pool_backups_but(const fs::path& backups, const std::set<std::string>& kept) {
  file_handle lock(backups);
  lock_backups(lock, backups);
  // Metadata that shows no name may belong to any kept backup that has none.
  std::set<std::string> unmatched = kept;
  std::uint32_t last_kept = 0;
  for (const backup_metadata& each : read_backup_metadata(backups)) {
    if (unmatched.erase(each.name) > 0) last_kept = std::max(last_kept, each.id);
  }
  delete_backups(backups, [&](const backup_metadata& each) {
    if (!each.is_readable) return !kept.contains(each.name) && unmatched.empty();
    // A later one may be under way, from a node that has taken the pool over meanwhile.
    return !kept.contains(each.name) && each.id < last_kept;
  });
}

}  // namespace tablecast
