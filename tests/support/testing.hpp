#pragma once

#include <tablecast/result.hpp>

#include "support/scratch_directory.hpp"

#include <boost/test/unit_test.hpp>

#include <filesystem>
#include <functional>
#include <random>
#include <string_view>

namespace tablecast::testing {

using examples::scratch_directory;

/// Seeded from TABLECAST_TEST_SEED, or else with a fixed number. Prints the seed.
std::mt19937_64 seeded_random();

/// For BOOST_TEST: the outcome has this code, and its message holds `words`.
boost::test_tools::assertion_result fails_with(const result<void>& outcome, errc code,
                                               std::string_view words = {});

/// Polls until the condition holds. False if it still does not after a minute.
bool eventually(const std::function<bool()>& condition);

}  // namespace tablecast::testing
