#include "network/peers.hpp"

namespace tablecast::testing {

BOOST_FIXTURE_TEST_SUITE(limited_listeners, served_store)

BOOST_AUTO_TEST_CASE(a_reader_changes_nothing) {
  const listener served = listen({.access = {privilege::read}});
  const store remote = store::connect(served.address()).value();
  const table seen = remote.ensure_table("rows").value();
  BOOST_TEST(seen.count().value() == 1U);
  BOOST_TEST(fails_with(seen.insert({"p", "new"}), errc::forbidden, "only reading"));
  BOOST_TEST(fails_with(seen.commit(transaction().erase("p", "r")), errc::forbidden));
  BOOST_TEST(fails_with(remote.drop_table("rows"), errc::forbidden));
  const auto erasure = store_transaction().add("rows", transaction().erase("p", "r"));
  BOOST_TEST(fails_with(remote.commit(erasure), errc::forbidden));
  BOOST_TEST(rows.count().value() == 1U);
}

BOOST_AUTO_TEST_CASE(a_writer_administers_nothing) {
  const listener served = listen({.access = {privilege::write}});
  const store remote = store::connect(served.address()).value();
  const table seen = remote.ensure_table("rows").value();
  BOOST_TEST(seen.insert({"p", "new"}).error() == errc::ok);
  BOOST_TEST(fails_with(remote.ensure_table("other"), errc::forbidden, "create_table"));
  BOOST_TEST(fails_with(seen.set_expiry({.property = "n"}), errc::forbidden));
  BOOST_TEST(fails_with(remote.admin().status(), errc::forbidden));
  BOOST_TEST(fails_with(remote.admin().add_pool({"more"}), errc::forbidden));
}

BOOST_AUTO_TEST_CASE(named_tables_are_all_that_a_peer_sees) {
  db.create_table("secret").value();
  const listener served = listen({.access = {.tables = {"ROWS"}}});
  const store remote = store::connect(served.address()).value();
  BOOST_TEST(remote.list_tables().value() == std::vector<std::string>{"rows"});
  remote.open_table("rows")->create_index("n", {.on = {"n"}}).value();
  BOOST_TEST(remote.admin().ranges("rows.n")->size() == 1U);
  for (const char* hidden : {"secret", "absent", "secret.rows", ""}) {
    BOOST_TEST(fails_with(remote.open_table(hidden), errc::forbidden));
    BOOST_TEST(fails_with(remote.admin().annotations(hidden), errc::forbidden));
  }
  const auto allowed = store_transaction().add("rows", transaction().insert({"p", "new"}));
  const table_key secret{"secret", "p", "r"};
  BOOST_TEST(fails_with(remote.get_many({{"rows", "p", "r"}, secret}), errc::forbidden));
  BOOST_TEST(fails_with(remote.commit(store_transaction(allowed).if_unchanged(secret, {})),
                        errc::forbidden));
  BOOST_TEST(fails_with(
      remote.commit(store_transaction(allowed).add("secret", transaction().insert({"p", "r"}))),
      errc::forbidden));
  BOOST_TEST(remote.commit(allowed).error() == errc::ok);
  BOOST_TEST(remote.get_many({{"rows", "p", "new"}})->at(0).has_value());
  BOOST_TEST(fails_with(remote.admin().events(), errc::forbidden));
  BOOST_TEST(fails_with(remote.admin().drain_pool("rows"), errc::forbidden));
}

BOOST_AUTO_TEST_CASE(wrong_settings_are_refused_with_their_cause) {
  for (const char* address : {"localhost", ":1", "a:b", "a:65536", "http://a:1", "::1:1"}) {
    BOOST_TEST(fails_with(store::connect(address), errc::invalid_argument, "not an address"));
  }
  const listener served = listen();
  BOOST_TEST(fails_with(db.listen({served.address()}), errc::io_error, "in use"));
  BOOST_TEST(fails_with(store::connect(served.address())->listen({"127.0.0.1:0"}),
                        errc::invalid_argument, "embedded"));
  BOOST_TEST(fails_with(db.listen({.address = "127.0.0.1:0", .access = {.tables = {"a b"}}}),
                        errc::invalid_table_name));
  BOOST_TEST(fails_with(db.listen({.address = "127.0.0.1:0", .allowed_directories = {""}}),
                        errc::invalid_argument, "cannot allow"));
  BOOST_TEST(fails_with(db.listen({.address = "127.0.0.1:0", .access_file = "access.toml"}),
                        errc::invalid_argument, "needs TLS"));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace tablecast::testing
