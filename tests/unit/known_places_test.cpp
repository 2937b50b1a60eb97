#include "known_places.hpp"

#include <boost/test/unit_test.hpp>

#include <optional>

namespace tablecast::testing {

BOOST_AUTO_TEST_SUITE(known_places_suite)

BOOST_AUTO_TEST_CASE(all_queries_share_one_limit_and_give_their_part_back) {
  const std::string six_mebibytes(6 << 20, 'p');
  const entity_key first{"p", "1"};
  const entity_key second{"p", "2"};
  std::optional<known_places> other(std::in_place);
  other->note(first, six_mebibytes);

  known_places own;
  own.note(first, six_mebibytes);
  own.note(second, six_mebibytes);
  BOOST_TEST(!own.rules_out(first, "elsewhere"));
  BOOST_TEST(own.rules_out(second, "elsewhere"));
  BOOST_TEST(other->rules_out(first, "elsewhere"));

  other.reset();
  own.note(first, six_mebibytes);
  BOOST_TEST(own.rules_out(second, "elsewhere"));
  BOOST_TEST(!own.rules_out(second, six_mebibytes));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace tablecast::testing
