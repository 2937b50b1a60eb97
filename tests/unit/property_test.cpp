// Properties that hold for all keys and values, tried on seeded random ones.

#include <tablecast/keys.hpp>

#include "pool/key_layout.hpp"
#include "rows/index_key.hpp"
#include "support/testing.hpp"
#include "wire.hpp"

#include <cmath>

namespace tablecast::testing {
namespace {

struct random_data {
  static constexpr int rounds = 20'000;

  /// Short and from few letters, so that prefixes, ties and the encodings' own bytes are common.
  std::string bytes() {
    std::string made(dice() % 4, ' ');
    for (char& each : made) each = "\x00\x01\x02\x10 a\xfe\xff"[dice() % 8];
    return made;
  }

  std::int64_t whole() { return static_cast<std::int64_t>(dice()) >> (dice() % 64); }

  value number() {
    switch (dice() % 3) {
      case 0: return static_cast<std::int32_t>(whole());
      case 1: return whole();
      default: return std::ldexp(static_cast<double>(whole()), static_cast<int>(dice() % 9) - 4);
    }
  }

  datetime time() {
    using namespace std::chrono;
    const datetime first = sys_days(1601y / 1 / 1);
    return first + ticks(dice() % (datetime(sys_days(10000y / 1 / 1)) - first).count());
  }

  guid id() {
    guid made;
    for (std::uint8_t& each : made.bytes) each = static_cast<std::uint8_t>(dice());
    return made;
  }

  value any_value() {
    const std::array<value, 6> kinds = {number(), bytes(), binary(dice() % 3),
                                        time(),   id(),    dice() % 2 == 0};
    return kinds[dice() % kinds.size()];
  }

  std::mt19937_64 dice = seeded_random();
};

/// Wide enough for every Int64 and every Double.
long double exactly(const value& number) {
  if (const auto* small = number.get_if<std::int32_t>()) return *small;
  if (const auto* large = number.get_if<std::int64_t>()) return static_cast<long double>(*large);
  return number.as<double>();
}

std::string index_key_of(std::initializer_list<value> parts) {
  std::string key;
  for (const value& each : parts) append_key_part(key, value_view::of(each));
  return key;
}

BOOST_FIXTURE_TEST_SUITE(properties, random_data)

BOOST_AUTO_TEST_CASE(stored_keys_sort_as_their_parts_and_give_them_back) {
  const auto any_key = [&] {
    const shard_ref shard{static_cast<table_id>(dice() % 2 * 256),
                          static_cast<shard_id>(dice() % 2)};
    return std::pair(shard, entity_key{bytes(), bytes()});
  };
  for (int round = 0; round < rounds; ++round) {
    const auto a = any_key();
    const auto b = any_key();
    const std::string stored = row_key_of(a.first, a.second.partition_key, a.second.row_key);
    BOOST_REQUIRE((stored <=> row_key_of(b.first, b.second.partition_key, b.second.row_key)) ==
                  (a <=> b));
    entity_key decoded;
    BOOST_REQUIRE(decode_row_key(stored, decoded) && decoded == a.second);
    BOOST_REQUIRE(shard_in(stored) == a.first);
  }
}

BOOST_AUTO_TEST_CASE(index_keys_sort_as_their_values) {
  for (int round = 0; round < rounds; ++round) {
    const std::array texts = {bytes(), bytes()};
    const std::array numbers = {number(), number()};
    const std::array times = {time(), time()};
    const auto key = [&](int i) { return index_key_of({texts[i], numbers[i], times[i]}); };
    const auto parts = [&](int i) { return std::tuple(texts[i], exactly(numbers[i]), times[i]); };
    BOOST_REQUIRE((key(0) < key(1)) == (parts(0) < parts(1)));
    BOOST_REQUIRE((index_key_of({numbers[0]}) <=> index_key_of({numbers[1]})) ==
                  (exactly(numbers[0]) <=> exactly(numbers[1])));
  }
}

BOOST_AUTO_TEST_CASE(an_entity_survives_the_disk_and_the_network) {
  for (int round = 0; round < rounds; ++round) {
    entity sent(bytes(), bytes());
    sent.etag = etag(time());
    for (auto count = dice() % 5; count > 0; --count) sent[bytes()] = any_value();
    const std::string stored = record::of(sent).encode();
    BOOST_REQUIRE(decode<record>(stored).to_entity({sent.partition_key, sent.row_key}) == sent);
    BOOST_REQUIRE(decode<entity>(encode(sent)) == sent);
  }
}

BOOST_AUTO_TEST_CASE(times_etags_and_guids_survive_as_text) {
  for (int round = 0; round < rounds; ++round) {
    const datetime when = time();
    BOOST_REQUIRE(parse_datetime(to_string(when)).value() == when);
    BOOST_REQUIRE(etag::parse(to_string(etag(when))).value() == etag(when));
    const guid which = id();
    BOOST_REQUIRE(guid::parse(to_string(which)).value() == which);
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace tablecast::testing
