// The modes of what RocksDB creates for backups.

#include "backup/pool_backups.hpp"
#include "rig.hpp"
#include "rocks/private_files.hpp"
#include "rocks/rocksdb_compat.hpp"

#include <rocksdb/db.h>
#include <sys/stat.h>

namespace tablecast::testing {
namespace {

/// A fixture whose umask hides nothing.
struct permissive_umask {
  ~permissive_umask() { umask(saved); }

  scratch_directory scratch;
  mode_t saved = umask(0);
};

/// Returns how many files and folders it has checked.
int check_all_private_under(const std::filesystem::path& directory) {
  int checked = 0;
  for (const auto& each : std::filesystem::recursive_directory_iterator(directory)) {
    BOOST_TEST(static_cast<int>(each.status().permissions()) == (each.is_directory() ? 0700 : 0600),
               each.path());
    ++checked;
  }
  return checked;
}

BOOST_FIXTURE_TEST_SUITE(private_backups, permissive_umask)

BOOST_AUTO_TEST_CASE(a_database_on_private_files_is_private) {
  const auto env =
      rocksdb::NewCompositeEnv(std::make_shared<private_files>(rocksdb::FileSystem::Default()));
  rocksdb::Options options;
  options.env = env.get();
  options.create_if_missing = true;
  std::unique_ptr<rocksdb::DB> db;
  const auto open = [&](auto* opened) {
    return rocksdb::DB::Open(options, scratch.path() / "db", opened);
  };
  BOOST_REQUIRE(open_into(db, open).ok());
  BOOST_TEST(check_all_private_under(scratch.path()) >= 7);
}

BOOST_AUTO_TEST_CASE(stored_repaired_and_restored_files_are_private) {
  namespace fs = std::filesystem;
  const fs::path backups = scratch.path() / "backups";
  const store db = store::open(scratch.path() / "db").value();
  db.create_table("films")->insert({"p", "r"}).value();
  db.admin().backup(backups).value();
  const fs::path pool = *fs::directory_iterator(backups / "pool-backups");
  remove_all(*fs::directory_iterator(pool / "shared_checksum"));
  const backup_info made = db.admin().backup(backups).value();
  BOOST_TEST(check_all_private_under(pool) >= 10);

  restore_pool(pool, made.name, scratch.path() / "restored");
  BOOST_TEST(check_all_private_under(scratch.path() / "restored") >= 4);
  BOOST_TEST(umask(0) == 0U);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace tablecast::testing
