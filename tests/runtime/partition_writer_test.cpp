// Which thread does a write, and when a writer counts as ended.

#include "partition/partition_writer.hpp"

#include <tablecast/pending.hpp>

#include "support/testing.hpp"

#include <deque>

namespace tablecast::testing {
namespace {

/// Keeps its jobs for the test to run.
struct held_jobs final : executor {
  void post(std::function<void()> job) override { jobs.push_back(std::move(job)); }
  void post_after(deadline::clock::duration /*delay*/, std::function<void()> job) override {
    post(std::move(job));
  }
  void stop() override {}

  std::deque<std::function<void()>> jobs;
};

/// The row "cold" is on the disk only.
struct started_writer {
  started_writer() {
    writer->start({{{{1, 0}, ""}}, open_pool()}, [this] { ++resumes; });
  }

  pool_ptr open_pool() {
    const auto open = [&] {
      return std::make_shared<pool>(pool_label{1, "pool", 1}, directory.path(), context,
                                    open_mode::create_if_missing);
    };
    const entity cold("p", "cold");
    open()
        ->apply({{}, {{column::rows, row_key_of({1, 0}, "p", "cold"), record::of(cold).encode()}}})
        .get();
    return open();
  }

  /// As the inbox does.
  pending<etag> send(write_kind kind, const char* row) {
    auto caller = std::make_shared<detail::call_returning<etag>>();
    auto job = std::make_shared<write_job>(write_request::of(kind, {"p", row}).value(),
                                           std::nullopt, caller);
    if (const auto rows = writer->try_take_turn()) {
      writer->write_in_turn(rows, std::move(job), [](actor_kind /*working*/) {});
    } else {
      writer->accept(std::move(job));
    }
    return pending<etag>(std::move(caller));
  }

  void run_worker() {
    BOOST_TEST_REQUIRE(workers.jobs.size() == 1U);
    std::exchange(workers.jobs, {}).front()();
  }

  const scratch_directory directory;
  pool_context context{database_resources(16 << 20), stamp_clock(), durability::buffered, 1 << 20};
  held_jobs workers;
  std::atomic<int> resumes = 0;
  const std::shared_ptr<partition_writer> writer =
      std::make_shared<partition_writer>(workers, nullptr);
};

BOOST_FIXTURE_TEST_SUITE(partition_writer_suite, started_writer)

BOOST_AUTO_TEST_CASE(a_write_that_needs_the_disk_goes_to_a_worker_and_keeps_its_place) {
  BOOST_TEST(send(write_kind::insert_or_replace, "warm").wait().error() == errc::ok);
  auto erased = send(write_kind::erase, "cold");
  auto inserted = send(write_kind::insert, "cold");
  writer->retire();
  BOOST_TEST((!erased.ready() && !inserted.ready() && !writer->is_finished()));

  run_worker();
  BOOST_TEST(erased.wait().error() == errc::ok);
  BOOST_TEST(inserted.wait().error() == errc::ok);
  BOOST_TEST((writer->is_finished() && resumes == 1));
}

// A move takes the end of the actor to mean that the pool has all of its writes.
BOOST_AUTO_TEST_CASE(a_failed_actor_has_not_ended_while_a_worker_may_still_write) {
  auto erased = send(write_kind::erase, "cold");
  auto behind = send(write_kind::insert, "behind");
  bool has_ended = false;
  writer->withdraw([&] { has_ended = true; });
  BOOST_TEST(fails_with(behind.wait(), errc::unavailable));
  BOOST_TEST(!has_ended);

  run_worker();
  BOOST_TEST(has_ended);
  BOOST_TEST(erased.wait().error() == errc::ok);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace tablecast::testing
