// Unique indexes across partitions.

#include "pooled_store.hpp"

#include <algorithm>

namespace tablecast::testing {
namespace {

using namespace std::chrono_literals;

const index_options one_per_email{.on = {"email"}, .unique = true};

entity member(std::string name, const char* email) {
  return {std::move(name), "", {{"email", email}}};
}

/// The table's halves are in different pools.
struct two_pool_members : pooled_store {
  two_pool_members() { db.admin().move("members", "m", "two").value(); }

  table members = db.create_table("members", {.split_points = {"m"}, .pool = "one"}).value();
};

BOOST_FIXTURE_TEST_SUITE(unique_across_partitions, two_pool_members)

BOOST_AUTO_TEST_CASE(every_kind_of_write_is_refused_a_key_that_another_partition_has) {
  members.create_index("email", one_per_email).value();
  members.insert(member("ann", "a@x")).value();
  members.insert(member("zoe", "z@x")).value();

  BOOST_TEST(fails_with(members.insert(member("yan", "a@x")), errc::unique_violation,
                        "has the same email as entity (PartitionKey 'ann'"));
  BOOST_TEST(fails_with(members.merge(member("zoe", "a@x")), errc::unique_violation));
  BOOST_TEST(
      fails_with(members.update("ann", "", patch().set("email", "z@x")), errc::unique_violation));
  const auto in_group =
      members.commit(transaction().insert({"bob", "1"}).insert(member("bob", "z@x")));
  BOOST_TEST((in_group.error() == errc::unique_violation && in_group.error().operation() == 1U));
  const auto within = db.commit(store_transaction().add(
      "members", transaction().insert(member("bob", "new")).insert(member("yan", "new"))));
  BOOST_TEST((within.error() == errc::unique_violation && within.error().operation() == 1U));
  BOOST_TEST(members.count().value() == 2U);

  BOOST_TEST(members.update("ann", "", patch().set("email", "b@x")).value()["email"] == "b@x");
  members.merge({"ann", "", {{"name", "Ann"}}}).value();
  const filter by_email = prop("email") == "b@x";
  BOOST_TEST(members.explain(by_email)->index == "email");
  BOOST_TEST(members.query_page(by_email)->entities.at(0).partition_key == "ann");
  BOOST_TEST(members.query_page({}, {.order_by = {"email"}})->entities.size() == 2U);
  BOOST_TEST(members.verify_index("email")->faults == 0U);
}

BOOST_AUTO_TEST_CASE(a_key_is_free_once_its_entity_is_changed_deleted_or_expired) {
  members.create_index("email", one_per_email).value();
  members.set_expiry({"until"}).value();
  members.insert(member("ann", "x")).value();
  members.replace(member("ann", "y")).value();
  members.insert(member("zoe", "x")).value();
  members.erase("zoe", "").value();
  const datetime past = floor<ticks>(std::chrono::system_clock::now()) - 1h;
  members.insert({"yan", "", {{"email", "x"}, {"until", past}}}).value();
  members.insert(member("bob", "x")).value();
  BOOST_TEST(fails_with(members.insert(member("yan", "x")), errc::unique_violation, "'bob'"));
  reopen();
  BOOST_TEST(
      fails_with(db.open_table("members")->insert(member("zoe", "y")), errc::unique_violation));
}

BOOST_AUTO_TEST_CASE(entities_can_exchange_their_keys_in_one_transaction) {
  members.create_index("email", one_per_email).value();
  members.insert(member("ann", "x")).value();
  members.insert(member("zoe", "y")).value();
  db.commit(store_transaction().add(
                "members", transaction().merge(member("ann", "y")).merge(member("zoe", "x"))))
      .value();
  members.wait_for_index("email").value();
  BOOST_TEST(fails_with(members.insert(member("bob", "x")), errc::unique_violation, "'zoe'"));
  BOOST_TEST(fails_with(members.insert(member("bob", "y")), errc::unique_violation, "'ann'"));
}

BOOST_AUTO_TEST_CASE(of_concurrent_writers_of_one_key_exactly_one_wins) {
  members.create_index("email", one_per_email).value();
  for (int round = 0; round < 10; ++round) {
    const std::string email = std::to_string(round);
    std::vector<pending<etag>> inserts;
    for (const char* name : {"ann", "bob", "eve", "max", "yan", "zoe"})
      inserts.push_back(members.async().insert({name, email, {{"email", email}}}));
    std::map<errc, int> outcomes;
    for (pending<etag>& each : inserts) ++outcomes[each.wait().error().code()];
    BOOST_TEST((outcomes == std::map<errc, int>{{errc::ok, 1}, {errc::unique_violation, 5}}));
  }
}

BOOST_AUTO_TEST_CASE(writes_to_a_partition_keep_their_order_whether_or_not_they_claim_a_key) {
  members.create_index("email", one_per_email).value();
  std::vector<pending<etag>> writes;
  for (int i = 0; i < 50; ++i) {
    writes.push_back(members.async().insert(member("zoe", i % 2 == 0 ? "x" : "y")));
    writes.push_back(members.async().commit(transaction().erase("zoe", "")));
  }
  for (pending<etag>& each : writes) BOOST_TEST(each.wait().error() == errc::ok);
}

BOOST_AUTO_TEST_CASE(a_key_may_be_composite_partial_or_an_element_of_a_list) {
  members
      .create_index("seat", {.on = {"row", "seat"}, .where = prop("paid") == true, .unique = true})
      .value();
  members.create_index("aliases", {.on = {"aliases[]"}, .unique = true}).value();
  const auto seat = [](const char* name, int number, bool is_paid) {
    return entity(name, "", {{"row", "A"}, {"seat", number}, {"paid", is_paid}});
  };
  members.insert(seat("ann", 1, true)).value();
  members.insert(seat("bob", 2, true)).value();
  members.insert(seat("zoe", 1, false)).value();
  BOOST_TEST(fails_with(members.merge({"zoe", "", {{"paid", true}}}), errc::unique_violation,
                        "row and seat"));
  members.merge({"ann", "", {{"paid", false}, {"aliases", R"(["a", "b"])"}}}).value();
  members.merge({"zoe", "", {{"paid", true}}}).value();
  BOOST_TEST(fails_with(members.update("zoe", "", patch().append("aliases", "b")),
                        errc::unique_violation));
}

BOOST_AUTO_TEST_CASE(declaring_it_over_duplicates_fails_and_names_them) {
  for (const auto& [name, email] :
       {std::pair("ann", "x"), {"bob", "y"}, {"eve", "z"}, {"yan", "y"}, {"zoe", "x"}})
    members.insert(member(name, email)).value();
  const result<void> declared = members.create_index("email", one_per_email);
  for (const char* name : {"'ann'", "'bob'", "'yan'", "'zoe'"})
    BOOST_TEST(fails_with(declared, errc::unique_violation, name));
  BOOST_TEST(members.list_indexes()->empty());

  members.erase("yan", "").value();
  members.erase("zoe", "").value();
  members.ensure_index("email", one_per_email).value();
  BOOST_TEST(fails_with(members.insert(member("zoe", "x")), errc::unique_violation, "'ann'"));
  members.rebuild_index("email").value();
  BOOST_TEST(fails_with(members.insert(member("zoe", "z")), errc::unique_violation, "'eve'"));
  members.drop_index("email").value();
  BOOST_TEST(members.insert(member("zoe", "x")).error() == errc::ok);
}

BOOST_AUTO_TEST_CASE(a_transaction_obeys_a_local_unique_index_in_each_of_its_partitions) {
  members.create_index("email", {.on = {"email"}, .local = true, .unique = true}).value();
  std::vector<pending<std::vector<etag>>> racers;
  for (const char* row : {"1", "2", "3", "4"}) {
    racers.push_back(db.async().commit(store_transaction().add(
        "members", transaction().insert({"ann", row}).insert({"zoe", row, {{"email", "x"}}}))));
  }
  for (auto& each : racers) std::ignore = each.wait();
  BOOST_TEST(members.count().value() == 2U);
  BOOST_TEST(members.verify_index("email")->faults == 0U);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace tablecast::testing
