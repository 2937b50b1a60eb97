#include "support/testing.hpp"

#include <chrono>
#include <cstdlib>
#include <string>
#include <thread>

namespace tablecast::testing {

std::uint64_t test_seed() {
  const char* given = std::getenv("TABLECAST_TEST_SEED");
  const std::uint64_t seed = given != nullptr ? std::stoull(given) : 1;
  BOOST_TEST_MESSAGE("TABLECAST_TEST_SEED=" << seed);
  return seed;
}

std::size_t amount(std::size_t usually, std::size_t in_soak) {
  return std::getenv("TABLECAST_SOAK") != nullptr ? in_soak : usually;
}

std::string repeated(std::string_view text, std::size_t times) {
  std::string whole;
  while (times-- > 0) whole += text;
  return whole;
}

boost::test_tools::assertion_result fails_with(const result<void>& outcome, errc code,
                                               std::string_view words) {
  const error& failure = outcome.error();
  boost::test_tools::assertion_result verdict(failure == code &&
                                              failure.message().find(words) != std::string::npos);
  verdict.message() << "got " << failure;
  return verdict;
}

bool eventually(const std::function<bool()>& condition) {
  using namespace std::chrono_literals;
  const auto give_up = std::chrono::steady_clock::now() + 1min;
  while (!condition()) {
    if (std::chrono::steady_clock::now() > give_up) return false;
    std::this_thread::sleep_for(1ms);
  }
  return true;
}

}  // namespace tablecast::testing
