// Input far past each limit is refused, with no more free memory than a few copies of it take.

#include <tablecast/tablecast.hpp>

#include "support/process_usage.hpp"
#include "support/testing.hpp"

#include <sys/resource.h>

namespace tablecast::testing {
namespace {

constexpr std::size_t huge_bytes = 12 << 20;
constexpr std::size_t many = 400'000;

/// While it lives, the process can get only a little more memory.
class memory_cap {
 public:
  memory_cap() {
    constexpr std::size_t spare_bytes = 48 << 20;
    getrlimit(RLIMIT_DATA, &before_);
    const rlimit capped{(examples::process_figure("VmData") << 10) + spare_bytes, before_.rlim_max};
    if (!is_sanitized) setrlimit(RLIMIT_DATA, &capped);
  }
  ~memory_cap() { setrlimit(RLIMIT_DATA, &before_); }

 private:
  rlimit before_{};
};

struct store_and_input {
  /// The input is made before this is called.
  static boost::test_tools::assertion_result refuses(errc code,
                                                     const std::function<result<void>()>& call) {
    const memory_cap cap;
    const result<void> outcome = call();
    BOOST_TEST(outcome.error().message().size() < 1000U);
    return fails_with(outcome, code);
  }

  auto refuses_to_insert(errc code, const entity& target) const {
    return refuses(code, [&] { return rows.insert(target); });
  }

  scratch_directory directory;
  store db = store::open(directory.path()).value();
  table rows = db.create_table("rows").value();
  std::string huge = std::string(huge_bytes, 'x');
};

BOOST_FIXTURE_TEST_SUITE(input_past_a_limit, store_and_input)

BOOST_AUTO_TEST_CASE(of_an_entity) {
  BOOST_TEST(refuses_to_insert(errc::key_too_long, {huge, ""}));
  BOOST_TEST(refuses_to_insert(errc::key_too_long, {"", huge}));
  BOOST_TEST(refuses_to_insert(errc::property_name_too_long, {"", "", {{huge, 1}}}));
  BOOST_TEST(refuses_to_insert(errc::value_too_large, {"", "", {{"text", huge}}}));
  BOOST_TEST(refuses_to_insert(errc::value_too_large, {"", "", {{"bytes", binary(huge_bytes)}}}));

  entity wide;
  for (std::size_t i = 0; i < limits::properties_max; ++i)
    wide["p" + std::to_string(i)] = binary(limits::binary_bytes_max);
  BOOST_TEST(refuses_to_insert(errc::entity_too_large, wide));
  for (std::size_t i = 0; i < many; ++i) wide["p" + std::to_string(i)] = true;
  BOOST_TEST(refuses_to_insert(errc::too_many_properties, wide));
}

BOOST_AUTO_TEST_CASE(of_a_transaction) {
  transaction lengthy;
  for (std::size_t i = 0; i < many; ++i) lengthy.insert({"", std::to_string(i)});
  BOOST_TEST(refuses(errc::too_many_operations, [&] { return rows.commit(lengthy); }));

  entity large;
  for (int i = 0; i < 15; ++i) large["p" + std::to_string(i)] = binary(limits::binary_bytes_max);
  transaction heavy;
  for (std::size_t i = 0; i < limits::transaction_operations_max; ++i)
    heavy.insert({"", std::to_string(i), large.properties});
  BOOST_TEST(refuses(errc::transaction_too_large, [&] { return rows.commit(heavy); }));

  const transaction misplaced = transaction().insert({huge, ""});
  BOOST_TEST(refuses(errc::key_too_long, [&] { return rows.commit(misplaced); }));
}

BOOST_AUTO_TEST_CASE(of_a_read) {
  BOOST_TEST(refuses(errc::key_too_long, [&] { return rows.get(huge, ""); }));
  BOOST_TEST(refuses(errc::key_too_long, [&] { return rows.erase("", huge); }));
  const std::vector<entity_key> keys(many);
  BOOST_TEST(refuses(errc::invalid_argument, [&] { return rows.get_many(keys); }));
  const query_options wide{.select = std::vector<std::string>(many, "a")};
  BOOST_TEST(refuses(errc::invalid_argument, [&] { return rows.get("", "", wide.select); }));
  BOOST_TEST(refuses(errc::invalid_argument, [&] { return rows.query_page({}, wide); }));
  BOOST_TEST(
      refuses(errc::invalid_argument, [&] { return rows.query_page({}, {.page_size = many}); }));
  const query_options resumed{.continuation = huge};
  BOOST_TEST(refuses(errc::invalid_continuation, [&] { return rows.query_page({}, resumed); }));
}

BOOST_AUTO_TEST_CASE(of_a_filter) {
  std::string lengthy = "a eq 1";
  while (lengthy.size() < limits::filter_text_bytes_max - 10) lengthy += " or a eq 1";
  for (const std::string& text : {huge, lengthy, std::string(limits::filter_text_bytes_max, '(')})
    BOOST_TEST(refuses(errc::invalid_filter, [&] { return filter::parse(text); }));
}

BOOST_AUTO_TEST_CASE(of_a_definition) {
  BOOST_TEST(refuses(errc::invalid_table_name, [&] { return db.open_table(huge); }));
  BOOST_TEST(refuses(errc::invalid_argument, [&] {
    return db.create_table("other", {.sharding = sharding::hash, .shards = UINT32_MAX});
  }));
  std::vector<std::string> names;
  std::vector<assignment> entries;
  for (std::size_t i = 0; i < 250'000; ++i)
    entries.push_back({names.emplace_back(make_key(i)), "default"});
  const table_options presplit{.split_points = names};
  BOOST_TEST(refuses(errc::invalid_argument, [&] { return db.create_table("other", presplit); }));
  BOOST_TEST(refuses(errc::limit_reached, [&] { return db.admin().assign("map", entries); }));
  const index_options wide{names};
  BOOST_TEST(refuses(errc::invalid_argument, [&] { return rows.ensure_index("wide", wide); }));
  BOOST_TEST(refuses(errc::invalid_argument, [&] { return rows.ensure_index(huge, {{"a"}}); }));
  BOOST_TEST(refuses(errc::invalid_argument, [&] { return db.admin().add_pool({huge}); }));
  BOOST_TEST(refuses(errc::value_too_large, [&] { return db.admin().annotate("", "a", huge); }));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace tablecast::testing
