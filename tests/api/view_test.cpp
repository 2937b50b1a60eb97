#include "api/open_store.hpp"

#include <cmath>
#include <limits>

namespace tablecast::testing {
namespace {

struct sales : open_store {
  sales() { films = db.create_table("sales", {sharding::hash}).value(); }

  void sell(const std::string& id, value shop, value amount) const {
    films.insert_or_replace({id, "", {{"shop", std::move(shop)}, {"amount", std::move(amount)}}})
        .value();
  }

  std::vector<view_row> groups(const view_query& asked = {}) const {
    return films.view("takings", asked).collect().value();
  }

  total takings() const { return groups().at(0).totals.at("amount"); }

  const view_options by_shop{.group_by = {"shop"}, .sum = {"amount"}};
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(views, sales)

BOOST_AUTO_TEST_CASE(groups_follow_inserts_changes_and_deletes_across_shards) {
  sell("1", "b", 10);
  sell("2", "a", 1.5);
  films.create_view("takings", by_shop).value();
  sell("3", "b", std::int64_t{20});
  sell("4", "b", "not a number");
  sell("5", nullptr, 7);

  const auto found = groups({.page_size = 1});
  BOOST_REQUIRE(found.size() == 2U);
  BOOST_TEST(found[0].group == std::vector<value>{"a"});
  BOOST_TEST(!found[0].totals.at("amount").whole_sum);
  BOOST_TEST(found[1].count == 3U);
  BOOST_TEST((found[1].totals.at("amount").whole_sum == 30));
  BOOST_TEST(found[1].totals.at("amount").average() == 15);

  sell("2", "b", 2);
  films.erase("1", "").value();
  BOOST_TEST(groups({.group = {"a"}}).empty());
  BOOST_TEST(groups({.group = {"b"}}).at(0).totals.at("amount").sum == 22);
  BOOST_TEST(films.verify_index("takings")->faults == 0U);
}

BOOST_AUTO_TEST_CASE(sums_are_exact_and_recover_from_values_that_are_not_finite) {
  films.create_view("takings", by_shop).value();
  sell("1", "a", 1e16);
  sell("2", "a", 1);
  sell("3", "a", -1e16);
  BOOST_TEST(takings().sum == 1);
  sell("4", "a", std::numeric_limits<double>::quiet_NaN());
  BOOST_TEST(std::isnan(takings().sum));
  sell("4", "a", std::numeric_limits<double>::infinity());
  BOOST_TEST(std::isinf(takings().sum));
  sell("4", "a", std::numeric_limits<std::int64_t>::max() - 1);
  BOOST_TEST((takings().whole_sum == std::numeric_limits<std::int64_t>::max()));
  sell("4", "a", 5e-324);
  films.erase("2", "").value();
  BOOST_TEST(takings().sum == 5e-324);
}

BOOST_AUTO_TEST_CASE(equal_numbers_share_a_group_and_arrays_count_in_each_of_theirs) {
  sell("1", 3, 1);
  sell("2", 3.0, 1);
  sell("3", R"(["x", "y", "x"])", 4);
  films.create_view("takings", by_shop).value();
  BOOST_TEST(groups().at(0).count == 2U);
  films.drop_index("takings").value();
  films.create_view("takings", {.group_by = {"shop[]"}, .sum = {"amount"}}).value();
  BOOST_TEST(groups().size() == 2U);
  BOOST_TEST(takings().sum == 4);
}

BOOST_AUTO_TEST_CASE(a_view_can_be_filtered_and_kept_for_each_tenant) {
  sell("1", "a", 1);
  sell("2", "a", 2);
  sell("3", "a", 3);
  films.create_view("takings", {.sum = {"amount"}, .where = prop("amount") > 1, .per_tenant = true})
      .value();
  BOOST_TEST(groups().size() == 2U);
  BOOST_TEST(groups().at(0).tenant == "2");
  BOOST_TEST(groups({.tenant = "3"}).at(0).totals.at("amount").sum == 3);
}

BOOST_AUTO_TEST_CASE(minimums_and_maximums_follow_changes_and_deletes) {
  sell("1", "a", 256);
  sell("2", "a", -1.5);
  films.create_view("takings", {.group_by = {"shop"}, .min = {"amount"}, .max = {"amount"}})
      .value();
  const auto extremes = [&](const char* shop) {
    view_row group = groups({.group = {shop}}).at(0);
    return to_string(group.min["amount"]) + ".." + to_string(group.max["amount"]);
  };
  sell("3", "a", 256);
  sell("4", "a", std::numeric_limits<double>::quiet_NaN());
  sell("5", "b", nullptr);
  BOOST_TEST(extremes("a") == "-1.5..256");
  BOOST_TEST(groups().at(0).count == 4U);
  BOOST_TEST((groups().at(1).min.empty() && groups().at(1).max.empty()));

  films.erase("1", "").value();
  sell("2", "a", std::int64_t{3});
  BOOST_TEST(extremes("a") == "3..256");
  sell("3", "b", "text");
  sell("5", "b", 7);
  BOOST_TEST(extremes("a") == "3..3");
  BOOST_TEST(extremes("b") == "7..text");
  sell("3", "b", "x" + repeated("é", 9000));
  BOOST_TEST(extremes("b") == "7..x" + repeated("é", 511));
  BOOST_TEST(films.verify_index("takings")->faults == 0U);
  BOOST_TEST(films.list_indexes()->at(0).definition.include.size() == 2U);
}

BOOST_AUTO_TEST_CASE(a_view_and_an_index_do_not_pass_for_each_other) {
  films.create_view("takings", by_shop).value();
  films.create_index("shop", {.on = {"shop"}}).value();
  BOOST_TEST(fails_with(films.view_page("shop"), errc::invalid_argument, "not a view"));
  BOOST_TEST(
      fails_with(films.query_page({}, {.index = "takings"}), errc::invalid_argument, "view"));
  BOOST_TEST(fails_with(films.view_page("takings", {.group = {"a", "b"}}), errc::invalid_argument));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace tablecast::testing
