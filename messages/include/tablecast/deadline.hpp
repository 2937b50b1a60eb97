#pragma once

#include <algorithm>
#include <chrono>
#include <optional>
#include <stop_token>

namespace tablecast {

namespace detail {
/// The steady clock, or a simulation's.
std::chrono::steady_clock::time_point steady_now();
}  // namespace detail

/// When a call must end: after a duration such as `200ms`, counted from the start of each call
/// that it is given to, or at a time on the steady clock. By default, after the store's `timeout`.
///
/// A stop token ends the call too: as `errc::cancelled` if it has changed nothing, and else as
/// `errc::outcome_unknown`. A token alone sets no time limit; `{200ms, token}` sets both.
class deadline {
 public:
  using clock = std::chrono::steady_clock;

  deadline() = default;
  deadline(clock::time_point when) : when_(when) {}

  template <class Rep, class Period>
  deadline(std::chrono::duration<Rep, Period> timeout) : timeout_(bounded(timeout)) {}

  deadline(std::stop_token stop) : timeout_(longest), stop_(std::move(stop)) {}

  /// The time of `limit`, with this token.
  deadline(const deadline& limit, std::stop_token stop)
      : when_(limit.when_), timeout_(limit.timeout_), stop_(std::move(stop)) {}

  const std::stop_token& stop() const { return stop_; }

  static deadline never() { return longest; }

  /// The time at which a call that starts now must end.
  clock::time_point resolve(const deadline& fallback,
                            clock::time_point now = detail::steady_now()) const {
    const deadline& chosen = when_ || timeout_ ? *this : fallback;
    return chosen.when_ ? *chosen.when_ : now + chosen.timeout_.value_or(longest);
  }

  /// Fixes a duration to a time, so that several calls can share it. A default stays a default.
  deadline started() const { return timeout_ ? deadline(resolve({}), stop_) : *this; }

 private:
  static constexpr std::chrono::years longest{100};

  // Keeps hours::max() and its like from overflowing the clock.
  static clock::duration bounded(std::chrono::duration<double> timeout) {
    using seconds = std::chrono::duration<double>;
    return std::chrono::round<clock::duration>(std::clamp<seconds>(timeout, {}, longest));
  }

  std::optional<clock::time_point> when_;
  std::optional<clock::duration> timeout_;
  std::stop_token stop_;
};

}  // namespace tablecast
