#pragma once

#include <tablecast/store.hpp>

#include "model/generators.hpp"
#include "support/store_under_test.hpp"

#include <functional>
#include <stdexcept>
#include <string>
#include <string_view>

namespace tablecast::testing {

/// The one table that a history or a race uses.
inline constexpr std::string_view scenario_table = "model";

/// All that may vary without changing any answer.
struct scenario {
  options settings{};
  table_options layout{};

  /// Draws legal keys, from a set small enough that they recur.
  key_generator partition_key = awkward_key;

  /// Does anything to the store that callers must not notice. A history calls it between steps; a
  /// race calls it over and over on a thread of its own.
  std::function<void(const store&, random_engine&)> disturb{};
};

/// Stops a run at its first wrong answer. Unlike Boost.Test's macros, it works on any thread.
inline void require(bool holds, std::string_view rule) {
  if (!holds) throw std::runtime_error("broken rule: " + std::string(rule));
}

}  // namespace tablecast::testing
