#include "api/open_store.hpp"

#include <deque>
#include <limits>
#include <set>
#include <unordered_map>

namespace freight {

struct money {
  std::int64_t cents = 0;
  auto operator<=>(const money&) const = default;
};

/// Starts with "T".
struct tracking_code {
  std::string text = "T";
  bool operator==(const tracking_code&) const = default;
};

enum class mode : std::uint8_t { sea, air };
BOOST_DESCRIBE_ENUM(mode, sea, air)

enum class dock : std::uint8_t { north = 2, south = 10 };

struct address {
  std::string city = "Oslo";
  std::optional<int> floor{};
  bool operator==(const address&) const = default;
};
BOOST_DESCRIBE_STRUCT(address, (), (city, floor))

struct parcel {
  std::string sku;
  money price{};
  mode by = mode::sea;
  bool operator==(const parcel&) const = default;
};
BOOST_DESCRIBE_STRUCT(parcel, (), (sku, price, by))

struct shipment {
  tracking_code code{};
  int number = 0;
  money total{};
  std::uint64_t serial = 0;
  std::chrono::milliseconds transit{};
  std::chrono::year_month_day due = std::chrono::year(2024) / 2 / 29;
  address to{};
  std::optional<address> from{};
  std::vector<parcel> parcels{};
  std::vector<std::string> tags{};
  std::set<int> zones{};
  std::map<int, std::vector<double>> readings{};
  std::unordered_map<std::string, std::optional<money>> fees{};
  std::deque<tablecast::datetime> scans{};
  std::vector<tablecast::guid> seals{};
  std::vector<tablecast::binary> photos{};
  std::vector<std::uint64_t> hashes{};
  std::vector<bool> flags{};
  bool operator==(const shipment&) const = default;
};
BOOST_DESCRIBE_STRUCT(shipment, (),
                      (code, number, total, serial, transit, due, to, from, parcels, tags, zones,
                       readings, fees, scans, seals, photos, hashes, flags))

struct stopover {
  std::chrono::year_month_day day{};
};
BOOST_DESCRIBE_STRUCT(stopover, (), (day))

struct route {
  std::string partition_key{}, row_key{};
  std::vector<stopover> stops{};
  std::map<std::chrono::year_month_day, int> loads{};
};
BOOST_DESCRIBE_STRUCT(route, (), (partition_key, row_key, stops, loads))

template <class Key>
struct keyed {
  Key partition_key{}, row_key{};
  BOOST_DESCRIBE_CLASS(keyed, (), (partition_key, row_key), (), ())
};

}  // namespace freight

template <>
struct tablecast::converter<freight::money> {
  static std::int64_t to_stored(freight::money amount) { return amount.cents; }
  static freight::money from_stored(std::int64_t cents) { return {cents}; }
};

template <>
struct tablecast::converter<freight::tracking_code> {
  static std::string to_stored(const freight::tracking_code& code) { return code.text; }
  static std::optional<freight::tracking_code> from_stored(const std::string& text) {
    return text.starts_with('T') ? std::optional(freight::tracking_code{text}) : std::nullopt;
  }
};

template <>
struct tablecast::mapping<freight::address> {
  static constexpr std::tuple names{stored_as(&freight::address::city, "City")};
};

template <>
struct tablecast::mapping<freight::shipment> {
  static constexpr auto partition_key = &freight::shipment::code;
  static constexpr auto row_key = &freight::shipment::number;
  static constexpr std::tuple names{stored_as(&freight::shipment::total, "TotalCents")};
};

namespace tablecast::testing {
namespace {

using namespace std::chrono_literals;
using freight::address;
using freight::money;
using freight::parcel;
using freight::shipment;

constexpr std::uint64_t past_int64 = std::uint64_t{1} << 63;

shipment full_shipment() {
  return {.code = {"T9"},
          .number = -4,
          .total = {1999},
          .serial = UINT64_MAX,
          .transit = 90s,
          .due = 1999y / 12 / 31,
          .to = {"Tromsø", 3},
          .from = address{"a\"\\\n"},
          .parcels = {{"A1", {5}, freight::mode::air}, {"B2", {INT64_MIN}}},
          .tags = {"", "2024-01-01", std::string("a\0b", 3)},
          .zones = {3, -1},
          .readings = {{-2, {0.1, 1e300, 5e-324}}, {7, {-std::numeric_limits<double>::infinity()}}},
          .fees = {{"toll", money{7}}, {"waived", std::nullopt}},
          .scans = {datetime(ticks(1)), std::chrono::sys_days(1601y / 1 / 1)},
          .seals = {guid{{0xff, 1}}},
          .photos = {{}, {std::byte{0}, std::byte{0xff}}},
          .hashes = {0, past_int64 - 1, past_int64},
          .flags = {true, false}};
}

struct shipments : open_store {
  shipments() {
    films
        .insert(shipment{.number = 1,
                         .total = {30},
                         .serial = UINT64_MAX,
                         .to = {"Rome", 2},
                         .parcels = {{"A1"}, {"B2", {9}, freight::mode::air}},
                         .tags = {"cold"}})
        .value();
    films
        .insert(shipment{.number = 2,
                         .total = {200},
                         .serial = past_int64,
                         .transit = 2s,
                         .parcels = {{"B2"}},
                         .zones = {4},
                         .scans = {datetime(1s)}})
        .value();
    films
        .insert(shipment{.number = 3,
                         .serial = past_int64 - 1,
                         .due = 2025y / 1 / 1,
                         .from = address{"Bern"},
                         .tags = {"dry", "cold"},
                         .hashes = {past_int64}})
        .value();
    films.insert({"T", to_key(4)}).value();  // Every member has its default.
  }

  std::string numbers(const filter& where, const query_options& options = {}) const {
    std::string found;
    for (const shipment& each : films.query<shipment>(where, options))
      found += std::to_string(each.number);
    return found;
  }

  /// `keys` are in ascending order.
  template <class Key>
  void check_keys(const std::vector<Key>& keys) const {
    using row = freight::keyed<Key>;
    const table rows = db.create_table("keyed").value();
    for (const Key& each : keys) rows.insert(row{keys[0], each}).value();
    std::vector<Key> found;
    for (const row& each : rows.query<row>(prop(&row::partition_key) == keys[0]))
      found.push_back(each.row_key);
    BOOST_TEST((found == keys));
    BOOST_TEST((rows.get<row>(keys[0], keys[1])->row_key == keys[1]));
    BOOST_TEST(rows.count(prop(&row::row_key) > keys[0]).value() == keys.size() - 1);
    const filter one = prop(&row::partition_key) == keys[0] && prop(&row::row_key) == keys[1];
    BOOST_TEST((rows.explain(one)->access == access_kind::point));
    rows.erase(keys[0], keys[1]).value();
    db.drop_table("keyed").value();
  }
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(struct_members, shipments)

BOOST_AUTO_TEST_CASE(every_type_of_member_comes_back_as_it_was) {
  for (const shipment& each : {full_shipment(), shipment()}) {
    films.insert(each).value();
    BOOST_TEST((films.get<shipment>(each.code, each.number).value() == each));
  }
  BOOST_TEST((films.get<shipment>("T", 4).value() == shipment{.number = 4}));
}

BOOST_AUTO_TEST_CASE(members_are_stored_in_the_types_that_azure_has) {
  const entity stored = full_shipment();
  BOOST_TEST(size_of(stored).error() == errc::ok);
  const property_map expected{
      {"TotalCents", std::int64_t{1999}},
      {"serial", "18446744073709551615"},
      {"transit", std::int64_t{90'000}},
      {"due", std::chrono::sys_days(1999y / 12 / 31)},
      {"to", R"({"City":"Tromsø","floor":3})"},
      {"zones", "[-1,3]"},
      {"fees", R"({"toll":7,"waived":null})"},
      {"hashes", R"([0,9223372036854775807,"09223372036854775808"])"},
      {"flags", "[true,false]"},
  };
  for (const auto& [name, held] : expected) BOOST_TEST(stored[name] == held);
  BOOST_TEST(stored["total"].is_null());
  BOOST_TEST(stored.partition_key == "T9");
}

BOOST_AUTO_TEST_CASE(keys_of_each_type_keep_their_order) {
  using std::chrono::sys_seconds;
  check_keys<std::int64_t>({INT64_MIN, -10, -9, 0, 9, 10, INT64_MAX});
  check_keys<std::uint64_t>({0, 10, past_int64, UINT64_MAX});
  check_keys<std::chrono::year_month_day>({1601y / 1 / 1, 2024y / 2 / 9, 2024y / 10 / 1});
  check_keys<sys_seconds>({sys_seconds(-1s), sys_seconds(0s), sys_seconds(10s)});
  check_keys<guid>({guid(), guid{{0x0a}}, guid{{0xa0}}});
  check_keys<freight::dock>({freight::dock::north, freight::dock::south});
  check_keys<money>({{-5}, {3}, {20}});
}

BOOST_AUTO_TEST_CASE(a_described_enum_is_a_key_by_its_name) {
  using row = freight::keyed<freight::mode>;
  films.insert(row{freight::mode::air, freight::mode::sea}).value();
  BOOST_TEST((films.get<row>("air", freight::mode::sea)->partition_key == freight::mode::air));
  BOOST_TEST(films.count(prop(&row::partition_key) == freight::mode::air).value() == 1U);
}

BOOST_AUTO_TEST_CASE(filters_agree_with_the_structs_with_and_without_indexes) {
  const auto serial = prop(&shipment::serial);
  const auto city = prop(&shipment::to, &address::city);
  const auto skus = prop(&shipment::parcels, &parcel::sku);
  const std::pair<filter, std::string> cases[] = {
      {prop(&shipment::total).between({30}, {200}), "12"},
      {prop(&shipment::total) < money{30}, "34"},
      {prop(&shipment::total).exists(), "123"},
      {prop(&shipment::transit) >= 1s, "2"},
      {prop(&shipment::due) < 2025y / 1 / 1, "124"},
      {prop(&shipment::number).in({1, 3, 9}), "13"},
      {serial > 5, "123"},
      {serial >= past_int64, "12"},
      {serial < UINT64_MAX, "234"},
      {serial <= past_int64 - 1, "34"},
      {serial != past_int64, "134"},
      {serial.in({0, UINT64_MAX}), "14"},
      {city == "Rome", "1"},
      {city == "Oslo", "234"},
      {city.starts_with("R"), "1"},
      {prop(&shipment::to, &address::floor) >= 0, "1"},
      {prop(&shipment::from, &address::city) == "Bern", "3"},
      {prop(&shipment::from, &address::city) == "Oslo", ""},
      {filter::parse("to/City eq 'Oslo'").value(), "23"},
      {prop(&shipment::tags).has("cold"), "13"},
      {!prop(&shipment::tags).has("dry"), "124"},
      {prop(&shipment::zones).has(4), "2"},
      {prop(&shipment::scans).has(datetime(1s)), "2"},
      {filter::parse("scans/any(x: x ge datetime'1970-01-01T00:00:01Z')").value(), "2"},
      {prop(&shipment::hashes).has(past_int64), "3"},
      {skus.has("B2"), "12"},
      {prop(&shipment::parcels, &parcel::price).has({9}), "1"},
      {prop(&shipment::parcels, &parcel::by).has(freight::mode::air), "1"},
  };
  const auto check_all = [&] {
    for (const auto& [where, expected] : cases) {
      BOOST_TEST_CONTEXT(to_string(where)) { BOOST_TEST(numbers(where) == expected); }
    }
  };
  check_all();

  const std::map<std::string, std::string> keys{{"city", city.name()},
                                                {"sku", skus.name() + "[]"},
                                                {"tag", "tags[]"},
                                                {"serial", serial.name()},
                                                {"total", "TotalCents"}};
  for (const auto& [name, part] : keys) films.create_index(name, {.on = {part}}).value();
  check_all();
  for (const auto& [name, part] : keys) BOOST_TEST(films.verify_index(name)->faults == 0U);
  BOOST_TEST(films.explain(city == "Rome")->index == "city");
  BOOST_TEST(films.explain(skus.has("B2"))->index == "sku");
  BOOST_TEST(films.explain(prop(&shipment::tags).has("cold"))->index == "tag");
  BOOST_TEST(numbers({}, {.index = "serial"}) == "321");
  BOOST_TEST(numbers({}, {.order_by = {city.name()}}) == "2314");
}

BOOST_AUTO_TEST_CASE(an_update_and_a_select_use_the_stored_names) {
  const auto pay = [](shipment& each) {
    each.total.cents += 1;
    each.tags.emplace_back("paid");
  };
  films.update<shipment>("T", 4, pay).value();
  const property_map expected{{"TotalCents", std::int64_t{1}}, {"tags", R"(["paid"])"}};
  BOOST_TEST((films.get("T", 4)->properties == expected));
  BOOST_TEST(films.query_page<shipment>({}, {.select = {"tags"}})->entities.at(0).total.cents ==
             30);
}

BOOST_AUTO_TEST_CASE(what_does_not_fit_a_member_or_a_key_is_named) {
  const std::pair<std::string, value> misfits[] = {
      {"TotalCents", "12"},
      {"serial", -1},
      {"serial", "12"},
      {"transit", 0.5},
      {"due", "2024-01-01"},
      {"to", "[]"},
      {"to", R"({"City":1})"},
      {"tags", "[1]"},
      {"tags", "[null]"},
      {"tags", "["},
      {"zones", "[3000000000]"},
      {"zones", 3},
      {"readings", R"({"x":[]})"},
      {"parcels", R"([{"by":"rail"}])"},
      {"scans", R"(["soon"])"},
  };
  for (const auto& [name, held] : misfits) {
    films.insert_or_replace({"T", to_key(5), {{name, held}}}).value();
    BOOST_TEST(fails_with(films.get<shipment>("T", 5), errc::type_mismatch, name));
  }
  for (const entity& each :
       {entity("X", to_key(1)), entity("T", "1"), entity("T", to_key(INT64_MAX))}) {
    films.insert(each).value();
    BOOST_TEST(
        fails_with(films.get<shipment>(each.partition_key, each.row_key), errc::type_mismatch));
  }
  BOOST_TEST(fails_with(films.insert(shipment{.due = 2023y / 2 / 29}), errc::invalid_value));
  BOOST_TEST(fails_with(films.insert(shipment{.tags = {std::string(40'000, 'x')}}),
                        errc::value_too_large));
}

BOOST_AUTO_TEST_CASE(a_nested_struct_keeps_its_defaults_and_passes_over_unknown_members) {
  films.merge({"T", to_key(4), {{"to", R"({"floor": 1, "zip": [0]})"}}}).value();
  BOOST_TEST((films.get<shipment>("T", 4)->to == address{"Oslo", 1}));
  BOOST_TEST(numbers(prop(&shipment::to, &address::city) == "Oslo") == "234");

  films.merge({"T", to_key(2), {{"from", R"({"floor": 1})"}}}).value();
  BOOST_TEST(films.get<shipment>("T", 2)->from.value().city == "Oslo");
  BOOST_TEST(numbers(prop(&shipment::from, &address::city) == "Oslo") == "2");
}

BOOST_AUTO_TEST_CASE(a_path_through_a_list_is_not_compared_with_one_value) {
  const auto compares = [](const auto& member) { return requires { member != "B2"; }; };
  BOOST_TEST(compares(prop(&shipment::to, &address::city)));
  BOOST_TEST(!compares(prop(&shipment::parcels, &parcel::sku)));
}

BOOST_AUTO_TEST_CASE(a_day_that_does_not_exist_is_an_error_of_the_write_wherever_it_stands) {
  using freight::route;
  constexpr std::chrono::year_month_day never = 2025y / 2 / 30;
  const freight::keyed<std::chrono::year_month_day> keyed{2025y / 1 / 1, never};
  BOOST_TEST(fails_with(films.insert_or_replace(keyed), errc::invalid_key, "2025-02-30/no day"));
  BOOST_TEST(fails_with(films.insert({"p", to_key(datetime::max())}), errc::invalid_key));

  for (const route& each : {route{.stops = {{never}}}, route{.loads = {{never, 1}}}}) {
    BOOST_TEST(fails_with(films.insert(each), errc::invalid_value, "no day"));
    BOOST_TEST(fails_with(films.async().insert(each).wait(), errc::invalid_value, "no day"));
  }
  BOOST_TEST(fails_with(films.update("T", 1, patch().append(&route::stops, {never})),
                        errc::invalid_value, "'stops' cannot be stored"));
  BOOST_TEST(fails_with(films.count(prop(&route::stops) == std::vector<freight::stopover>(1)),
                        errc::invalid_filter, "no day"));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace tablecast::testing
