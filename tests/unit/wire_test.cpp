#include "wire.hpp"

#include "support/testing.hpp"
#include "text.hpp"
#include "wire_calls.hpp"

#include <algorithm>

namespace tablecast::testing {
namespace {

using namespace std::string_literals;

std::string bytes_of(std::string hex) {
  std::erase(hex, ' ');
  return from_hex(hex).value();
}

/// Decodes a T and encodes it again.
template <class T>
result<std::string> recode(const std::string& bytes) {
  return detail::capture<std::string>([&] { return encode(decode<T>(bytes)); });
}

struct sample {
  std::string encoded;
  std::string frozen;
  result<std::string> (*recode)(const std::string&);
};

template <class T>
sample sample_of(const T& object, const std::string& frozen_hex) {
  return {encode(object), bytes_of(frozen_hex), recode<T>};
}

/// A transaction and a query have the version of the request that carries them.
template <class T>
request_envelope<T> as_request(T argument) {
  return {std::nullopt, std::move(argument)};
}

entity of_every_type() {
  entity row("p", "r",
             {{"a", "é"},
              {"b", binary{std::byte{0xff}}},
              {"c", true},
              {"d", -2},
              {"e", std::int64_t{3}},
              {"f", 1.0},
              {"g", datetime(ticks(4))},
              {"h", guid{{0xab}}}});
  row.etag = etag(datetime(ticks(0x0102)));
  return row;
}

const std::string first_query =
    "02 02  03 01 00 0161 02 04 0401000000  00 0162 07 01 0178"
    "01 0173  00 0500000000000000  01  0700000000000000  0174  0169  01";

// Stores and peers hold these bytes. A change to them needs a new `encoding_version`.
std::vector<sample> samples() {
  const entity row = of_every_type();
  const std::string body =
      "0201000000000000 08"
      "0161 01 02c3a9"
      "0162 02 01ff"
      "0163 03 0101"
      "0164 04 04feffffff"
      "0165 05 080300000000000000"
      "0166 06 08000000000000f03f"
      "0167 07 080400000000000000"
      "0168 08 10ab000000000000000000000000000000";
  const query_request query{!(prop("a") < 1) || prop("b").contains("x"),
                            {{"s"}, 5, true, 7, "t", "i", true, {"o"}}};
  const patch changes = patch().increment("n", 2).only_if(prop("n").exists());
  return {
      sample_of(record::of(row), "01" + body),
      sample_of(page<entity>{{row}, "t"}, "01 01 0170 0172" + body + "0174"),
      sample_of(as_request(transaction().erase(row).update("p", "s", changes).advance("t")),
                "02 01  02  05 0170 0172" + body +
                    "00 01  06 0170 0173 0000000000000080 00  01 02 016e 04 0402000000 0000 0000"
                    "00 00 016e 08 03 0101  00 0174"),
      sample_of(as_request(query), "02 01" + first_query + "01 016f"),
      sample_of(prop("a").has(true), "01 04 0161 0178  00 0178 00 03 0101"),
      sample_of(error(errc::etag_mismatch, "m", 2), "01 03 016d 00 0200000000000000"),
  };
}

}  // namespace

BOOST_AUTO_TEST_SUITE(wire)

BOOST_AUTO_TEST_CASE(the_bytes_are_frozen) {
  for (const sample& each : samples()) {
    BOOST_TEST(to_hex(each.encoded) == to_hex(each.frozen));
    BOOST_TEST(to_hex(*each.recode(each.frozen)) == to_hex(each.frozen));
  }
  BOOST_TEST(decode<entity>(encode(of_every_type())) == of_every_type());
}

BOOST_AUTO_TEST_CASE(requests_of_version_1_are_still_read) {
  BOOST_TEST(to_hex(*recode<request_envelope<query_request>>(bytes_of("01 01" + first_query))) ==
             to_hex(bytes_of("02 01" + first_query + "00")));
  const std::string insert = "01  00 0170 0173 0000000000000080 00";
  BOOST_TEST(to_hex(*recode<request_envelope<transaction>>(bytes_of("01 01" + insert))) ==
             to_hex(encode(as_request(transaction().insert({"p", "s"})))));
}

BOOST_AUTO_TEST_CASE(too_few_or_too_many_bytes_are_corruption) {
  for (const sample& each : samples()) {
    for (std::size_t length = 0; length < each.frozen.size(); ++length) {
      BOOST_TEST(fails_with(each.recode(each.frozen.substr(0, length)), errc::corruption));
    }
    BOOST_TEST(fails_with(each.recode(each.frozen + '\0'), errc::corruption));
  }
}

BOOST_AUTO_TEST_CASE(a_newer_version_is_refused) {
  for (sample& each : samples()) {
    const std::string version = std::to_string(++each.frozen[0]);
    BOOST_TEST(
        fails_with(each.recode(each.frozen), errc::incompatible_format, "version " + version));
  }
}

BOOST_AUTO_TEST_CASE(any_damaged_byte_gives_a_message_or_a_refusal) {
  for (const sample& each : samples()) {
    for (std::size_t at = 1; at < each.frozen.size(); ++at) {
      for (const char damage : "\x00\x01\x09\x7f\x80\xff"s) {
        std::string damaged = each.frozen;
        damaged[at] = damage;
        const errc code = each.recode(damaged).error().code();
        BOOST_TEST((code == errc::ok || code == errc::corruption || code == errc::invalid_filter));
      }
    }
  }
}

BOOST_AUTO_TEST_CASE(a_claimed_length_is_not_believed) {
  for (const char* length : {"7f", "ffffffff0f", "ffffffff7f", "ffffffffffffffffff01"}) {
    const std::string claim = bytes_of("01"s + length + "00000000");
    BOOST_TEST(fails_with(recode<page<entity>>(claim), errc::corruption, "a length exceeds"));
    BOOST_TEST(fails_with(recode<entity_key>(claim), errc::corruption, "a length exceeds"));
  }
  for (const std::size_t size : {127U, 128U, 16'383U, 16'384U}) {
    const std::string text(size, 'x');
    BOOST_TEST((decode<std::string>(encode(text)) == text));
  }
}

BOOST_AUTO_TEST_CASE(unknown_kinds_and_wrong_sizes_are_corruption) {
  const std::string one_property = "01 0000000000000000 01 0161";
  BOOST_TEST(
      fails_with(recode<record>(bytes_of(one_property + "09 00")), errc::corruption, "type"));
  BOOST_TEST(
      fails_with(recode<record>(bytes_of(one_property + "05 0100")), errc::corruption, "size"));
  BOOST_TEST(
      fails_with(write_request::of(write_kind{10}, {"p", "r"}), errc::invalid_argument, "kind"));
  for (const char* hex : {"01 06 00", "01 05 0161 00", "01 03 00", "01 00 0161 09 01 00"}) {
    BOOST_TEST(fails_with(recode<filter>(bytes_of(hex)), errc::corruption, "unknown"));
  }
}

BOOST_AUTO_TEST_CASE(a_filter_may_nest_to_its_limit_and_no_further) {
  const auto negations = [](std::size_t count) {
    std::string hex = "01";
    while (count-- > 0) hex += "0301";
    return recode<filter>(bytes_of(hex + "00 0161 00 01 00"));
  };
  BOOST_TEST(negations(128).error() == errc::ok);
  BOOST_TEST(fails_with(negations(129), errc::corruption, "nests"));
  BOOST_TEST(fails_with(negations(100'000), errc::corruption, "nests"));
}

BOOST_AUTO_TEST_CASE(a_record_is_stamped_without_being_decoded) {
  entity row = of_every_type();
  std::string stored = record::of(row).encode();
  row.etag = etag(datetime(ticks(1'234'567'890'123)));
  stamp_record(stored, row.timestamp());
  BOOST_TEST(etag(timestamp_of(stored)) == row.etag);
  BOOST_TEST(decode<record>(stored).to_entity({"p", "r"}) == row);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace tablecast::testing
