#include "faults/load.hpp"

#include <algorithm>
#include <numeric>

namespace tablecast::testing {

using namespace std::chrono_literals;

bool is_excusable(errc outcome) {
  const std::array excusable = {errc::busy,     errc::timed_out, errc::unavailable,
                                errc::closed,   errc::io_error,  errc::outcome_unknown,
                                errc::disk_full};
  return std::ranges::count(excusable, outcome) > 0;
}

bool poll_until(std::chrono::milliseconds interval, const std::function<bool()>& is_met) {
  for (const time_point give_up = steady_now() + 1min; !is_met(); sleep_for(interval)) {
    if (steady_now() > give_up) return false;
  }
  return true;
}

void until_it_answers(std::string_view what, const std::function<void()>& call) {
  error failure;
  poll_until(20ms, [&] { return !is_excusable((failure = outcome_of_call(call)).code()); });
  demand(!failure, "after the faults, {} ended as {}", what, to_string(failure));
}

load::load(const deployment& site, std::span<const std::unique_ptr<workload>> workloads,
           const settings& pace)
    : workloads_(workloads), pace_(pace), successes_(workloads.size()) {
  std::mt19937_64 seeds(pace.seed);
  for (std::size_t i = 0; i < workloads.size(); ++i) {
    for (std::size_t started = 0; started < workloads[i]->is.threads; ++started) {
      const auto self =
          std::make_shared<worker>(worker{site, site.connect(), std::mt19937_64(seeds())});
      threads_.emplace_back([this, i, self] { run(i, *self); });
    }
  }
}

void load::run(std::size_t index, worker& self) try {
  workload& work = *workloads_[index];
  // Administration may be told to try again, since others change the same things.
  const bool must_succeed = pace_.is_calm && work.is.rest == 0ms;
  // Slowed down, a workload may make only one step, which must not always come before the faults.
  for (bool goes_on = pace_.slowdown == 0 || rest(work, self, false); goes_on; ++steps_) {
    error failure = outcome_of_call([&] { work.step(self); });
    if (!failure) ++successes_[index];
    if (failure == errc::etag_mismatch || failure == errc::already_exists) failure = {};
    demand(!failure || (!must_succeed && is_excusable(failure.code())), "a step of {} ended as {}",
           work.is.name, to_string(failure));
    if (const std::lock_guard lock(mutex_); failure) last_failure_ = failure;
    goes_on = rest(work, self, static_cast<bool>(failure));
  }
} catch (const std::exception&) {
  const std::lock_guard lock(mutex_);
  if (!first_breach_) first_breach_ = std::current_exception();
}

bool load::rest(const workload& work, worker& self, bool has_failed) {
  // Spinning on a store that is down would only keep it from coming up.
  std::chrono::microseconds pause = work.is.rest + (has_failed ? 2ms : 0ms);
  if (pace_.slowdown > 0) pause = (pause + 1ms) * pace_.slowdown * self.draw(200) / 100;
  std::unique_lock lock(mutex_);
  return !stopping_.wait_until(lock, steady_now() + pause, [&] { return is_stopping_; });
}

void load::run_until(std::string_view awaited, const std::function<bool()>& is_met) {
  const bool came = poll_until(1ms, [&] {
    if (const std::lock_guard lock(mutex_); first_breach_) std::rethrow_exception(first_breach_);
    return is_met();
  });
  const std::lock_guard lock(mutex_);
  demand(came, "waited in vain for {}; the last failure was {}", awaited, to_string(last_failure_));
}

void load::let_run(std::uint64_t steps) {
  const std::uint64_t target = steps_ + steps;
  run_until("calls to end", [&] { return steps_ >= target; });
}

void load::demand_progress() {
  constexpr std::uint64_t steps_each = 10;
  for (std::size_t i = 0; i < workloads_.size(); ++i) {
    if (workloads_[i]->is.rest > 0ms) continue;
    const std::uint64_t target = successes_[i] + steps_each;
    run_until(workloads_[i]->is.name, [&] { return successes_[i] >= target; });
  }
}

void load::wait_for_long_call(std::string_view workload_name) {
  for (const auto& each : workloads_) {
    if (each->is.name != workload_name) continue;
    const std::uint64_t before = each->long_calls;
    run_until(workload_name, [&] { return each->long_calls > before; });
  }
}

std::uint64_t load::stop() {
  join();
  if (first_breach_) std::rethrow_exception(first_breach_);
  return std::accumulate(successes_.begin(), successes_.end(), std::uint64_t{0});
}

void load::join() {
  {
    const std::lock_guard lock(mutex_);
    is_stopping_ = true;
  }
  stopping_.notify_all();
  for (thread& each : std::exchange(threads_, {})) each.join();
}

}  // namespace tablecast::testing
