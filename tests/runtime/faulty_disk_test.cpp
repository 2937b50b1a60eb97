// The faulty disk itself, which must take nothing that a real power cut would leave.

#include "support/faulty_disk.hpp"

#include "support/testing.hpp"

#include <rocksdb/env.h>

#include <filesystem>

namespace tablecast::testing {

BOOST_AUTO_TEST_SUITE(simulated_power_cuts)

// A checkpoint links the store's files into one folder, which then takes the name of another.
BOOST_AUTO_TEST_CASE(spare_a_file_that_is_linked_under_the_name_of_a_removed_one) {
  const scratch_directory directory;
  faulty_disk disk;
  rocksdb::Env& env = *disk.env();
  const auto write = [&](const std::filesystem::path& file, std::string_view text) {
    BOOST_REQUIRE(WriteStringToFile(&env, text, file, /*should_sync=*/true).ok());
  };
  const auto linked = directory.path() / "linked";
  const auto renamed = directory.path() / "renamed";

  for (const bool is_renamed : {false, true}) {
    for (const auto& folder : {linked, renamed}) {
      create_directory(folder);
      write(folder / "table", "old");
      remove_all(folder);
    }
    write(directory.path() / "new", "all of it");
    BOOST_REQUIRE(env.RenameFile(directory.path() / "new", directory.path() / "table").ok());
    create_directory(linked);
    BOOST_REQUIRE(env.LinkFile(directory.path() / "table", linked / "table").ok());
    if (is_renamed) BOOST_REQUIRE(env.RenameFile(linked, renamed).ok());

    disk.revive(/*power_was_cut=*/true);
    BOOST_TEST(file_size(directory.path() / "table") == 9U);
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace tablecast::testing
