#include "planner.hpp"

#include "pool/key_layout.hpp"
#include "support/testing.hpp"

#include <algorithm>
#include <array>
#include <map>

namespace tablecast::testing {
namespace {

using namespace std::string_literals;

/// P and R stand for the two keys.
std::string plan_of(std::string_view short_text) {
  std::string text;
  for (const char c : short_text) {
    text += c;
    if (c == 'P') text += "artitionKey";
    if (c == 'R') text += "owKey";
  }
  std::string plan;
  for (const seek& each : plan_seeks(*filter::parse(text))) {
    plan += (plan.empty() ? "" : "; ") + std::string(to_string(access_of(each))) + ": " +
            describe(each);
  }
  return plan;
}

filter any_number_below(const char* key, int count) {
  std::vector<filter> choices(count);
  for (int i = 0; i < count; ++i) choices[i] = prop(key) == std::to_string(i);
  return filter::any_of(choices);
}

bool covers(const std::vector<seek>& seeks, const entity_key& key) {
  return std::ranges::any_of(seeks, [&](const seek& s) { return s.low <= key && key < s.high; });
}

}  // namespace

BOOST_AUTO_TEST_SUITE(planner)

BOOST_AUTO_TEST_CASE(key_conditions_become_seeks) {
  const std::string scan = "table scan: every key";
  const std::map<std::string, std::string> cases = {
      {"R eq 'r' and x eq 1 and P eq 'p'", "point: PartitionKey 'p', RowKey 'r'"},
      {"P eq '' and R le ''", "point: PartitionKey '', RowKey ''"},
      {"P eq 'p' and R gt 'a' and R le 'c'",
       "row range: PartitionKey 'p', RowKey after 'a' through 'c'"},
      {"P eq 'p' and startswith(R,'ab')",
       "row range: PartitionKey 'p', RowKey from 'ab' before 'ac'"},
      {"P eq 'p' and (R lt 'c' or R le 'b')", "row range: PartitionKey 'p', RowKey before 'c'"},
      {"P ge 'p' and P le 'p'", "partition: PartitionKey 'p'"},
      {"P eq 'p' and (R eq 'r' or x eq 1)", "partition: PartitionKey 'p'"},
      {"P eq 'p' and not (R eq 'r')", "partition: PartitionKey 'p'"},
      {"P gt 'a' and R eq 'r'", "partition range: PartitionKey after 'a'"},
      {"startswith(P,'a') or startswith(P,'b')",
       "partition range: PartitionKey from 'a' before 'c'"},
      {"(P eq 'b' or P eq 'a' or P eq 'b') and R eq 'r'",
       "point: PartitionKey 'a', RowKey 'r'; point: PartitionKey 'b', RowKey 'r'"},
      {"", scan},
      {"R eq 'r'", scan},
      {"P ne 'p'", scan},
      {"contains(P,'p')", scan},
      {"startswith(P,'')", scan},
      {"P eq 'p' or x eq 1", scan},
      {"false", ""},
      {"P lt ''", ""},
      {"P eq 'a' and P eq 'b'", ""},
      {"R gt 'b' and R lt 'a'", ""},
  };
  for (const auto& [text, plan] : cases) {
    BOOST_TEST_INFO(text);
    BOOST_TEST(plan_of(text) == plan);
  }
}

BOOST_AUTO_TEST_CASE(a_product_of_many_keys_falls_back_to_their_partitions) {
  BOOST_TEST(
      plan_seeks(any_number_below("PartitionKey", 64) && any_number_below("RowKey", 64)).size() ==
      4096U);
  const filter partitions = any_number_below("PartitionKey", 1000);
  const filter rows = any_number_below("RowKey", 1000);
  for (const filter& where : {partitions && rows, rows && partitions}) {
    const std::vector<seek> seeks = plan_seeks(where);
    BOOST_TEST(seeks.size() == 1000U);
    BOOST_TEST(covers(seeks, {"999", "999"}));
  }
}

BOOST_AUTO_TEST_CASE(an_operand_longer_than_any_key_still_divides_the_keys_rightly) {
  std::string longest;
  for (int i = 0; i < 1024; ++i) longest += "€";
  const std::string operand = longest + longest;
  BOOST_TEST(covers(plan_seeks(prop("PartitionKey") < operand), {longest, ""}));
  BOOST_TEST(!covers(plan_seeks(prop("PartitionKey") >= operand), {longest, ""}));
  BOOST_TEST(covers(plan_seeks(prop("PartitionKey") > operand), {"\uffff", ""}));
  BOOST_TEST(covers(plan_seeks(prop("PartitionKey") == longest), {longest, ""}));
}

BOOST_AUTO_TEST_CASE(a_filter_that_its_seeks_decide_matches_exactly_their_keys) {
  const std::vector<std::string> texts = {"", "a", "a ", "ab", "b", "é"};
  std::mt19937_64 random = seeded_random();
  const auto pick = [&](const auto& all) { return all[random() % std::size(all)]; };
  const auto random_comparison = [&] {
    const auto compared = prop(pick(std::array{"PartitionKey", "PartitionKey", "RowKey", "Name"}));
    const std::string text = pick(texts);
    return pick(std::array{compared == text, compared != text, (compared < text), compared <= text,
                           (compared > text), compared >= text, compared.starts_with(text),
                           compared.contains(text), compared == 1, !(compared == text)});
  };

  int decided = 0;
  for (int round = 0; round < 3000; ++round) {
    filter where = random_comparison();
    while (random() % 2 == 0)
      where = random() % 8 == 0 ? where || random_comparison() : where && random_comparison();
    if (to_string(residual_filter(where)) != "true") continue;
    ++decided;
    const std::vector<seek> seeks = plan_seeks(where);
    for (const std::string& partition : texts) {
      for (const std::string& row : texts)
        BOOST_TEST_REQUIRE(covers(seeks, {partition, row}) == where.matches({partition, row}));
    }
  }
  BOOST_TEST(decided > 300);
  const filter row_range = prop("PartitionKey") == "a" && prop("RowKey") >= "b";
  BOOST_TEST(to_string(residual_filter(row_range)) == "true");
}

BOOST_AUTO_TEST_SUITE_END()
BOOST_AUTO_TEST_SUITE(key_layout)

BOOST_AUTO_TEST_CASE(the_bytes_are_frozen) {
  BOOST_TEST(row_key_of({0x01020304, 0x0506}, "p\0q"s, "r") ==
             "\x01\x02\x03\x04\x05\x06p\x00\xffq\x00\x01\x10r"s);
}

BOOST_AUTO_TEST_CASE(stored_keys_sort_as_their_parts_do_and_decode) {
  const std::vector<std::string> rising = {"",   "\0"s, "\0\0"s, "\0\x01\x10"s, "\0\xff"s, "\x01",
                                           "10", "9",   "a",     "a\0"s,        "ab",      "\xff"};
  std::string previous;
  const auto comes_next = [&](const std::string& key) {
    return std::exchange(previous, key) < key;
  };
  for (const shard_ref shard : {shard_ref{1, 0}, {1, 255}, {1, 256}, {255, 0}, {256, 0}}) {
    for (const auto& partition : rising) {
      BOOST_TEST(comes_next(partition_start_key(shard, partition)));
      for (const auto& row : rising) {
        BOOST_TEST(comes_next(row_key_of(shard, partition, row)));
        entity_key decoded{"left", "over"};
        decode_row_key(previous, decoded);
        BOOST_TEST((decoded == entity_key{partition, row}));
      }
    }
  }
}

BOOST_AUTO_TEST_CASE(a_key_cut_before_its_row_is_corruption) {
  const std::string key = row_key_of({1, 0}, "p\0q"s, "");
  for (std::size_t length = 0; length < key.size(); ++length) {
    entity_key decoded;
    BOOST_TEST(
        fails_with(detail::capture<void>([&] { decode_row_key(key.substr(0, length), decoded); }),
                   errc::corruption));
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace tablecast::testing
