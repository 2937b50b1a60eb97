#include "json_value.hpp"

#include "support/testing.hpp"

namespace tablecast::testing {

BOOST_AUTO_TEST_SUITE(json_values)

BOOST_AUTO_TEST_CASE(keep_the_kind_and_text_of_each_part) {
  using kind = json_value::kind;
  const json_value parsed =
      parse_json(R"({"a": [9007199254740993, "é\n", false], "b": {"c": null}} )").value();

  BOOST_TEST_REQUIRE(parsed["a"].items.size() == 3U);
  BOOST_TEST((parsed["a"].is == kind::array));
  BOOST_TEST((parsed["a"].items[0].is == kind::number));
  BOOST_TEST(parsed["a"].items[0].text == "9007199254740993");
  BOOST_TEST(parsed["a"].items[1].text == "é\n");
  BOOST_TEST(parsed["a"].items[2].text == "false");
  BOOST_TEST(parsed["b"].items.size() == 1U);
  BOOST_TEST((parsed["absent"]["c"].is == kind::null));
}

BOOST_AUTO_TEST_CASE(a_byte_order_mark_is_skipped) {
  BOOST_TEST(parse_json("\uFEFF[1]").value().items.size() == 1U);
}

BOOST_AUTO_TEST_CASE(only_a_stream_may_go_on_after_its_first_value) {
  const std::string text = "{\"n\": 1}\n{\"n\": 2}";
  BOOST_TEST(parse_json(text, json_input::stream).value()["n"].text == "1");
  BOOST_TEST(parse_json(text).error().message() == "line 2: not JSON: more follows the value");
}

BOOST_AUTO_TEST_CASE(a_flaw_is_refused_with_its_line) {
  for (const char* text : {"\n", "[\n1,", "\n\"\xff\"", "\n\"\xe2", "\n<html>"})
    BOOST_TEST(parse_json(text).error().message().starts_with("line 2: not JSON"), text);
}

BOOST_AUTO_TEST_CASE(nesting_has_a_limit) {
  const auto nested = [](std::size_t depth) {
    return parse_json(std::string(depth, '[') + std::string(depth, ']'));
  };
  BOOST_TEST(nested(32).value().items.size() == 1U);
  BOOST_TEST(nested(33).error().message().ends_with("nested over 32 levels deep"));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace tablecast::testing
