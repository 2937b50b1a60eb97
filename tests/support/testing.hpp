#pragma once

#include <tablecast/result.hpp>

#include "support/scratch_directory.hpp"

#include <boost/test/unit_test.hpp>

#include <chrono>
#include <filesystem>
#include <functional>
#include <random>
#include <string_view>

namespace tablecast::testing {

using examples::scratch_directory;

/// TABLECAST_TEST_SEED, or else a fixed number. Prints it.
std::uint64_t test_seed();
inline std::mt19937_64 seeded_random() { return std::mt19937_64(test_seed()); }

/// How much to do: `in_soak` under `./dev soak`, which sets TABLECAST_SOAK.
std::size_t amount(std::size_t usually, std::size_t in_soak);

/// Under a sanitizer, figures of memory say nothing about the store.
#ifdef TABLECAST_SANITIZED
inline constexpr bool is_sanitized = true;
#else
inline constexpr bool is_sanitized = false;
#endif

std::string repeated(std::string_view text, std::size_t times);

/// For BOOST_TEST: the outcome has this code, and its message holds `words`.
boost::test_tools::assertion_result fails_with(const result<void>& outcome, errc code,
                                               std::string_view words = {});

/// Polls until the condition holds. False if it still does not after a minute.
bool eventually(const std::function<bool()>& condition);

/// Calls `call` with a deadline of 20 ms, and doubles that for as long as the call times out before
/// it has started, as it may on a busy machine. A `timed_out` whose message holds `words` counts as
/// started.
auto once_started(const auto& call, std::string_view words = {}) {
  using namespace std::chrono_literals;
  for (auto limit = 20ms;; limit *= 2) {
    auto outcome = call(limit);
    const bool is_expected = !words.empty() && fails_with(outcome, errc::timed_out, words);
    if (outcome.error() != errc::timed_out || is_expected || limit > 20s) return outcome;
  }
}

}  // namespace tablecast::testing
