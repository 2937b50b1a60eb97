#include "api/open_store.hpp"

#include <limits>

namespace shop {

enum class state : std::uint8_t { open, paid };
BOOST_DESCRIBE_ENUM(state, open, paid)

enum class size : std::uint8_t { small = 1, large = 2 };

struct audited {
  std::chrono::sys_seconds created{};
  bool operator==(const audited&) const = default;
};
BOOST_DESCRIBE_STRUCT(audited, (), (created))

struct order : audited {
  std::string customer, id;
  state status = state::open;
  size box = size::small;
  std::uint32_t cents = 0;
  std::int16_t quantity = 1;
  float weight = 0;
  bool gift = false;
  std::optional<std::string> note = "none";
  std::optional<std::chrono::sys_time<std::chrono::nanoseconds>> shipped;
  tablecast::etag version;

  bool operator==(const order&) const = default;
};
BOOST_DESCRIBE_STRUCT(order, (audited),
                      (customer, id, status, box, cents, quantity, weight, gift, note, shipped,
                       version))

struct profile {
  std::string partition_key, row_key, name;
};
BOOST_DESCRIBE_STRUCT(profile, (), (partition_key, row_key, name))

/// Has no kind, so it reads any row.
struct anything {
  std::string partition_key, row_key;
};
BOOST_DESCRIBE_STRUCT(anything, (), (partition_key, row_key))

}  // namespace shop

template <>
struct tablecast::mapping<shop::order> {
  static constexpr auto partition_key = &shop::order::customer;
  static constexpr auto row_key = &shop::order::id;
  static constexpr auto kind = "order";
};

template <>
struct tablecast::mapping<shop::profile> {
  static constexpr auto kind = "profile";
};

namespace tablecast::testing {
namespace {

using namespace std::chrono_literals;
using namespace std::string_literals;
using shop::order;

order paid_order(std::string id) {
  order made;
  made.created = std::chrono::sys_days(2024y / 1 / 5);
  made.customer = "ada";
  made.id = std::move(id);
  made.status = shop::state::paid;
  made.box = shop::size::large;
  made.cents = 4'000'000'000;
  made.weight = 0.5F;
  made.note = "fragile";
  return made;
}

result<order> order_with(const std::string& name, const value& held) {
  return from_entity<order>({"ada", "1", {{"_kind", "order"}, {name, held}}});
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(structs, open_store)

BOOST_AUTO_TEST_CASE(members_become_properties_and_come_back) {
  order written = paid_order("1");
  written.version = films.insert(written).value();
  entity expected("ada", "1",
                  {{"_kind", "order"},
                   {"created", written.created},
                   {"status", "paid"},
                   {"box", 2},
                   {"cents", std::int64_t{4'000'000'000}},
                   {"quantity", 1},
                   {"weight", 0.5},
                   {"gift", false},
                   {"note", "fragile"}});
  expected.etag = written.version;
  BOOST_TEST(*films.get("ada", "1") == expected);
  BOOST_TEST((*films.get<order>("ada", "1") == written));
}

BOOST_AUTO_TEST_CASE(the_etag_member_is_the_condition) {
  films.insert(paid_order("1")).value();
  const order read = films.get<order>("ada", "1").value();
  films.replace(read).value();
  BOOST_TEST(fails_with(films.replace(read), errc::etag_mismatch));
  BOOST_TEST(fails_with(films.erase(read), errc::etag_mismatch));
}

BOOST_AUTO_TEST_CASE(a_member_that_an_older_row_lacks_keeps_its_default) {
  const order read = order_with("retired", 1).value();
  BOOST_TEST(read.quantity == 1);
  BOOST_TEST(!read.note);
}

BOOST_AUTO_TEST_CASE(numbers_are_converted_when_they_fit) {
  BOOST_TEST(order_with("quantity", std::int64_t{-32'768})->quantity == -32'768);
  BOOST_TEST(order_with("cents", 7)->cents == 7U);
  BOOST_TEST(order_with("weight", 3)->weight == 3.0F);
  BOOST_TEST(order_with("weight", 0.1)->weight == 0.1F);
  BOOST_TEST(order_with("weight", std::numeric_limits<double>::infinity())->weight ==
             std::numeric_limits<float>::infinity());
  BOOST_TEST((order_with("status", 1)->status == shop::state::paid));
}

BOOST_AUTO_TEST_CASE(a_property_that_does_not_fit_its_member_is_named) {
  const std::vector<std::pair<std::string, value>> cases = {
      {"quantity", 32'768},
      {"quantity", 1.0},
      {"quantity", "1"},
      {"cents", -1},
      {"weight", 16'777'217},
      {"weight", 1e300},
      {"weight", -1e300},
      {"gift", 1},
      {"status", "lost"},
      {"status", "paid\0x"s},
      {"box", 256},
      {"note", 1},
      {"created", "2024-01-05"},
      {"shipped", std::chrono::sys_days(2263y / 1 / 1)},
  };
  for (const auto& [name, held] : cases) {
    BOOST_TEST_INFO(name << " = " << held);
    BOOST_TEST(fails_with(order_with(name, held), errc::type_mismatch, name));
  }
}

BOOST_AUTO_TEST_CASE(a_time_that_stands_for_never_is_refused_rather_than_wrapped) {
  order endless = paid_order("1");
  endless.created = std::chrono::sys_seconds::max();
  BOOST_TEST(fails_with(films.insert(endless), errc::invalid_value, "'created'"));
}

BOOST_AUTO_TEST_CASE(kinds_share_a_partition_and_are_read_apart) {
  const shop::profile ada{"ada", "profile", "Ada"};
  films.commit(transaction().insert(ada).insert(paid_order("1")).insert(paid_order("2"))).value();
  BOOST_TEST(*films.count<order>() == 2U);
  BOOST_TEST(*films.count<shop::anything>() == 3U);
  BOOST_TEST(films.query<shop::profile>().collect()->at(0).name == "Ada");
  BOOST_TEST(films.query<order>({}, {.select = {"cents"}}).collect()->size() == 2U);
  BOOST_TEST(fails_with(films.get<order>("ada", "profile"), errc::type_mismatch, "'profile'"));

  const auto found = films.get_many<order>({{"ada", "3"}, {"ada", "2"}}).value();
  BOOST_TEST(!found.at(0));
  BOOST_TEST(found.at(1).value().id == "2");
  BOOST_TEST(fails_with(films.get_many<order>({{"ada", "profile"}}), errc::type_mismatch));

  films.merge({"ada", "2", {{"cents", "free"}}}).value();
  BOOST_TEST(fails_with(films.query<order>().collect(), errc::type_mismatch, "'cents'"));
}

BOOST_AUTO_TEST_CASE(members_name_properties_in_filters) {
  const filter where = prop(&order::customer) == "ada" && prop(&order::id) > "1" &&
                       prop(&order::status) == shop::state::paid && prop(&order::cents) > 5 &&
                       prop(&order::note).starts_with("fra");
  BOOST_TEST(to_string(where) ==
             "PartitionKey eq 'ada' and RowKey gt '1' and status eq 'paid' and cents gt 5L and "
             "startswith(note,'fra')");
  films.commit(transaction().insert(paid_order("1")).insert(paid_order("2"))).value();
  BOOST_TEST(*films.count<order>(where) == 1U);
}

BOOST_AUTO_TEST_CASE(update_keeps_the_properties_that_the_struct_does_not_know) {
  entity newer = paid_order("1");
  newer["coupon"] = "SPRING";
  films.insert(newer).value();
  const auto written = films.update<order>("ada", "1", [](order& changed) {
    ++changed.quantity;
    changed.note.reset();
  });
  const entity stored = films.get("ada", "1").value();
  BOOST_TEST(stored["coupon"] == value("SPRING"));
  BOOST_TEST(stored["quantity"] == value(2));
  BOOST_TEST(stored["note"].is_null());
  BOOST_TEST(written->version == stored.etag);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace tablecast::testing
