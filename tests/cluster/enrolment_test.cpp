// Which directories can become nodes.

#include <tablecast/cluster.hpp>

#include "support/etcd_process.hpp"
#include "support/testing.hpp"

namespace tablecast::testing {
namespace {

struct lone_etcd {
  result<cluster_node> open(const std::string& folder, const std::string& name) const {
    return open_node(directory.path() / folder, {name, {etcd.url()}, "127.0.0.1:0"});
  }

  std::filesystem::path embedded_store(const std::string& folder) const {
    const table films = store::open(directory.path() / folder)->create_table("films").value();
    films.enable_feed().value();
    films.create_index("by-year", {{"year"}}).value();
    films.insert({"Drama", "Heat", {{"year", 1995}}}).value();
    return directory.path() / folder;
  }

  examples::etcd_process etcd;
  scratch_directory directory;
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(enrolment, lone_etcd)

BOOST_AUTO_TEST_CASE(an_embedded_store_becomes_the_first_node_with_its_data_in_place) {
  const std::filesystem::path path = embedded_store("old");
  const store first = open("old", "one").value();
  const store second = open("new", "two").value();
  BOOST_TEST(second.admin().status()->pools.at(0).name == "one");
  BOOST_TEST(second.admin().status()->pools.at(0).directory == path / "pools/default");

  const table films = second.open_table("films").value();
  second.admin().move("films", "Drama", "two").value();
  films.insert({"Drama", "Casino", {{"year", 1995}}}).value();
  BOOST_TEST(films.query_page(prop("year") == 1995, {.index = "by-year"})->entities.size() == 2U);
  BOOST_TEST(films.read_changes()->groups.size() == 2U);

  first.close();
  BOOST_TEST(fails_with(store::open(path), errc::locked, "node of a cluster"));
}

BOOST_AUTO_TEST_CASE(a_store_that_is_refused_still_opens_embedded) {
  const store first = open("first", "one").value();
  const std::filesystem::path path = embedded_store("old");
  BOOST_TEST(fails_with(open("old", "two"), errc::invalid_argument, "empty directory"));
  etcd.kill();
  BOOST_TEST(fails_with(open("old", "two"), errc::unavailable, "cannot reach etcd"));
  BOOST_TEST(store::open(path)->open_table("films")->count().value() == 1U);
}

BOOST_AUTO_TEST_CASE(a_name_and_a_directory_stay_together) {
  open("first", "one")->close();
  BOOST_TEST(fails_with(open("second", "ONE"), errc::already_exists));
  BOOST_TEST(fails_with(open("first", "two"), errc::invalid_argument, "is node one"));
  BOOST_TEST(fails_with(open("third", "no spaces"), errc::invalid_argument));
}

BOOST_AUTO_TEST_CASE(a_node_refuses_another_clusters_etcd) {
  open("first", "one")->close();
  node_options elsewhere{"one", {etcd.url()}, "127.0.0.1:0"};
  elsewhere.etcd_prefix = "/other/";
  open_node(directory.path() / "second", elsewhere)->close();
  BOOST_TEST(fails_with(open_node(directory.path() / "first", elsewhere), errc::invalid_argument,
                        "another cluster"));
}

BOOST_AUTO_TEST_CASE(a_member_of_etcd_that_is_down_is_passed_over) {
  const std::string nobody = "http://127.0.0.1:" + std::to_string(examples::unused_port());
  open_node(directory.path(), {"one", {nobody, etcd.url() + "/"}, "127.0.0.1:0"})
      ->create_table("films")
      .value();
  BOOST_TEST(fails_with(open_node(directory.path(), {"one", {}}), errc::invalid_argument, "etcd"));
}

BOOST_AUTO_TEST_CASE(a_catalog_of_more_keys_than_a_transaction_holds_reaches_every_node) {
  std::vector<assignment> entries;
  for (int i = 0; i < 2500; ++i) entries.push_back({std::to_string(i), "one"});
  const store first = open("first", "one").value();
  first.admin().assign("tenants", entries).value();
  const store second = open("second", "two").value();
  second.close();
  first.admin().assign("more", entries).value();
  first.close();
  // With the first node gone, it has only etcd to learn from.
  const admin alone = open("second", "two")->admin();
  BOOST_TEST(eventually([&] { return !alone.get_map("more").error(); }));
  BOOST_TEST(alone.get_map("more")->entries.size() == entries.size());
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace tablecast::testing
