#include <tablecast/filter.hpp>

#include "filter_node.hpp"
#include "support/testing.hpp"

#include <limits>
#include <map>

namespace tablecast::testing {
namespace {

using namespace std::string_literals;
using doubles = std::numeric_limits<double>;

result<bool> use(const filter& where) {
  return detail::capture<bool>([&] { return where.matches({}); });
}

}  // namespace

BOOST_AUTO_TEST_SUITE(filters)

BOOST_AUTO_TEST_CASE(good_text_is_read_as_meant) {
  const std::map<std::string, std::string> cases = {
      {" \t\r\n", "true"},
      {"a eq 'it''s'", "a eq 'it''s'"},
      {"a ne''", "a ne ''"},
      {"a ge -2147483648 and a le 42l", "a ge -2147483648 and a le 42L"},
      {"a lt 4.250 or a gt 1E3", "a lt 4.25 or a gt 1000.0"},
      {"a lt INF and a gt -INF", "a lt Infinity and a gt -Infinity"},
      {"a eq datetime'2008-07-10T02:00+02:00'", "a eq datetime'2008-07-10T00:00:00Z'"},
      {"a eq X'0AFF' or a eq binary''", "a eq X'0aff' or a eq X''"},
      {"a or b and c", "a eq true or (b eq true and c eq true)"},
      {"(a or b)and(c)", "(a eq true or b eq true) and c eq true"},
      {"not a eq 1 and b eq false", "not a eq 1 and b eq false"},
      {"not(a eq 1 and not not b)", "not (a eq 1 and not not b eq true)"},
      {"1 lt a and 2 ge a and 'x' eq b", "a gt 1 and a le 2 and b eq 'x'"},
      {"startswith( a , 'x' ) eq true", "startswith(a,'x')"},
      {"contains(a,'x') ne true", "not contains(a,'x')"},
      {"größe eq 1 or false", "größe eq 1"},
      {"or eq 1 or contains eq 2 or X eq 3 or NaN eq 4",
       "or eq 1 or contains eq 2 or X eq 3 or NaN eq 4"},
  };
  for (const auto& [text, meaning] : cases) BOOST_TEST(to_string(*filter::parse(text)) == meaning);
}

BOOST_AUTO_TEST_CASE(a_long_or_matches_what_one_of_its_operands_does) {
  std::mt19937_64 random = seeded_random();
  const auto any_value = [&]() -> value {
    const int number = static_cast<int>(random() % 40) - 20;
    const value all[] = {number,
                         std::int64_t{number},
                         number / 2.0,
                         doubles::quiet_NaN(),
                         std::to_string(number),
                         "",
                         number > 0,
                         datetime(ticks(number))};
    return all[random() % std::size(all)];
  };
  const auto any_comparison = [&] {
    const auto op = static_cast<comparison>(random() % 3 == 0 ? random() % 8 : 0);
    return filter(random() % 2 == 0 ? "a" : "b", op, is_function(op) ? "1" : any_value());
  };
  std::size_t matched = 0;
  for (int round = 0; round < 300; ++round) {
    std::vector<filter> operands(12 + (random() % 10));
    for (filter& each : operands) {
      each = any_comparison();
      while (random() % 2 == 0) each = each && any_comparison();
      if (random() % 200 == 0) each = !each;
    }
    const filter whole = filter::any_of(operands);
    for (int i = 0; i < 50; ++i) {
      const entity row("p", "r", {{"a", any_value()}, {"b", i % 5 == 0 ? value() : any_value()}});
      const bool expected =
          std::ranges::any_of(operands, [&](const filter& each) { return each.matches(row); });
      BOOST_TEST_REQUIRE(whole.matches(row) == expected, to_string(whole) << " on " << row);
      matched += expected ? 1 : 0;
    }
  }
  BOOST_TEST((matched > 1500 && matched < 13'500), matched);
}

BOOST_AUTO_TEST_CASE(a_long_or_costs_an_entity_few_comparisons) {
  std::vector<filter> operands;
  for (int i = 0; i < 500; ++i) {
    operands.push_back(prop("RowKey") == "profile" && prop("PartitionKey") == std::to_string(i));
    operands.push_back(prop("n") >= 2 * i && prop("n") < (2 * i) + 1);
  }
  const operand_index index(operands);
  std::size_t tests = 0;
  const entity row("7", "profile", {{"n", 400}, {"PartitionKey", "7"}, {"RowKey", "profile"}});
  index.any_of([&](std::string_view name) { return value_view::of(row[name]); },
               [&](const filter& /*operand*/) { return ++tests == 0; });
  BOOST_TEST(tests == 2U);
  BOOST_TEST(cost_of(filter::any_of(operands)) < 32U);

  for (filter& each : operands)
    each = prop("kind") == "x" && filter("text", comparison::contains, "y");
  BOOST_TEST(cost_of(filter::any_of(operands)) >= 2000U);
}

BOOST_AUTO_TEST_CASE(bad_text_is_refused_with_a_reason) {
  const std::map<std::string, std::string> cases = {
      {"a eq", "found the end"},
      {"é = 1", "found '=' at character 3"},
      {"a EQ 1", "found 'EQ'"},
      {"a eq b", "single quotes"},
      {"a eq \"x\"", "single quotes"},
      {"a eq null", "found 'null'"},
      {"a eq 'it's'", "found 's'"},
      {"a eq 'x", "not closed"},
      {"a eq 2147483648", "ends in L"},
      {"a eq 9223372036854775808L", "Int64"},
      {"a eq 1e999", "Double"},
      {"a eq 1.2.3", "not a number"},
      {"a eq datetime'2023-02-29'", "not a date"},
      {"a eq guid'1'", "not a guid"},
      {"a eq X'abc'", "hex digits"},
      {"a eq '\xff'", "UTF-8"},
      {"a eq 1 and", "a property name"},
      {"a eq 1 && b eq 2", "found '&'"},
      {"a eq 1\0"s, "not a number"},
      {"a-b eq 1", "a property name"},
      {"1 eq 1", "a property name"},
      {"'x' and a", "one of eq"},
      {"(a eq 1", "expected ')'"},
      {"a eq 1)", "found ')'"},
      {"()", "a property name"},
      {"endswith(a,'x')", "'endswith'"},
      {"startswith(a,1)", "needs a string"},
      {"startswith(a,'x') eq 1", "true or false"},
      {repeated("n", 256) + " eq 1", "255"},
  };
  for (const auto& [text, reason] : cases) {
    BOOST_TEST_INFO(text);
    BOOST_TEST(fails_with(filter::parse(text), errc::invalid_filter, reason));
  }
}

BOOST_AUTO_TEST_CASE(the_limits_of_text_are_exact) {
  const auto check = [](std::size_t limit, auto text_of_size) {
    const auto longest = filter::parse(text_of_size(limit));
    BOOST_TEST(filter::parse(to_string(*longest)).error() == errc::ok);
    for (const std::size_t size : {limit + 1, limit + 20'000}) {
      BOOST_TEST(fails_with(filter::parse(text_of_size(size)), errc::invalid_filter,
                            std::to_string(limit)));
    }
  };
  check(262'144, [](std::size_t n) { return "a eq '" + repeated("x", n - 7) + "'"; });
  check(2000, [](std::size_t n) { return "a" + repeated(" or a", n - 1); });
  check(128, [](std::size_t n) { return repeated("(", n) + "a" + repeated(")", n); });
  check(128, [](std::size_t n) { return repeated("not ", n) + "a"; });
}

BOOST_AUTO_TEST_CASE(the_limits_of_the_builder_are_exact) {
  const filter leaf = prop("a") == 1;
  filter deep = leaf;
  for (int level = 0; level < 128; ++level) deep = level % 2 == 0 ? deep && leaf : deep || leaf;
  BOOST_TEST(use(*filter::parse(to_string(deep))).error() == errc::ok);
  BOOST_TEST(fails_with(use(!deep), errc::invalid_filter, "128"));

  const filter wide = filter::any_of(std::vector(2000, leaf));
  BOOST_TEST(use(wide).error() == errc::ok);
  BOOST_TEST(fails_with(use(wide || leaf), errc::invalid_filter, "2000"));

  filter doubled = leaf;
  for (int level = 0; level < 100; ++level) doubled = doubled && !doubled;
  BOOST_TEST(fails_with(use(doubled), errc::invalid_filter, "2000"));
}

BOOST_AUTO_TEST_CASE(an_illegal_part_spoils_the_whole_filter_and_its_text) {
  for (const filter& bad : {prop("a eq 1 or b") == 1, prop("a") == nullptr, prop("a") == "\xff"}) {
    for (const filter& whole : {bad, !bad, filter() || bad, bad && prop("b") == 1}) {
      BOOST_TEST(fails_with(use(whole), errc::invalid_filter, "'a"));
      BOOST_TEST(fails_with(filter::parse(to_string(whole)), errc::invalid_filter));
    }
  }
}

BOOST_AUTO_TEST_CASE(a_name_that_is_a_keyword_needs_the_builder) {
  for (const char* name : {"not", "true", "false"}) {
    const filter built = prop(name) == true;
    BOOST_TEST(built.matches({"p", "r", {{name, true}}}));
    BOOST_TEST(fails_with(filter::parse(to_string(built)), errc::invalid_filter));
  }
}

BOOST_AUTO_TEST_CASE(operands_never_become_syntax_and_survive_as_text) {
  const std::vector<value> operands = {
      "x' or a ne 'x",
      "'",
      "''",
      "') or true or contains(a,'",
      "\\'",
      "a\0b\n"s,
      "42",
      "NaN",
      binary{std::byte{'\''}},
      false,
      std::numeric_limits<int>::min(),
      std::numeric_limits<std::int64_t>::min(),
      std::int64_t{1},
      1.0,
      -0.0,
      1e21,
      0.1 + 0.2,
      doubles::max(),
      doubles::denorm_min(),
      doubles::infinity(),
      -doubles::infinity(),
      doubles::quiet_NaN(),
      datetime(ticks(-1)),
      guid{{0xff}},
  };
  for (const value& operand : operands) {
    const filter built = prop("a") == operand;
    BOOST_TEST(!built.matches({"p", "r", {{"a", "other"}}}));
    const filter parsed = filter::parse(to_string(built)).value();
    // As text, since NaN does not equal itself.
    BOOST_TEST(to_string(parsed.root().operand) == to_string(operand));
    BOOST_TEST((parsed.root().operand.type() == operand.type()));
  }
}

BOOST_AUTO_TEST_CASE(numbers_compare_by_value_and_other_kinds_only_differ) {
  entity row("p", "r",
             {{"i", 3},
              {"l", std::int64_t{3}},
              {"d", 3.0},
              {"odd", (std::int64_t{1} << 53) + 1},
              {"round", 0x1p53},
              {"sold", *parse_datetime("2024-01-01")},
              {"s", "Star"},
              {"unset", nullptr},
              {"nan", doubles::quiet_NaN()},
              {"high", "\U0001F600"},
              {"yes", true}});
  row.etag = etag(*parse_datetime("2024-01-01"));
  for (const char* text :
       {"not (absent eq 1)", "i eq 3 and l eq 3 and l eq 3L", "d eq 3 and d eq 3L and d lt 3.5",
        "i eq 3L and i eq 3.0 and l eq 3.0 and i gt 2L and i gt 2.5 and l lt 3.5",
        "odd gt 9007199254740992.0 and round lt 9007199254740993L and round eq 9007199254740992L",
        "odd lt Infinity and i gt -Infinity", "s ne 1 and i ne '3' and sold ne '2024-01-01'",
        "s lt 'star' and s gt 'Sta'", "high gt '\uffff'", "nan ne 1.0 and nan ne NaN",
        "yes and yes gt false", "startswith(s,'') and contains(s,'') and contains(s,'ta')",
        "PartitionKey eq 'p' and RowKey eq 'r' and Timestamp eq datetime'2024-01-01'"}) {
    BOOST_TEST(filter::parse(text)->matches(row), text);
  }
  for (const char* text :
       {"absent ne 1 or absent lt 1 or unset ne 1", "I eq 3", "i ne 3L or i lt 2L or i le 2.5",
        "odd eq 9007199254740992.0 or round eq 9007199254740993L",
        "s lt 1 or s le 1 or yes lt 1 or sold lt '2030' or i le '9' or i lt NaN",
        "s eq 1 or s gt 1 or s ge 1", "nan eq NaN or nan lt 1.0 or nan ge 1.0", "i or s",
        "startswith(s,'star') or startswith(s,'Stars') or contains(i,'')"}) {
    BOOST_TEST(!filter::parse(text)->matches(row), text);
  }
  BOOST_TEST(filter::all_of({}).matches(row));
  BOOST_TEST(!filter::any_of({}).matches(row));
}

BOOST_AUTO_TEST_CASE(a_key_or_timestamp_compared_with_another_type_shows_the_right_spelling) {
  const std::map<std::string, std::string> cases = {
      {"PartitionKey lt 1995", "PartitionKey lt '1995'"},
      {"a eq 1 or not (7L le RowKey)", "RowKey ge '7'"},
      {"RowKey ne 2.50", "RowKey ne '2.50'"},
      {"RowKey eq 007", "RowKey eq '007'"},
      {"PartitionKey", "PartitionKey eq 'true'"},
      {"Timestamp lt '2021-06-01'", "Timestamp lt datetime'2021-06-01T00:00:00Z'"},
      {"Timestamp gt 1600000000", "written like datetime'"},
      {"startswith(Timestamp,'2021')", "written like datetime'"},
  };
  for (const auto& [text, spelling] : cases) {
    BOOST_TEST_INFO(text);
    BOOST_TEST(fails_with(filter::parse(text), errc::invalid_filter, spelling));
  }
  BOOST_TEST(fails_with(use(!(prop("RowKey") == 5)), errc::invalid_filter, "RowKey eq '5'"));
  for (const char* text : {"PartitionKey lt 1995", "RowKey ne 2.5", "Timestamp le 'z'"})
    BOOST_TEST(!filter::parse(text, on_key_mismatch::match_nothing)->matches({"p", "r"}), text);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace tablecast::testing
