// Reads on one thread. The data fits in a store's default memory budget.

#include "contenders.hpp"
#include "dataset.hpp"

#include <algorithm>

namespace tablecast::bench {
namespace {

constexpr std::size_t stored_in_full = 100'000;
constexpr std::size_t gets_in_full = 500'000;

comparison_run getting(bool is_skewed) {
  return [is_skewed](const trial& given, const opener& open) {
    std::vector<entity> entities = make_entities(given.scaled(stored_in_full), batch_size);
    const auto system = loaded(given, open, entities, reads::by_key);
    std::mt19937_64 random;
    std::ranges::shuffle(entities, random);  // Or the popular ones would be neighbours.
    auto rank = zipf_ranks(entities.size());
    std::vector<call> calls(given.scaled(gets_in_full));
    for (call& each : calls)
      each = system->read(entities[is_skewed ? rank(random) : random() % entities.size()]);
    return time_calls_on_threads(calls, given.with_threads(1)).first;
  };
}

measurement scanning(const trial& given, const opener& open) {
  constexpr std::size_t scans = 20;
  const std::string bound = "0Y";  // 41 of the 4,096 pairs of letters are below it.
  const std::vector<entity> entities = make_entities(given.scaled(stored_in_full), batch_size);
  const auto matches = std::ranges::count_if(entities, [&](const entity& each) {
    return each[written_property].as<std::string>() < bound;
  });
  const auto system = loaded(given, open, entities, reads::in_order);
  const std::vector<call> calls(scans, system->find_below(bound, matches));
  return time_calls_on_threads(calls, given.with_threads(1, entities.size())).first;
}

}  // namespace

std::vector<contender> get_uniform() { return on_every_system(getting(/*is_skewed=*/false)); }
std::vector<contender> get_zipf() { return on_every_system(getting(/*is_skewed=*/true)); }

std::vector<contender> scan_filter() {
  std::vector<contender> all = on_every_system(scanning);
  const auto over = [](std::size_t ranges) {
    return [ranges](const trial& given) { return scanning(given, tablecast_with_ranges(ranges)); };
  };
  all.front() = {"tablecast", "one range", over(1)};
  all.push_back({"8-ranges", "eight ranges", over(8)});
  return all;
}

}  // namespace tablecast::bench
