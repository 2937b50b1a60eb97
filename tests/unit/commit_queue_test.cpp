// The order in which commits are written.

#include "pool/commit_queue.hpp"

#include <boost/test/unit_test.hpp>

#include <cctype>
#include <future>
#include <string>
#include <string_view>

namespace tablecast::testing {
namespace {

constexpr std::size_t queued_bytes_max = 1 << 20;

void ignore_outcome(const error& /*outcome*/) {}

std::optional<std::string> queued_row(const commit_queue& queue, std::string key) {
  database::row_lookup wanted{std::move(key)};
  queue.find_queued({&wanted, 1});
  return wanted.row;
}

/// Submits a commit for each letter while the queue is busy, and then one for each of `later` while
/// it writes its next group. A capital may overtake, and a digit is the store's own. Returns the
/// groups that were written.
std::string groups_of(std::string_view names, std::string_view later = "") {
  std::string written;
  std::promise<void> submitted;
  const auto owner = std::make_shared<generation>();
  const auto submit = [&](commit_queue& queue, std::string_view all) {
    for (const char name : all) {
      queue.submit({{{}, {{column::rows, {name}, ""}}},
                    std::isdigit(name) != 0 ? nullptr : owner,
                    0,
                    ignore_outcome,
                    sync_need::none,
                    std::isupper(name) != 0});
    }
  };
  {
    commit_queue queue(
        [&](std::span<const commit> group) {
          if (group[0].changes.empty()) return submit(queue, names);
          if (!written.empty()) written += ' ';
          for (const commit& each : group) written += each.changes.changes[0].key;
          if (written.size() > group.size()) return;
          submit(queue, later);
          submitted.set_value();
        },
        queued_bytes_max);
    queue.submit({{}, nullptr, 0, ignore_outcome});
    submitted.get_future().wait();
  }
  return written;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(commit_order)

BOOST_AUTO_TEST_CASE(waiting_commits_are_written_together) {
  BOOST_TEST(groups_of("a1b") == "a1b");
}

BOOST_AUTO_TEST_CASE(overtakers_go_first_and_keep_their_own_order) {
  BOOST_TEST(groups_of("aBcD") == "BD ac");
}

BOOST_AUTO_TEST_CASE(nothing_overtakes_a_commit_of_the_store) {
  BOOST_TEST(groups_of("aB1C") == "B a1C");
}

BOOST_AUTO_TEST_CASE(overtakers_cannot_starve_the_rest) {
  BOOST_TEST(groups_of("aB", "C") == "B aC");
  BOOST_TEST(groups_of("A", "bC") == "A C b");
}

BOOST_AUTO_TEST_CASE(a_failed_overtaker_fails_all_that_is_queued) {
  const auto owner = std::make_shared<generation>();
  std::promise<error> passed;
  bool was_queued = false;
  commit_queue queue(
      [&](std::span<const commit> group) {
        if (group[0].may_overtake) {
          was_queued = queued_row(queue, "b") == "passed";
          throw exception(errc::outcome_unknown, "a planted failure");
        }
        queue.submit(
            {{{}, {{column::rows, "A", ""}}}, owner, 0, ignore_outcome, sync_need::none, true});
        queue.submit({{{}, {{column::rows, "b", "passed"}}}, owner, 0, [&](const error& outcome) {
                        passed.set_value(outcome);
                      }});
      },
      queued_bytes_max);
  queue.submit({{}, nullptr, 0, ignore_outcome});

  BOOST_TEST((passed.get_future().get() == errc::io_error));
  BOOST_TEST(was_queued);
  BOOST_TEST(!queued_row(queue, "b"));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace tablecast::testing
