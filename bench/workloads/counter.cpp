// One counter that 64 threads change at once, in each of the three ways to do that.

#include <tablecast/table.hpp>

#include "support/example.hpp"
#include "workloads.hpp"

#include <algorithm>
#include <atomic>

namespace tablecast::bench {
namespace {

constexpr std::size_t counter_threads = 64;
constexpr std::size_t counter_changes = 100'000;

entity counter_at(std::int64_t count) { return {"hot", "counter", {{"count", count}}}; }

struct counter_run {
  measurement measured;
  std::int64_t calls_made = 0;
  std::int64_t final_count = 0;
};

counter_run change_counter(const trial& given, const std::function<void(const table&)>& change) {
  const table target = open_table(given);
  target.insert(counter_at(0)).value();
  const std::vector<call> calls(given.scaled(counter_changes), [&] { change(target); });
  const auto [measured, made] = time_calls_on_threads(calls, given.with_threads(counter_threads));
  return {measured, static_cast<std::int64_t>(made),
          target.get("hot", "counter").value()["count"].as<std::int64_t>()};
}

measurement with_every_change_counted(const counter_run& run) {
  examples::expect(run.final_count == run.calls_made, "the counter has every change once");
  return run.measured;
}

/// Blind writes can land in any order, so the counter must end as the one with the latest ETag.
measurement count_by_blind_writes(const trial& given) {
  std::atomic<std::int64_t> last_count = 0;
  std::vector<datetime> written_at(given.scaled(counter_changes) + 1);
  const counter_run run = change_counter(given, [&](const table& target) {
    const std::int64_t count = ++last_count;
    written_at[count] = target.insert_or_replace(counter_at(count))->timestamp();
  });
  examples::expect(written_at.at(run.final_count) == std::ranges::max(written_at),
                   "the counter has the last write's count");
  return run.measured;
}

measurement count_by_patches(const trial& given) {
  const patch add_one = patch().increment("count");
  return with_every_change_counted(change_counter(
      given, [&](const table& target) { target.update("hot", "counter", add_one).value(); }));
}

measurement count_by_functions(const trial& given) {
  const auto add_one = [](entity& stored) {
    stored["count"] = stored["count"].as<std::int64_t>() + 1;
  };
  return with_every_change_counted(change_counter(given, [&](const table& target) {
    target.update("hot", "counter", add_one, deadline::never()).value();
  }));
}

}  // namespace

std::vector<contender> counter_blind() {
  return {{"tablecast", "insert_or_replace", count_by_blind_writes}};
}

std::vector<contender> counter_increment() {
  return {{"tablecast", "update with a patch", count_by_patches}};
}

std::vector<contender> counter_update() {
  return {{"tablecast", "update with a function", count_by_functions}};
}

}  // namespace tablecast::bench
