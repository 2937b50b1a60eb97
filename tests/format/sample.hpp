#pragma once

#include "support/child_process.hpp"
#include "support/testing.hpp"

#include <filesystem>
#include <string>

namespace tablecast::testing {

inline void unpack_sample(const std::string& name, const std::filesystem::path& into) {
  const std::string archive = SAMPLES_DIRECTORY "/" + name;
  BOOST_REQUIRE(examples::child_process({"tar", "-xf", archive, "-C", into}).finish() == 0);
}

}  // namespace tablecast::testing
