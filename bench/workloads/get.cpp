// Reads on one thread. The data fits in a store's default memory budget, but for `get_cold`.

#include <tablecast/options.hpp>

#include "contenders.hpp"
#include "dataset.hpp"

#include <algorithm>
#include <ctime>
#include <thread>

namespace tablecast::bench {
namespace {

constexpr std::size_t stored_in_full = 100'000;
constexpr std::size_t gets_in_full = 500'000;

using read_kind = call (subject::*)(const entity&);

comparison_run getting(read_kind read, bool is_skewed = false) {
  return [=](const trial& given, const opener& open) {
    std::vector<entity> entities = make_entities(given.scaled(stored_in_full), batch_size);
    const auto system = loaded(given, open, entities, reads::by_key);
    std::mt19937_64 random;
    std::ranges::shuffle(entities, random);  // Or the popular ones would be neighbours.
    auto rank = zipf_ranks(entities.size());
    std::vector<call> calls(given.scaled(gets_in_full));
    for (call& each : calls)
      each = (*system.*read)(entities[is_skewed ? rank(random) : random() % entities.size()]);
    return time_calls_on_threads(calls, given.with_threads(1)).first;
  };
}

/// Waits for the compactions that a load has left to do.
void wait_until_idle() {
  constexpr std::clock_t idle_ticks_max = CLOCKS_PER_SEC / 100;
  for (std::clock_t before = -idle_ticks_max - 1; std::clock() - before > idle_ticks_max;) {
    before = std::clock();
    std::this_thread::sleep_for(std::chrono::milliseconds(200));
  }
}

// The entities are made a batch at a time, since all of them would take gigabytes.
measurement getting_cold(const trial& given, const opener& open) {
  constexpr std::size_t entity_bytes = 1024;
  const std::size_t batches = given.scaled(4 * options().memory_budget / entity_bytes / batch_size);
  const auto batch = [](std::size_t number) {
    return make_entities(batch_size, batch_size, number);
  };
  std::unique_ptr<subject> system = open(given.directory);
  for (std::size_t i = 0; i < batches; ++i) system->insert(batch(i))();
  system.reset();
  system = open(given.directory);
  wait_until_idle();

  // Each batch gives as many random entities, so the keys are uniform.
  std::mt19937_64 random;
  std::vector<call> calls;
  for (std::size_t i = 0; i < batches; ++i) {
    const std::vector<entity> made = batch(i);
    for (std::size_t read = 0; read < batch_size / 2; ++read)
      calls.push_back(system->read(made[random() % batch_size]));
  }
  std::ranges::shuffle(calls, random);
  const std::size_t warming = calls.size() / 2;
  for (const call& each : std::span(calls).first(warming)) each();
  return time_calls_on_threads(std::span(calls).subspan(warming), given.with_threads(1)).first;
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

std::vector<contender> get_uniform() { return on_every_system(getting(&subject::read)); }
std::vector<contender> get_whole() { return on_every_system(getting(&subject::read_whole)); }
std::vector<contender> get_view() { return on_every_system(getting(&subject::read_in_place)); }

std::vector<contender> get_zipf() {
  return on_every_system(getting(&subject::read, /*is_skewed=*/true));
}

// LMDB has no cache of its own to outgrow, and it and SQLite would take minutes to fill.
std::vector<contender> get_cold() {
  std::vector<contender> all = on_every_system(getting_cold);
  std::erase_if(all,
                [](const auto& each) { return each.system == "sqlite" || each.system == "lmdb"; });
  return all;
}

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
