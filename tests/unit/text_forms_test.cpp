// The forms of text that the options file, the command line, the gateway and etcd's client share.

#include <tablecast/units.hpp>

#include "text.hpp"

#include <boost/test/unit_test.hpp>

namespace tablecast::testing {

BOOST_AUTO_TEST_SUITE(text_forms)

BOOST_AUTO_TEST_CASE(a_duration_is_a_number_and_a_unit) {
  const struct {
    const char* given;
    std::int64_t milliseconds;
    const char* written;
  } cases[] = {{"250ms", 250, "250ms"},
               {"1.001s", 1001, "1001ms"},
               {" 2 min ", 120'000, "2m"},
               {"1.5H", 5'400'000, "90m"},
               {"168h", 604'800'000, "7d"}};
  for (const auto& [given, milliseconds, written] : cases) {
    BOOST_TEST(parse_duration(given).value().count() == milliseconds, given);
    BOOST_TEST(format_duration(parse_duration(given).value()) == written);
  }
  for (const char* wrong : {"", "3", "s", "-1s", "6M", "1h30m", "nans", "99999999999999d"})
    BOOST_TEST(!parse_duration(wrong), wrong);
}

BOOST_AUTO_TEST_CASE(base64_is_read_only_as_it_is_written) {
  const std::pair<std::string, std::string> cases[] = {
      {"", ""}, {"f", "Zg=="}, {"fo", "Zm8="}, {"foo", "Zm9v"}, {{'\0', '\xff'}, "AP8="}};
  for (const auto& [bytes, text] : cases) {
    BOOST_TEST(to_base64(bytes) == text);
    BOOST_TEST(from_base64(text).value() == bytes);
  }
  for (const char* wrong : {"Z", "Zg", "Zh==", "AP8*", "Zm9v\n", "Zg==Zg=="})
    BOOST_TEST(!from_base64(wrong), wrong);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace tablecast::testing
