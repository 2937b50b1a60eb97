// A unique index holds from its declaration on, before its backfill has come to an entity.

#include "rig.hpp"

namespace tablecast::testing {
namespace {

const index_options by_email{.on = {"email"}, .local = true, .unique = true};

entity user(const std::string& partition, int id, int email) {
  return {partition, std::to_string(id), {{"email", email}}};
}

/// The partition "large" has enough entities for their keys to be kept in memory.
struct members : rig {
  members() {
    for (const auto& [partition, size] : {std::pair("small", 3), std::pair("large", 100)}) {
      transaction all;
      for (int id = 0; id < size; ++id) all.insert(user(partition, id, id));
      users.commit(all).value();
    }
  }

  store open_without_upkeep() {
    settings.upkeep.interval = std::chrono::hours(1);
    return open();
  }

  table users = open_without_upkeep().create_table("users").value();
};

BOOST_FIXTURE_TEST_SUITE(unique_indexes, members)

BOOST_AUTO_TEST_CASE(a_duplicate_of_an_entity_that_is_not_yet_indexed_is_refused) {
  declare_index("users", "email", by_email);
  for (const std::string partition : {"small", "large"}) {
    BOOST_TEST_INFO_SCOPE(partition);
    users.insert(user(partition, 500, 500)).value();
    BOOST_TEST(
        fails_with(users.insert(user(partition, 501, 2)), errc::unique_violation, "RowKey '2'"));
    BOOST_TEST(fails_with(users.insert(user(partition, 501, 500)), errc::unique_violation));
    BOOST_TEST(fails_with(users.merge(user(partition, 0, 1)), errc::unique_violation));
    users.merge({partition, "1", {{"name", "Ada"}}}).value();
    users.commit(transaction().replace(user(partition, 0, 2)).replace(user(partition, 2, 0)))
        .value();
    users.erase(partition, "1").value();
    users.insert(user(partition, 501, 1)).value();
  }
  BOOST_TEST((users.list_indexes()->at(0).state == index_state::building));

  users = open().open_table("users").value();
  users.wait_for_index("email").value();
  BOOST_TEST(users.verify_index("email")->faults == 0U);
}

BOOST_AUTO_TEST_CASE(ensure_index_reports_one_that_has_failed_until_it_is_rebuilt) {
  users.insert(user("large", 500, 7)).value();
  users.ensure_index("email", by_email).value();
  BOOST_TEST(fails_with(users.wait_for_index("email"), errc::unique_violation));
  BOOST_TEST(fails_with(users.ensure_index("email", by_email), errc::unique_violation, "rebuild"));
  BOOST_TEST(fails_with(users.insert(user("small", 500, 2)), errc::unique_violation));

  users = open().open_table("users").value();
  BOOST_TEST(fails_with(users.ensure_index("email", by_email), errc::unique_violation, "'large'"));
  users.erase("large", "500").value();
  users.rebuild_index("email").value();
  BOOST_TEST(users.ensure_index("email", by_email).error() == errc::ok);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace tablecast::testing
