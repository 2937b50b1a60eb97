// The same 10,000 partitions in one range, and in a range each. The supervisor runs as usual, but
// may not add ranges.

#include <tablecast/store.hpp>

#include "dataset.hpp"
#include "support/bulk_insert.hpp"
#include "support/example.hpp"
#include "workloads.hpp"

#include <fmt/format.h>
#include <sys/resource.h>

#include <array>
#include <ctime>
#include <random>
#include <thread>

namespace tablecast::bench {
namespace {

using namespace std::chrono_literals;
using examples::expect;

constexpr std::size_t partitions = 10'000;
constexpr std::size_t rows_in_full = 10;
constexpr std::size_t openings_in_full = 10;
constexpr std::size_t scattered_gets_in_full = 300'000;
constexpr std::size_t inserts_in_full = 5000;
constexpr std::size_t idle_seconds_in_full = 10;
constexpr const char* cut_table_name = "bench";

struct layout {
  const char* system;
  std::size_t ranges;
};
constexpr std::array<layout, 2> layouts{{{"1-range", 1}, {"10k-ranges", partitions}}};

std::string partition_key(std::size_t partition) { return fmt::format("p{:04}", partition); }

store open_store(const trial& given, std::size_t ranges) {
  return store::open(given.directory, {.balancing = {.ranges_max = ranges}}).value();
}

/// Leaves the store closed, and returns what it holds.
std::vector<entity> create_store(const trial& given, std::size_t ranges) {
  const std::size_t rows = given.scaled(rows_in_full);
  std::vector<entity> entities = make_entities(partitions * rows);
  for (std::size_t i = 0; i < entities.size(); ++i)
    entities[i].partition_key = partition_key(i / rows);
  table_options cut;
  for (std::size_t i = 1; i < ranges; ++i) cut.split_points.push_back(partition_key(i));

  const store created = open_store(given, ranges);
  examples::bulk_insert(created.create_table(cut_table_name, cut).value(), entities);
  expect(created.admin().ranges(cut_table_name)->size() == ranges, "the table has all its ranges");
  return entities;
}

/// An opening lasts until the first get has been answered.
measurement time_openings(const trial& given, std::size_t ranges) {
  const entity last = create_store(given, ranges).back();
  std::vector<std::chrono::nanoseconds> times;
  std::chrono::duration<double> total{};
  while (times.size() < given.scaled(openings_in_full)) {
    const auto began = stopwatch::clock::now();
    const table opened = open_store(given, ranges).open_table(cut_table_name).value();
    opened.get(last.partition_key, last.row_key).value();
    total += times.emplace_back(stopwatch::clock::now() - began);
  }
  return summarise(static_cast<double>(times.size()) / total.count(), times);
}

measurement time_gets(const trial& given, std::size_t ranges) {
  const std::vector<entity> entities = create_store(given, ranges);
  std::mt19937_64 random;
  std::vector<entity_key> keys(given.scaled(scattered_gets_in_full));
  for (entity_key& key : keys) {
    const entity& chosen = entities[random() % entities.size()];
    key = {chosen.partition_key, chosen.row_key};
  }
  const table source = open_store(given, ranges).open_table(cut_table_name).value();
  for (const entity& each : entities) source.get(each.partition_key, each.row_key).value();
  return time_calls(keys.size(), [&](std::size_t i) {
    source.get(keys[i].partition_key, keys[i].row_key).value();
  });
}

measurement time_inserts(const trial& given, std::size_t ranges) {
  const std::size_t stored = create_store(given, ranges).size();
  std::mt19937_64 random;
  std::vector<entity> added = make_entities(given.scaled(inserts_in_full));
  for (entity& each : added) {
    each.partition_key = partition_key(random() % partitions);
    each.row_key += "-added";
  }
  const table target = open_store(given, ranges).open_table(cut_table_name).value();
  const auto measured =
      time_calls(added.size(), [&](std::size_t i) { target.insert(added[i]).value(); });
  expect(target.count().value() == stored + added.size(), "every entity is stored");
  return measured;
}

double wake_ups_so_far() {
  rusage used{};
  ::getrusage(RUSAGE_SELF, &used);
  return static_cast<double>(used.ru_nvcsw);
}

measurement watch_idling(const trial& given, std::size_t ranges) {
  create_store(given, ranges);
  const store opened = open_store(given, ranges);
  // The supervisor's first surveys belong to the opening.
  std::this_thread::sleep_for(balancing_options().interval * 3);

  const double wake_ups_before = wake_ups_so_far();
  std::vector<std::chrono::nanoseconds> cpu_times(given.scaled(idle_seconds_in_full));
  for (auto& used : cpu_times) {
    const std::clock_t before = std::clock();
    std::this_thread::sleep_for(1s);
    used =
        std::chrono::duration<std::clock_t, std::ratio<1, CLOCKS_PER_SEC>>(std::clock() - before);
  }
  const double wake_ups = wake_ups_so_far() - wake_ups_before;
  return summarise(wake_ups / static_cast<double>(cpu_times.size()), cpu_times);
}

std::vector<contender> in_each_layout(measurement (*measure)(const trial&, std::size_t)) {
  std::vector<contender> contenders;
  for (const layout& each : layouts) {
    contenders.push_back({each.system, "no splitting",
                          [=](const trial& given) { return measure(given, each.ranges); }});
  }
  return contenders;
}

}  // namespace

std::vector<contender> ranges_open() { return in_each_layout(time_openings); }
std::vector<contender> ranges_get() { return in_each_layout(time_gets); }
std::vector<contender> ranges_insert() { return in_each_layout(time_inserts); }

experiment ranges_idle() {
  return [](const trial& given) {
    std::vector<system_result> results;
    for (const auto& [system, ranges] : layouts) {
      results.push_back({system, watch_idling({given.directory / system, given.quick}, ranges)});
    }
    return results;
  };
}

}  // namespace tablecast::bench
