#include <tablecast/options.hpp>

#include "support/testing.hpp"

#include <fstream>
#include <map>
#include <tuple>

namespace tablecast::testing {
namespace {

using namespace std::chrono_literals;

auto members_of(const options& all) {
  const balancing_options& rules = all.balancing;
  return std::tuple(all.create_if_missing, all.durability, all.memory_budget, all.timeout,
                    all.busy_wait, all.threads, all.page_work, all.pools, rules.enabled,
                    rules.interval, rules.split_rate, rules.split_size, rules.merge_rate,
                    rules.merge_size, rules.merge_after, rules.busy_rate, rules.busy_percent,
                    rules.full_percent, rules.move_cooldown, rules.moves_max, rules.ranges_max);
}

}  // namespace

BOOST_AUTO_TEST_SUITE(toml_options)

BOOST_AUTO_TEST_CASE(the_sample_file_and_an_empty_one_hold_the_defaults) {
  BOOST_TEST((members_of(*options::from_toml_file(SAMPLE_OPTIONS_FILE)) == members_of({})));
  BOOST_TEST((members_of(*options::from_toml("")) == members_of({})));
}

BOOST_AUTO_TEST_CASE(every_key_is_read) {
  const auto read = options::from_toml(R"(
    create_if_missing = false
    durability = "buffered"
    memory_budget = "1.5 GiB"
    timeout = "2min"
    busy_wait = "0ms"
    threads = 3
    page_work = 7
    [[pools]]
    name = "fast"
    directory = "/mnt/fast"
    capacity = "1kB"
    reserved = true
    [[pools]]
    name = "plain"
    [balancing]
    enabled = false
    interval = "1s"
    split_rate = 2
    split_size = "3B"
    merge_rate = 4
    merge_size = 5
    merge_after = "6s"
    busy_rate = 7
    busy_percent = 8
    full_percent = 9
    move_cooldown = "10s"
    moves_max = 11
    ranges_max = 12)");
  const options expected{.create_if_missing = false,
                         .durability = durability::buffered,
                         .memory_budget = std::uint64_t{3} << 29,
                         .timeout = 120s,
                         .busy_wait = 0s,
                         .threads = 3,
                         .page_work = 7,
                         .pools = {{"fast", "/mnt/fast", 1000, true}, {"plain"}},
                         .balancing = {false, 1s, 2, 3, 4, 5, 6s, 7, 8, 9, 10s, 11, 12}};
  BOOST_TEST((members_of(*read) == members_of(expected)));
  BOOST_TEST(options::from_toml("memory_budget = 16777216")->memory_budget == 16U << 20);
  BOOST_TEST(options::from_toml("memory_budget = '20MB'")->memory_budget == 20'000'000U);
}

BOOST_AUTO_TEST_CASE(a_mistake_is_named) {
  const std::map<std::string, std::string> cases = {
      {"\nthread = 2", "line 2: unknown key 'thread'"},
      {"[storage]\nthreads = 2", "unknown key 'storage'"},
      {"create_if_missing = 1", "create_if_missing must be true or false"},
      {"durability = 'fast'", R"(durability must be "synced" or "buffered")"},
      {"durability = 1", "durability must be"},
      {"memory_budget = 'lots'", "memory_budget must be a size"},
      {"memory_budget = '1e30GiB'", "memory_budget must be a size"},
      {"memory_budget = 'nan GiB'", "memory_budget must be a size"},
      {"memory_budget = 16777215", "memory_budget must be at least 16MiB"},
      {"timeout = 30", "timeout must be a duration"},
      {"timeout = '0s'", "timeout must be above zero"},
      {"busy_wait = '-1s'", "busy_wait must be a duration"},
      {"threads = -1", "threads must be a whole number"},
      {"threads = 2.0", "threads must be a whole number"},
      {"threads = 1025", "threads must be at most 1024"},
      {"page_work = 0", "page_work must be above zero"},
      {"threads = 1\nthreads = 2", "line 2"},
      {"threads =", "line 1"},
      {"[pools]\nname = 'a'", "pools must be a list of sections"},
      {"[[pools]]", "pool name ''"},
      {"[[pools]]\nname = 'a'\nsize = 1", "line 3: unknown key 'size'"},
      {"[[pools]]\nname = 'a'\n[[pools]]\nname = 'A'", "names 'A' twice"},
      {"balancing = false", "balancing must be a section"},
      {"[balancing]\nmerge_after = '200000d'", "balancing.merge_after must be from zero to 100"},
      {"[balancing]\ninterval = '1ms'", "balancing.interval must be from"},
      {"[balancing]\nsplit_rate = 0", "balancing.split_rate must be above zero"},
      {"[balancing]\nfull_percent = 101", "balancing.full_percent must be from"},
  };
  for (const auto& [text, words] : cases) {
    BOOST_TEST(fails_with(options::from_toml(text), errc::invalid_argument, words));
  }
}

BOOST_AUTO_TEST_CASE(a_mistake_in_a_file_names_the_file) {
  const scratch_directory directory;
  const auto file = directory.path() / "mine.toml";
  BOOST_TEST(fails_with(options::from_toml_file(file), errc::invalid_argument, "mine.toml"));
  std::ofstream(file) << "colour = 'red'\n";
  BOOST_TEST(
      fails_with(options::from_toml_file(file), errc::invalid_argument, "mine.toml, line 1"));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace tablecast::testing
