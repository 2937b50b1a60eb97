// What the pruning of a directory of backups leaves to others who use it at the same time.

#include "backup/backup_directory.hpp"
#include "rig.hpp"

namespace tablecast::testing {
namespace {

struct two_backups {
  std::filesystem::path manifest_of(const std::string& name) const {
    return backups.path() / (name + ".backup");
  }

  const scratch_directory directory;
  const scratch_directory backups;
  const store db = store::open(directory.path()).value();
  const backup_info first = db.admin().backup(backups.path()).value();
  const backup_info second = db.admin().backup(backups.path()).value();
};

BOOST_FIXTURE_TEST_SUITE(backup_pruning, two_backups)

BOOST_AUTO_TEST_CASE(a_late_node_spares_the_files_of_a_backup_that_is_yet_to_be_published) {
  const backup_directory shared(backups.path());
  const backup_manifest unpublished = shared.read(second.name);
  remove(manifest_of(second.name));
  shared.prune(1, {}, {unpublished.pools.at(0).identity});
  shared.write(unpublished);
  BOOST_TEST(store::verify_backups(backups.path()).value().size() == 2U);
}

BOOST_AUTO_TEST_CASE(a_listing_leaves_out_a_backup_that_is_deleted_meanwhile) {
  // The directory lists such a link, and it then cannot be read.
  remove(manifest_of(first.name));
  create_symlink(backups.path() / "gone", manifest_of(first.name));
  const std::vector<backup_info> listed = store::list_backups(backups.path()).value();
  BOOST_TEST(listed.size() == 1U);
  BOOST_TEST(listed.at(0).name == second.name);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace tablecast::testing
