#include "api/open_store.hpp"

#include <future>
#include <limits>

namespace warehouse {

struct item {
  std::string partition_key;
  int row_key = 0;
  std::uint8_t stock = 10;
  std::uint64_t views = 0;
  std::chrono::seconds shelved{};
  std::optional<double> price;
  std::vector<std::string> tags{"new"};
  tablecast::etag version;
};
BOOST_DESCRIBE_STRUCT(item, (),
                      (partition_key, row_key, stock, views, shelved, price, tags, version))

struct shelf {
  std::string partition_key, row_key;
  std::int8_t stock = 0;
  std::int64_t moved = 0;
  float weight = 0;
};
BOOST_DESCRIBE_STRUCT(shelf, (), (partition_key, row_key, stock, moved, weight))

}  // namespace warehouse

template <>
struct tablecast::mapping<warehouse::item> {
  static constexpr auto kind = "item";
  static constexpr std::tuple names{stored_as(&warehouse::item::views, "Views")};
};

namespace tablecast::testing {
namespace {

using warehouse::item;

struct stocked : open_store {
  stocked() { films.insert({"p", "r", {{"stock", 5}, {"name", "bolt"}}}).value(); }

  result<entity> change(const patch& changes) const { return films.update("p", "r", changes); }
  entity stored() const { return films.get("p", "r").value(); }
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(patches, stocked)

BOOST_AUTO_TEST_CASE(steps_apply_in_order_and_the_entity_comes_back_as_written) {
  patch changes;
  changes.increment("stock", -2).rename("stock", "left").increment("stock").rename("none", "left");
  changes.set_if_absent("name", "nut").remove("name").set_if_absent("name", "screw");
  changes.append("log", "a\"b").append("log", 2).set("sold", true);
  const entity written = change(changes).value();
  const property_map expected{{"left", 3},
                              {"stock", std::int64_t{1}},
                              {"name", "screw"},
                              {"log", R"(["a\"b",2])"},
                              {"sold", true}};
  BOOST_TEST((written.properties == expected), written);
  reopen();
  BOOST_TEST(written == stored());
}

BOOST_AUTO_TEST_CASE(an_increment_has_the_wider_type_or_fails) {
  using wide = std::numeric_limits<std::int64_t>;
  const struct {
    value before, amount, after;
    errc outcome = errc::ok;
  } cases[] = {
      {1, 1, 2},
      {1, std::int64_t{1}, std::int64_t{2}},
      {std::int64_t{1}, 0.5, 1.5},
      {0.5, 1, 1.5},
      {INT32_MAX, std::int64_t{1}, std::int64_t{1} << 31},
      {INT32_MAX, 1, INT32_MAX, errc::overflow},
      {wide::min(), -1, wide::min(), errc::overflow},
      {wide::max(), 1.0, wide::max(), errc::overflow},
      {1e308, 1e308, 1e308, errc::overflow},
      {"1", 1, "1", errc::type_mismatch},
      {1, "1", 1, errc::invalid_argument},
      {1, std::numeric_limits<double>::quiet_NaN(), 1, errc::invalid_argument},
  };
  for (const auto& each : cases) {
    change(patch().set("n", each.before)).value();
    BOOST_TEST(change(patch().increment("n", each.amount)).error().code() == each.outcome);
    BOOST_TEST(stored()["n"] == each.after);
  }
}

BOOST_AUTO_TEST_CASE(a_patch_that_fails_changes_nothing) {
  const entity before = stored();
  const auto after_a_step = [] { return patch().increment("stock"); };
  BOOST_TEST(fails_with(change(after_a_step().append("name", 1)), errc::type_mismatch, "name"));
  BOOST_TEST(fails_with(change(after_a_step().only_if(prop("stock") > 5)), errc::condition_failed,
                        "stock"));
  BOOST_TEST(fails_with(change(after_a_step().set("RowKey", "x")), errc::invalid_property_name));
  BOOST_TEST(fails_with(change(after_a_step().rename("name", "a b")), errc::invalid_property_name));
  BOOST_TEST(fails_with(change(after_a_step().only_if(prop("RowKey") == 1)), errc::invalid_filter));
  const std::string half(limits::string_units_max / 2, 'x');
  BOOST_TEST(
      fails_with(change(patch().append("a", half).append("a", half)), errc::value_too_large));
  patch many;
  for (std::size_t i = 0; i < limits::properties_max; ++i) many.set("n" + std::to_string(i), 1);
  BOOST_TEST(fails_with(change(many), errc::too_many_properties));
  while (many.steps().size() <= limits::patch_steps_max) many.remove("n0");
  BOOST_TEST(fails_with(change(many), errc::too_many_operations));
  BOOST_TEST(stored() == before);
}

BOOST_AUTO_TEST_CASE(an_absent_entity_is_made_only_on_request) {
  BOOST_TEST(fails_with(films.update("p", "new", patch().increment("n")), errc::not_found));
  const patch once = patch().increment("n").create_if_absent().only_if(prop("RowKey") == "new" &&
                                                                       !prop("Timestamp").exists());
  BOOST_TEST(films.update("p", "new", once).value()["n"] == std::int64_t{1});
  BOOST_TEST(fails_with(films.update("p", "new", once), errc::condition_failed));
}

BOOST_AUTO_TEST_CASE(concurrent_increments_lose_nothing_and_keep_to_their_condition) {
  change(patch().set("stock", 100)).value();
  const auto take_all = [&] {
    const patch take = patch().increment("stock", -3).only_if(prop("stock") >= 3);
    std::vector<pending<entity>> calls;
    calls.reserve(20);
    for (int i = 0; i < 20; ++i) calls.push_back(films.async().update("p", "r", take));
    std::vector<int> left;
    for (pending<entity>& each : calls) {
      const result<entity> outcome = each.wait();
      if (outcome.error() != errc::condition_failed)
        left.push_back(outcome->get<int>("stock").value());
    }
    return left;
  };
  std::array<std::future<std::vector<int>>, 4> takers;
  for (auto& each : takers) each = std::async(std::launch::async, take_all);
  std::vector<int> seen;
  for (auto& each : takers) std::ranges::copy(each.get(), std::back_inserter(seen));
  std::ranges::sort(seen);
  std::vector<int> expected;
  for (int left = 1; left < 100; left += 3) expected.push_back(left);
  BOOST_TEST(seen == expected);
}

BOOST_AUTO_TEST_CASE(a_member_starts_from_its_default_and_keeps_to_its_type) {
  const auto change_item = [&](const patch& changes) {
    return films.update<item>("p", 7, changes);
  };
  patch first;
  first.increment(&item::stock, -3).increment(&item::views).append(&item::tags, "sale");
  first.increment(&item::shelved, std::chrono::minutes(2)).set_if_absent(&item::price, 1.5);
  const item made = change_item(first.create_if_absent()).value();
  BOOST_TEST((made.row_key == 7 && made.stock == 7 && made.price == 1.5));
  BOOST_TEST(made.shelved.count() == 120);
  BOOST_TEST(made.tags == (std::vector<std::string>{"new", "sale"}));
  BOOST_TEST(films.get("p", 7)->etag == made.version);
  BOOST_TEST(films.get("p", 7).value()["Views"] == std::int64_t{1});

  BOOST_TEST(fails_with(change_item(patch().increment(&item::stock, -8)), errc::overflow, "255"));
  BOOST_TEST(fails_with(change_item(patch().increment(&item::stock, 249)), errc::overflow));
  BOOST_TEST(fails_with(change_item(patch().increment(&item::views, -2)), errc::overflow));
  BOOST_TEST(fails_with(change_item(patch().increment(&item::stock, 0.5)), errc::invalid_argument));
  BOOST_TEST(change_item(patch().increment(&item::stock, 248))->stock == 255);
  BOOST_TEST(change_item(patch().set(&item::tags, {}))->tags.empty());
  BOOST_TEST(!change_item(patch().remove(&item::price))->price);
}

BOOST_AUTO_TEST_CASE(an_increment_leaves_no_member_that_cannot_be_read) {
  using warehouse::shelf;
  BOOST_TEST(fails_with(change(patch().increment(&shelf::moved, 0.5)), errc::invalid_argument));
  change(patch().set("stock", 126.0).set("moved", 0.5).set("weight", 3e38)).value();
  BOOST_TEST(fails_with(change(patch().increment(&shelf::stock, 2)), errc::overflow));
  BOOST_TEST(fails_with(change(patch().increment(&shelf::moved)), errc::type_mismatch, "whole"));
  BOOST_TEST(fails_with(change(patch().increment(&shelf::weight, 3e38)), errc::overflow));
  BOOST_TEST(change(patch().increment(&shelf::stock))->get<int>("stock").value() == 127);
}

BOOST_AUTO_TEST_CASE(a_typed_patch_fits_only_its_own_kind) {
  BOOST_TEST(fails_with(change(patch().increment(&item::stock)), errc::condition_failed));
  BOOST_TEST(
      fails_with(change(patch().set(&item::stock, 1).create_if_absent()), errc::condition_failed));
  BOOST_TEST(
      fails_with(films.update<item>("p", "r", patch().increment("stock")), errc::condition_failed));
  BOOST_TEST(stored()["stock"] == 5);
}

BOOST_AUTO_TEST_CASE(a_write_whose_entity_does_not_fit_the_struct_says_that_it_was_made) {
  BOOST_TEST(fails_with(films.update<warehouse::shelf>("p", "r", patch().set("stock", 1000)),
                        errc::outcome_unknown, "was made"));
  BOOST_TEST(stored()["stock"] == 1000);
}

BOOST_AUTO_TEST_CASE(a_transaction_returns_what_it_leaves_and_a_check_writes_nothing) {
  films.insert({"p", "old"}).value();
  films.enable_feed().value();
  const entity checked = stored();
  transaction group;
  group.check("p", "r", prop("stock") == 5).check_absent("p", "none").erase("p", "old");
  group.update("p", "new", patch().increment("n").create_if_absent());
  const auto left = films.commit<entity>(group).value();
  BOOST_TEST((left == std::vector<std::optional<entity>>{checked, {}, {}, *films.get("p", "new")}));
  films.commit(transaction().check("p", "r", checked.etag)).value();
  BOOST_TEST(stored() == checked);
  const change_page fed = films.read_changes().value();
  BOOST_REQUIRE(fed.groups.size() == 1U);
  BOOST_TEST(fed.groups[0].changes.size() == 2U);
}

BOOST_AUTO_TEST_CASE(the_operation_at_fault_is_named_among_checks) {
  films.create_index("name", {.on = {"name"}, .local = true, .unique = true}).value();
  const auto after_two = [] { return transaction().check_absent("p", "a").insert({"p", "b"}); };
  const patch same_name = patch().set("name", "bolt").create_if_absent();
  const struct {
    transaction group;
    errc outcome;
    std::size_t blamed = 2;
  } cases[] = {
      {after_two().check("p", "none"), errc::not_found},
      {after_two().check("p", "r", etag(datetime())), errc::etag_mismatch},
      {after_two().check("p", "r", prop("stock") > 5), errc::condition_failed},
      {after_two().check_absent("p", "r"), errc::already_exists},
      {after_two().check("p", "b"), errc::duplicate_entity},
      {after_two().check("q", "r"), errc::mixed_partitions},
      {after_two().erase("p", "r").only_if(prop("stock") == 5).only_if(prop("x").exists()),
       errc::condition_failed},
      {after_two().update("p", "c", same_name).check("p", "r"), errc::unique_violation},
      {after_two().check("p", "r").update("p", "c", same_name), errc::unique_violation, 3},
      {transaction().check("p", "r").update("p", "c", same_name), errc::unique_violation, 1},
  };
  for (const auto& each : cases) {
    const error failure = films.commit(each.group).error();
    BOOST_TEST((failure == each.outcome && failure.operation() == each.blamed), failure);
  }
  BOOST_TEST(films.count().value() == 1U);
  BOOST_CHECK_THROW(transaction().only_if({}), std::logic_error);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace tablecast::testing
