// The judge of transactions' histories must know each anomaly.

#include "faults/transaction_history.hpp"

#include "faults/breach.hpp"
#include "support/testing.hpp"

#include <vector>

namespace tablecast::testing {
namespace {

recorded_transaction overlapping(recorded_transaction::values read,
                                 recorded_transaction::values written = {},
                                 errc outcome = errc::ok) {
  static std::uint64_t end = 100;
  return {std::move(read), std::move(written), 1, ++end, outcome};
}

BOOST_AUTO_TEST_SUITE(transactions_are_judged)

BOOST_AUTO_TEST_CASE(a_serial_history_of_transactions_passes) {
  const std::vector history = {overlapping({{0, 0}, {1, 0}}, {{0, 1}}),
                               overlapping({{0, 1}, {1, 0}}, {{1, 2}}, errc::outcome_unknown),
                               overlapping({{0, 0}}, {{0, 3}}, errc::outcome_unknown),
                               overlapping({{0, 1}, {1, 2}})};
  BOOST_CHECK_NO_THROW(demand_serializable(history));
}

BOOST_AUTO_TEST_CASE(each_anomaly_of_transactions_is_a_breach) {
  const std::vector<std::pair<const char*, std::vector<recorded_transaction>>> cases = {
      {"a lost update", {overlapping({{0, 0}}, {{0, 1}}), overlapping({{0, 0}}, {{0, 2}})}},
      {"write skew",
       {overlapping({{0, 0}, {1, 0}}, {{0, 1}}), overlapping({{0, 0}, {1, 0}}, {{1, 2}})}},
      {"half a transaction",
       {overlapping({{0, 0}, {1, 0}}, {{0, 1}, {1, 2}}, errc::outcome_unknown),
        overlapping({{0, 1}, {1, 0}})}},
      {"a refused write",
       {overlapping({{0, 0}}, {{0, 1}}, errc::timed_out), overlapping({{0, 1}})}},
      {"a stale read", {{{{0, 0}}, {{0, 1}}, 1, 2}, {{{0, 0}}, {}, 3, 4}}},
  };
  for (const auto& [anomaly, history] : cases) {
    BOOST_TEST_INFO_SCOPE(anomaly);
    BOOST_CHECK_THROW(demand_serializable(history), breach);
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace tablecast::testing
