#include <tablecast/entity.hpp>
#include <tablecast/keys.hpp>

#include "support/testing.hpp"

#include <algorithm>
#include <array>
#include <limits>
#include <map>
#include <tuple>

namespace tablecast::testing {
namespace {

using namespace std::chrono_literals;
using namespace std::string_literals;
using std::chrono::sys_days;
using std::chrono::sys_seconds;

constexpr auto int64_min = std::numeric_limits<std::int64_t>::min();
constexpr auto int64_max = std::numeric_limits<std::int64_t>::max();

/// Every text of up to two characters that need escaping, or lie next to one that does.
std::vector<std::string> awkward_texts() {
  const std::vector<std::string> characters = {
      "",  "\0"s, "\x1f", " ",  "!", "#", "%",    "&",      ".",      "/",      "0", "2F",
      "?", "@",   "[",    "\\", "]", "~", "\x7f", "\u0080", "\u009f", "\u00a0", "é", "\U0001F600"};
  std::vector<std::string> texts;
  for (const auto& first : characters) {
    for (const auto& second : characters) texts.push_back(first + second);
  }
  return texts;
}

bool is_legal_key(const std::string& key) { return static_cast<bool>(size_of({key, key})); }

bool rises(const std::vector<std::string>& keys) {
  return std::ranges::adjacent_find(keys, std::greater_equal<>()) == keys.end();
}

}  // namespace

BOOST_AUTO_TEST_SUITE(keys)

BOOST_AUTO_TEST_CASE(escaping_makes_any_text_legal_and_can_be_undone) {
  BOOST_TEST(escape_key("F/X2: 100% é?") == "F%2FX2: 100%25 é%3F");
  for (const auto& text : awkward_texts()) {
    const std::string key = escape_key(text);
    BOOST_TEST(is_legal_key(key), key);
    BOOST_TEST(unescape_key(key).value() == text);
  }
}

BOOST_AUTO_TEST_CASE(unescaping_refuses_what_escaping_cannot_make) {
  for (const char* key : {"%", "a%2", "%zz", "%2f", "%41", "a/b", "%C2"}) {
    BOOST_TEST(fails_with(unescape_key(key), errc::invalid_key, key));
  }
}

BOOST_AUTO_TEST_CASE(composite_keys_have_a_frozen_form) {
  BOOST_TEST(make_key("acme", 2024y / 1 / 5, 42) == "acme!2024-01-05!00000000000000000042!");
  BOOST_TEST(make_key("a b/!", -1) == "a%20b0 2F%21!-9223372036854775807!");
  BOOST_TEST(make_key(sys_days(2024y / 1 / 5), sys_days(2024y / 1 / 5) + 90min, guid{{0xab}}) ==
             "2024-01-05!2024-01-05T01:30:00.0000000Z!ab000000-0000-0000-0000-000000000000!");
}

BOOST_AUTO_TEST_CASE(composite_keys_sort_by_their_parts) {
  std::map<std::tuple<std::string, std::string>, std::string> by_parts;
  for (const auto& first : awkward_texts()) {
    for (const char* second : {"", " ", "\U0001F600"}) {
      by_parts[{first, second}] = make_key(first, second);
    }
  }
  std::vector<std::string> made;
  for (const auto& [parts, key] : by_parts) made.push_back(key);
  BOOST_TEST(rises(made));
  BOOST_TEST(std::ranges::all_of(made, is_legal_key));

  BOOST_TEST(rises({make_key(int64_min), make_key(-10), make_key(-9), make_key(0), make_key(9U),
                    make_key(10), make_key(int64_max), make_key(~std::uint64_t{0})}));
  BOOST_TEST(rises({make_key(999y / 12 / 31), make_key(2024y / 9 / 1), make_key(2024y / 10 / 1)}));
  BOOST_TEST(rises({make_key(sys_seconds::min()), make_key(sys_seconds(-1s)),
                    make_key(datetime(ticks(-1))), make_key(datetime()),
                    make_key(datetime(ticks(1))), make_key(sys_seconds::max())}));
}

BOOST_AUTO_TEST_CASE(leading_parts_are_a_prefix_of_their_own_keys_only) {
  for (const auto& tail : awkward_texts()) {
    BOOST_TEST(make_key("acme" + tail, 1).starts_with(make_key("acme")) == tail.empty());
  }
}

BOOST_AUTO_TEST_SUITE_END()
BOOST_AUTO_TEST_SUITE(values)

BOOST_AUTO_TEST_CASE(the_cpp_type_decides_the_property_type) {
  const std::vector<std::tuple<value, std::string, std::string>> cases = {
      {nullptr, "Null", ""},
      {"text", "String", "text"},
      {binary{std::byte{0x0a}, std::byte{0xff}}, "Binary", "0aff"},
      {true, "Boolean", "true"},
      {std::uint16_t{65'535}, "Int32", "65535"},
      {-7, "Int32", "-7"},
      {7U, "Int64", "7"},
      {int64_min, "Int64", "-9223372036854775808"},
      {2.0F, "Double", "2.0"},
      {0.1, "Double", "0.1"},
      {-std::numeric_limits<double>::infinity(), "Double", "-Infinity"},
      {std::numeric_limits<double>::quiet_NaN(), "Double", "NaN"},
      {sys_days(2024y / 2 / 29), "DateTime", "2024-02-29T00:00:00Z"},
      {sys_seconds() - 1ns, "DateTime", "1969-12-31T23:59:59.9999999Z"},
      {guid{{0xab}}, "Guid", "ab000000-0000-0000-0000-000000000000"},
  };
  for (const auto& [given, type, text] : cases) {
    BOOST_TEST(to_string(given.type()) == type);
    BOOST_TEST(to_string(given) == text);
  }
}

BOOST_AUTO_TEST_CASE(a_value_is_read_only_as_its_own_type) {
  const entity row("p", "r", {{"year", 1995}});
  BOOST_TEST(row.get<int>("year").value() == 1995);
  BOOST_TEST(!row.get<std::string>("year"));
  BOOST_TEST(!row.get<int>("Year"));
  BOOST_TEST(row["year"] != value(1995.0));
  BOOST_TEST(fails_with(detail::capture<double>([&] { return row["year"].as<double>(); }),
                        errc::type_mismatch, "Int32, not Double"));
}

BOOST_AUTO_TEST_CASE(a_number_is_returned_if_it_fits_and_never_passes_for_absent) {
  const std::int64_t odd = (std::int64_t{1} << 53) + 1;
  const entity row("p", "r",
                   {{"small", 7},
                    {"wide", std::int64_t{41}},
                    {"whole", 3.0},
                    {"odd", odd},
                    {"half", 2.5},
                    {"huge", 1e300},
                    {"below", -1},
                    {"digits", "12"},
                    {"title", "12 Angry Men"},
                    {"nan", std::numeric_limits<double>::quiet_NaN()}});
  BOOST_TEST(row.get<int>("wide").value_or(0) == 41);
  BOOST_TEST(row.get<int>("whole").value_or(0) == 3);
  BOOST_TEST(row.get<std::int64_t>("small").value_or(0) == 7);
  BOOST_TEST(row.get<double>("wide").value_or(0) == 41.0);
  const auto is_refused = [&]<class T>(T /*type*/, const char* name) {
    return fails_with(detail::capture<void>([&] { row.get<T>(name); }), errc::type_mismatch, name);
  };
  for (const char* name : {"odd", "half", "huge", "nan", "digits"}) BOOST_TEST(is_refused(0, name));
  BOOST_TEST(!row.get<int>("title"));
  BOOST_TEST(is_refused(0.0, "odd"));
  BOOST_TEST(is_refused(0U, "below"));
  BOOST_TEST(is_refused(0.0F, "huge"));
}

BOOST_AUTO_TEST_CASE(a_time_beyond_the_reach_of_ticks_does_not_wrap_around) {
  using std::chrono::sys_time;
  BOOST_TEST(value(sys_seconds::max()) == value(datetime::max()));
  BOOST_TEST(value(sys_days::max()) == value(datetime::max()));
  BOOST_TEST(value(sys_time<std::chrono::milliseconds>::min()) == value(datetime::min()));
  BOOST_TEST(to_string(value(sys_time<std::chrono::nanoseconds>::max())) ==
             "2262-04-11T23:47:16.8547758Z");
}

BOOST_AUTO_TEST_CASE(dates_are_read_as_iso_8601) {
  const std::map<std::string, std::string> cases = {
      {"2024-02-29", "2024-02-29T00:00:00Z"},
      {"2024-02-29T10:20", "2024-02-29T10:20:00Z"},
      {"2024-02-29T10:20:30.1500Z", "2024-02-29T10:20:30.15Z"},
      {"2024-03-01T01:00:00+02:00", "2024-02-29T23:00:00Z"},
      {"1999-12-31T23:30-00:30", "2000-01-01T00:00:00Z"},
      {"1601-01-01T00:00:00.0000001Z", "1601-01-01T00:00:00.0000001Z"},
      {"9999-12-31T23:59:59.9999999Z", "9999-12-31T23:59:59.9999999Z"},
  };
  for (const auto& [text, shown] : cases) BOOST_TEST(to_string(*parse_datetime(text)) == shown);
  for (const char* text :
       {"", "2023-02-29", "2024-00-01", "2024-13-01", "2024-1-1", "2024-01-01T", "2024-01-01 10:00",
        "2024-01-01T24:00", "2024-01-01T10:60", "2024-01-01T10:00:60", "2024-01-01T10:00:00.",
        "2024-01-01T10:00:00.12345678", "2024-01-01T10:00+2", "2024-01-01T10:00Zx"}) {
    BOOST_TEST(fails_with(parse_datetime(text), errc::invalid_value, text));
  }
}

BOOST_AUTO_TEST_CASE(guids_are_read_in_one_form) {
  BOOST_TEST(to_string(*guid::parse("C9DA6455-213D-42c9-9a79-3E9149A57833")) ==
             "c9da6455-213d-42c9-9a79-3e9149a57833");
  for (const char* text :
       {"", "c9da6455213d42c99a793e9149a57833", "c9da645-5213d-42c9-9a79-3e9149a57833",
        "c9da6455-213d-42c9-9a79-3e9149a5783", "g9da6455-213d-42c9-9a79-3e9149a57833"}) {
    BOOST_TEST(fails_with(guid::parse(text), errc::invalid_value, text));
  }
}

BOOST_AUTO_TEST_CASE(etags_have_azures_form) {
  const std::string text = "W/\"datetime'2021-09-21T00%3A54%3A03.1536324Z'\"";
  const etag version(*parse_datetime("2021-09-21T00:54:03.1536324Z"));
  BOOST_TEST(to_string(version) == text);
  BOOST_TEST(*etag::parse(text) == version);
  BOOST_TEST(etag::parse(to_string(etag::any()))->is_any());
  for (std::size_t length = 0; length < text.size(); ++length) {
    BOOST_TEST(fails_with(etag::parse(text.substr(0, length)), errc::invalid_argument));
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace tablecast::testing
