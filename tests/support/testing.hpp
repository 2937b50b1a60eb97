#pragma once

#include <tablecast/result.hpp>

#include <boost/test/unit_test.hpp>

#include <filesystem>
#include <functional>
#include <random>
#include <string_view>

namespace tablecast::testing {

/// A new, empty directory that is removed with this object.
class scratch_directory {
 public:
  scratch_directory();
  ~scratch_directory();

  scratch_directory(const scratch_directory&) = delete;
  scratch_directory& operator=(const scratch_directory&) = delete;

  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

/// Seeded from TABLECAST_TEST_SEED, or else with a fixed number. Prints the seed.
std::mt19937_64 seeded_random();

/// For BOOST_TEST: the outcome has this code, and its message holds `words`.
boost::test_tools::assertion_result fails_with(const result<void>& outcome, errc code,
                                               std::string_view words = {});

/// Polls until the condition holds. False if it still does not after a minute.
bool eventually(const std::function<bool()>& condition);

}  // namespace tablecast::testing
