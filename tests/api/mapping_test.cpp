#include "api/open_store.hpp"

#include <algorithm>
#include <limits>

namespace shop {

/// Its names are not in alphabetical order.
enum class state : std::uint8_t { open, paid, delivered, archived };
BOOST_DESCRIBE_ENUM(state, open, paid, delivered, archived)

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
  int cents = 0;
};
BOOST_DESCRIBE_STRUCT(profile, (), (partition_key, row_key, name, cents))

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

std::string ids_of(query_range<order> found) {
  std::string ids;
  for (const order& each : found) ids += each.id;
  return ids;
}

/// An order as an earlier version of the struct wrote it.
entity bare_order(std::string id, property_map properties = {}) {
  properties["_kind"] = "order";
  return {"ada", std::move(id), std::move(properties)};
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
  BOOST_TEST(order_with("quantity", 2.0)->quantity == 2);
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
      {"quantity", 1.5},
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
             "PartitionKey eq 'ada' and RowKey gt '1' and (status eq 'paid' or status eq 1) and "
             "cents gt 5L and startswith(note,'fra')");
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

BOOST_AUTO_TEST_CASE(update_writes_only_the_members_that_were_changed) {
  const entity before = bare_order("1", {{"cents", 7}, {"weight", 0.1}, {"status", 1}});
  films.insert(before).value();
  films.update<order>("ada", "1", [](order& changed) { changed.gift = true; }).value();
  property_map expected = before.properties;
  expected["gift"] = true;
  BOOST_TEST((films.get("ada", "1")->properties == expected));
}

BOOST_AUTO_TEST_CASE(a_struct_that_is_read_with_select_can_be_written_back) {
  films.insert(paid_order("1")).value();
  const property_map whole = films.get("ada", "1")->properties;
  films.replace(films.query<order>({}, {.select = {"gift"}}).collect()->at(0)).value();
  films.merge(films.query_page<order>({}, {.select = {"gift"}})->entities.at(0)).value();
  BOOST_TEST((films.get("ada", "1")->properties == whole));
}

BOOST_AUTO_TEST_CASE(part_of_an_entity_does_not_overwrite_the_whole) {
  films.insert(paid_order("1")).value();
  const property_map whole = films.get("ada", "1")->properties;
  const std::vector<std::string> some = {"_kind", "cents"};
  for (const entity& part :
       {*films.get("ada", "1", some), films.query({}, {.select = some}).collect()->at(0),
        films.async().query_page({}, {.select = some}).wait()->entities.at(0)}) {
    BOOST_TEST(fails_with(films.replace(part), errc::invalid_argument, "merge"));
    BOOST_TEST(fails_with(films.async().insert_or_replace(part).wait(), errc::invalid_argument));
    const auto both = films.commit(transaction().insert({"ada", "2"}).replace(part));
    BOOST_TEST(both.error().operation().value_or(0) == 1U);
    BOOST_TEST(fails_with(from_entity<order>(part), errc::type_mismatch, "select"));
    BOOST_TEST(db.ensure_table("copies")->insert_or_replace(part).error() == errc::ok);
  }
  films.merge(*films.get("ada", "1", some)).value();
  BOOST_TEST((films.get("ada", "1")->properties == whole));
}

BOOST_AUTO_TEST_CASE(a_filter_finds_the_default_of_a_member_that_a_row_lacks) {
  films.insert(bare_order("1")).value();
  films.insert(bare_order("2", {{"quantity", 1}})).value();
  films.insert(bare_order("3", {{"quantity", 5}, {"status", "paid"}})).value();
  films.insert(shop::profile{"ada", "profile", "Ada"}).value();
  films.create_index("quantity", {.on = {"quantity"}, .include_all = true}).value();
  const auto quantity = prop(&order::quantity);
  const std::vector<std::pair<filter, std::string>> cases = {
      {quantity == 1, "12"},
      {quantity != 1, "3"},
      {quantity != 5, "12"},
      {quantity < 5, "12"},
      {quantity > 1, "3"},
      {quantity == 5, "3"},
      {quantity >= 0, "123"},
      {quantity >= 1.5, "3"},
      {quantity > 65'536, ""},
      {quantity < SIZE_MAX, "123"},
      {prop<order>(&order::created) == std::chrono::sys_seconds(), "123"},
      {prop(&order::status) == shop::state::open, "12"},
      {prop(&order::note) == "none", ""}};
  for (const auto& [where, ids] : cases) {
    BOOST_TEST_INFO_SCOPE(to_string(where));
    BOOST_TEST(ids_of(films.query<order>(where)) == ids);
    BOOST_TEST(films.count(where).value() == ids.size());
    BOOST_TEST(films.count(*filter::parse(to_string(where))).value() == ids.size());
  }
  BOOST_TEST(ids_of(films.query<order>(!(quantity == 1))) == "3");
  BOOST_TEST(films.explain(quantity == 5)->index == "quantity");
  BOOST_TEST(films.explain(quantity == 1)->reasons.at(0).ends_with("by its default"));
}

BOOST_AUTO_TEST_CASE(an_enum_compares_in_the_order_of_its_values) {
  using enum shop::state;
  int id = 0;
  for (const value& stored : std::vector<value>{"open", "paid", "delivered", "archived", 1, 9})
    films.insert(bare_order(std::to_string(id++), {{"status", stored}})).value();
  films.create_index("status", {.on = {"status"}}).value();
  const auto status = prop(&order::status);
  const std::vector<std::pair<filter, std::string>> cases = {
      {status < delivered, "014"},       {status <= delivered, "0124"}, {status > paid, "235"},
      {status >= archived, "35"},        {status == paid, "14"},        {status != paid, "0235"},
      {status < shop::state{9}, "01234"}};
  for (const auto& [where, ids] : cases) {
    BOOST_TEST_INFO_SCOPE(to_string(where));
    BOOST_TEST(ids_of(films.query<order>(where)) == ids);
    std::string through_index = ids_of(films.query<order>(where, {.index = "status"}));
    std::ranges::sort(through_index);
    BOOST_TEST(through_index == ids);
  }
}

BOOST_AUTO_TEST_CASE(ensure_index_rebuilds_one_whose_struct_gives_its_filter_another_meaning) {
  films.insert(bare_order("1")).value();
  films.insert(bare_order("2", {{"gift", false}})).value();
  const query_options in_index{.index = "plain"};
  films.create_index("plain", {.on = {"RowKey"}, .where = prop("gift") == false}).value();
  BOOST_TEST(ids_of(films.query<order>({}, in_index)) == "2");

  const index_options typed{.on = {"RowKey"}, .where = prop(&order::gift) == false};
  films.ensure_index("plain", typed).value();
  BOOST_TEST(ids_of(films.query<order>({}, in_index)) == "12");
  reopen();
  films.ensure_index("plain", typed).value();
  BOOST_TEST(ids_of(films.query<order>({}, in_index)) == "12");
  BOOST_TEST(films.explain(prop("RowKey") == "2" && prop("gift") == false)->index == "plain");
  BOOST_TEST(fails_with(
      films.ensure_index("plain", {.on = {"RowKey"}, .where = prop(&order::gift) == true}),
      errc::already_exists));
}

BOOST_AUTO_TEST_CASE(erase_all_keeps_to_the_kinds_whose_members_the_filter_names) {
  const auto cents = prop(&order::cents);
  const std::vector<std::pair<filter, std::string>> survivors = {
      {cents == 5, "9pq"},
      {!(cents == 5), "5pq"},
      {prop(&order::customer) == "ada", "pq"},
      {cents == 5 || prop("cents") == 9, "pq"},
      {prop("PartitionKey") == "ada" && !(cents == 9 && prop("cents") == 9), "9pq"},
      {cents == 5 || prop(&shop::profile::cents) == 9, "9p"},
      {cents == 5 || of_kind<shop::profile>(), "9"},
      {prop<order>(&order::created) <= std::chrono::sys_seconds(), "pq"},
      {prop(&shop::anything::partition_key) == "ada", "59pq"},
      {prop(&shop::anything::partition_key) == "ada" && cents == 5, "9pq"},
      {!of_kind<order>(), "59"}};
  const auto fill_and_erase = [&](const auto& erase) {
    transaction all;
    all.insert_or_replace(bare_order("5", {{"cents", 5}}))
        .insert_or_replace(bare_order("9", {{"cents", 9}}));
    all.insert_or_replace(shop::profile{"ada", "p", "", 5})
        .insert_or_replace(shop::profile{"ada", "q", "", 9});
    films.commit(all).value();
    erase().value();
    std::string left;
    for (const entity& each : films.query()) left += each.row_key;
    return left;
  };
  for (const auto& each : survivors)
    BOOST_TEST(fill_and_erase([&] { return films.erase_all(each.first); }) == each.second,
               to_string(each.first));
  BOOST_TEST(fill_and_erase([&] { return films.erase_all<order>(prop("cents") == 5); }) == "9pq");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace tablecast::testing
