// The numbers are written out, so that a change to <tablecast/limits.hpp> fails here.

#include "requests.hpp"
#include "support/testing.hpp"
#include "validation.hpp"

#include <tuple>

namespace tablecast::testing {
namespace {

using namespace std::chrono_literals;
using namespace std::string_literals;

entity holding(std::string name, value held) {
  return {"p", "r", {{std::move(name), std::move(held)}}};
}

entity with_properties(std::size_t count) {
  entity row("p", "r");
  for (std::size_t i = 0; i < count; ++i) row["n" + std::to_string(i)] = true;
  return row;
}

/// Of nearly 1 MiB, with "bulk" as its largest property.
entity sized(std::size_t bytes, std::string row_key = "r") {
  entity row("p", std::move(row_key), {{"bulk", binary(65'536)}, {"rest", binary()}});
  for (char name = 'a'; name < 'a' + 15; ++name) row[std::string(1, name)] = binary(65'000);
  row["rest"] = binary(bytes - size_of(row).value());
  return row;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(limit)

BOOST_AUTO_TEST_CASE(an_entity_is_measured_by_azures_formula) {
  constexpr std::size_t keys = 4 + (2 * 2);
  constexpr std::size_t name = 8 + 2;
  const std::vector<std::pair<value, std::size_t>> cases = {
      {"aé\U0001F600", 4 + (2 * 4)}, {binary(3), 4 + 3}, {true, 1},       {1, 4},
      {std::int64_t{1}, 8},          {1.0, 8},           {datetime(), 8}, {guid(), 16},
  };
  for (const auto& [held, bytes] : cases) {
    BOOST_TEST(*size_of(holding("n", held)) == keys + name + bytes);
  }
  BOOST_TEST(*size_of(holding("n", nullptr)) == keys);
}

BOOST_AUTO_TEST_CASE(each_entity_limit_is_exact_and_named) {
  const std::string emoji = "\U0001F600";
  const datetime first = std::chrono::sys_days(1601y / 1 / 1);
  const datetime past_last = std::chrono::sys_days(10'000y / 1 / 1);
  const struct {
    entity allowed, refused;
    errc code;
    const char *subject, *bound;
  } cases[] = {
      {{repeated("k", 1024), ""},
       {repeated("k", 1025), ""},
       errc::key_too_long,
       "PartitionKey",
       "1024"},
      {{"", repeated("€", 1024)}, {"", repeated("€", 1025)}, errc::key_too_long, "RowKey", "1024"},
      {{"", repeated(emoji, 512)},
       {"", repeated(emoji, 512) + "k"},
       errc::key_too_long,
       "RowKey",
       "1024"},
      {holding(repeated("é", 255), 1), holding(repeated("é", 256), 1), errc::property_name_too_long,
       "ééé", "255"},
      {holding("plot", repeated("s", 32'768)), holding("plot", repeated("s", 32'769)),
       errc::value_too_large, "'plot'", "32768"},
      {holding("plot", repeated(emoji, 16'384)), holding("plot", repeated(emoji, 16'384) + "s"),
       errc::value_too_large, "'plot'", "32768"},
      {holding("still", binary(65'536)), holding("still", binary(65'537)), errc::value_too_large,
       "'still'", "65536"},
      {holding("when", first), holding("when", first - ticks(1)), errc::invalid_value, "'when'",
       "1601"},
      {holding("when", past_last - ticks(1)), holding("when", past_last), errc::invalid_value,
       "'when'", "9999"},
      {with_properties(252), with_properties(253), errc::too_many_properties, "RowKey 'r'", "255"},
      {sized(1'048'576), sized(1'048'577), errc::entity_too_large, "'bulk'", "1048576"},
  };
  for (const auto& each : cases) {
    BOOST_TEST(size_of(each.allowed).error() == errc::ok);
    BOOST_TEST(fails_with(size_of(each.refused), each.code, each.subject));
    BOOST_TEST(fails_with(size_of(each.refused), each.code, each.bound));
  }
}

BOOST_AUTO_TEST_CASE(keys_ban_four_signs_and_the_controls) {
  for (int point = 0; point < 0x100; ++point) {
    const std::string character = point < 0x80
                                      ? std::string(1, static_cast<char>(point))
                                      : std::string{static_cast<char>(0xc0 | (point >> 6)),
                                                    static_cast<char>(0x80 | (point & 0x3f))};
    const bool banned = point < 0x20 || (point >= 0x7f && point <= 0x9f) || point == '/' ||
                        point == '\\' || point == '#' || point == '?';
    const errc expected = banned ? errc::invalid_key : errc::ok;
    BOOST_TEST(size_of({"a" + character, ""}).error() == expected, "code point " << point);
    BOOST_TEST(size_of({"", character + "a"}).error() == expected, "code point " << point);
  }
  BOOST_TEST(fails_with(size_of({"p", "a\nb"}), errc::invalid_key, "RowKey 'a\\x0ab'"));
}

BOOST_AUTO_TEST_CASE(text_must_be_utf8) {
  // Stray, cut short, overlong, a surrogate, and beyond U+10FFFF.
  for (const std::string bad : {"\x80", "\xff", "a\xc3", "\xe2\x82z", "\xf0\x9f\x98", "\xc0\xaf",
                                "\xe0\x80\xaf", "\xed\xa0\x80", "\xf4\x90\x80\x80"}) {
    BOOST_TEST(fails_with(size_of({bad, "r"}), errc::invalid_key, "UTF-8"));
    BOOST_TEST(fails_with(size_of({"p", bad}), errc::invalid_key, "UTF-8"));
    BOOST_TEST(fails_with(size_of(holding("title", bad)), errc::invalid_value, "'title'"));
    BOOST_TEST(fails_with(size_of(holding(bad, 1)), errc::invalid_property_name, "\\x"));
  }
  BOOST_TEST(size_of(holding("title", "\0\ud7ff\ue000\uffff\U0010FFFF"s)).error() == errc::ok);
}

BOOST_AUTO_TEST_CASE(property_names_are_identifiers) {
  for (const char* name : {"a", "_", "_1", "größe", "名前", "timestamp", "not"}) {
    BOOST_TEST(size_of(holding(name, 1)).error() == errc::ok);
  }
  for (const char* name :
       {"", "1a", "a-b", "a b", "a.b", "\U0001F600", "PartitionKey", "RowKey", "Timestamp"}) {
    BOOST_TEST(fails_with(size_of(holding(name, 1)), errc::invalid_property_name, name));
  }
}

BOOST_AUTO_TEST_CASE(table_names_are_letters_and_digits) {
  for (const auto& name : {"abc"s, "A12"s, "tables1"s, repeated("t", 63)}) {
    BOOST_TEST(check_table_name(name) == errc::ok);
  }
  for (const auto& name : {""s, "ab"s, repeated("t", 64), "1ab"s, "a_b"s, "abé"s, "Tables"s}) {
    BOOST_TEST(fails_with(check_table_name(name), errc::invalid_table_name, name));
  }
}

BOOST_AUTO_TEST_CASE(a_transaction_holds_100_operations) {
  transaction group;
  for (int i = 0; i < 100; ++i) group.erase("p", std::to_string(i));
  BOOST_TEST(write_request::of_transaction(group)->rows.size() == 100U);
  BOOST_TEST(fails_with(write_request::of_transaction(group.erase("p", "")),
                        errc::too_many_operations, "100"));
}

BOOST_AUTO_TEST_CASE(a_transactions_text_counts_as_utf8) {
  const auto hundred_of = [](std::size_t letters) {
    transaction group;
    const std::string text(letters, 'x');
    for (int i = 0; i < 100; ++i)
      group.insert({"p", std::to_string(i), {{"a", text}, {"b", text}}});
    return write_request::of_transaction(group);
  };
  BOOST_TEST(hundred_of(20'900).error() == errc::ok);
  BOOST_TEST(fails_with(hundred_of(21'000), errc::transaction_too_large));
}

BOOST_AUTO_TEST_CASE(a_transaction_stays_under_4_mib) {
  transaction three;
  for (const char* row : {"1", "2", "3"}) three.insert(sized(1'048'576, row));
  BOOST_TEST(write_request::of_transaction(transaction(three).insert(sized(1'048'575))).error() ==
             errc::ok);
  BOOST_TEST(fails_with(write_request::of_transaction(three.insert(sized(1'048'576))),
                        errc::transaction_too_large, "4194304"));
}

BOOST_AUTO_TEST_CASE(query_options_have_bounds) {
  const auto check = [](query_options options) {
    return query_request{{}, std::move(options)}.check();
  };
  using names = std::vector<std::string>;
  BOOST_TEST(check({.select = names(255, "a"), .page_size = 1000}) == errc::ok);
  BOOST_TEST(fails_with(check({.select = names(256, "a")}), errc::invalid_argument, "255"));
  BOOST_TEST(fails_with(check({.select = {"a,b"}}), errc::invalid_property_name, "'a,b'"));
  BOOST_TEST(fails_with(check({.page_size = 1001}), errc::invalid_argument, "1000"));
  BOOST_TEST(fails_with(check({.page_size = 0}), errc::invalid_argument, "page_size"));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace tablecast::testing
