// The ports on which the tests start their servers.

#include "support/loopback_socket.hpp"
#include "support/testing.hpp"

#include <set>

namespace tablecast::testing {
namespace {

BOOST_AUTO_TEST_SUITE(ports)

BOOST_AUTO_TEST_CASE(none_is_given_out_twice) {
  constexpr std::size_t count = 500;
  std::set<std::uint16_t> given;
  for (std::size_t i = 0; i < count; ++i) given.insert(examples::unused_port());
  BOOST_TEST(given.size() == count);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace tablecast::testing
