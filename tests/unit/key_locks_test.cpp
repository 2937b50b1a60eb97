#include "pool/key_locks.hpp"

#include "support/testing.hpp"

namespace tablecast::testing {
namespace {

struct lock_table {
  key_locks::handle request(lock_mode mode, std::initializer_list<const char*> rows) {
    lock_keys keys;
    for (const char* row : rows) keys.push_back(lock_key::of(row, mode));
    return locks.request(keys);
  }

  bool is_held(const char* row) const {
    return locks.is_any_held({lock_key::of(row, lock_mode::write)});
  }

  key_locks locks;
};

BOOST_FIXTURE_TEST_SUITE(key_locks_suite, lock_table)

BOOST_AUTO_TEST_CASE(locks_are_granted_in_the_order_of_their_requests) {
  auto first = request(lock_mode::write, {"a"});
  auto both = request(lock_mode::write, {"b", "a"});
  const auto last = request(lock_mode::write, {"b"});
  BOOST_TEST((first->is_granted() && !both->is_granted() && !last->is_granted()));
  first.reset();
  BOOST_TEST((both->granted().is_ready() && !last->is_granted()));
  both.reset();
  BOOST_TEST(last->is_granted());
}

BOOST_AUTO_TEST_CASE(a_lock_that_is_given_up_while_it_waits_holds_up_nobody) {
  const auto reading = request(lock_mode::read, {"a"});
  auto writing = request(lock_mode::write, {"a"});
  const auto later = request(lock_mode::read, {"a"});
  BOOST_TEST((!later->is_granted() && !is_held("a")));
  writing.reset();
  BOOST_TEST((later->is_granted() && locks.is_idle()));
}

BOOST_AUTO_TEST_CASE(checks_share_a_row_and_keep_writes_off_it) {
  const auto one = request(lock_mode::check, {"a"});
  const auto other = request(lock_mode::check, {"a"});
  BOOST_TEST((other->is_granted() && is_held("a") && !is_held("b")));
  BOOST_TEST(!request(lock_mode::write, {"a"})->is_granted());
}

BOOST_AUTO_TEST_CASE(only_readers_wait_for_a_transaction_that_is_in_the_commit_queue) {
  const auto queued = request(lock_mode::write, {"a", "b"});
  const auto next = request(lock_mode::write, {"a"});
  queued->downgrade();
  BOOST_TEST((next->is_granted() && !is_held("b")));
  BOOST_TEST(!request(lock_mode::read, {"b"})->is_granted());
}

BOOST_AUTO_TEST_CASE(seizing_a_row_breaks_the_lock_that_had_it) {
  const auto earlier = request(lock_mode::write, {"a"});
  const auto seized = locks.seize({lock_key::of("a", lock_mode::write)});
  BOOST_TEST((earlier->is_broken() && seized->is_granted() && !seized->is_broken()));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace tablecast::testing
