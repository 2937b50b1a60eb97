// Writers, readers, a follower of the log and a copy, all at one pool at once.

#include "pool/range_copy.hpp"
#include "rows/range_reader.hpp"
#include "rows/slice.hpp"
#include "support/background_load.hpp"
#include "support/testing.hpp"

#include <future>

namespace tablecast::testing {
namespace {

using examples::background_load;

/// For other threads than the test's own, where Boost.Test's assertions must not be used.
void require(bool holds, const char* what) {
  if (!holds) throw std::logic_error(what);
}

/// Each range has one partition, whose two entities count its transactions.
struct counted_ranges {
  static constexpr std::size_t count = 2;

  counted_ranges() {
    for (std::size_t i = 0; i < count; ++i) {
      const range_span span{{1, 0}, std::to_string(i), std::to_string(i + 1)};
      ranges.push_back(std::make_shared<const hosted_range>(hosted_range{{span}, source, {log}}));
      slices.emplace_back(*ranges.back());
      count_once(i);
    }
  }

  pool_ptr make_pool(pool_id id) {
    return std::make_shared<pool>(pool_label{id, "pool", id}, directory.path() / std::to_string(id),
                                  context, open_mode::create_if_missing);
  }

  void count_once(std::size_t range) {
    transaction both;
    for (const char* row : {"a", "b"})
      both.insert_or_merge({std::to_string(range), row, {{"n", counts[range] + 1}}});
    const auto outcome = std::make_shared<std::promise<result<etag>>>();
    slice_write work{write_request::of_transaction(both).value()};
    require(slices[range].look_up(work, read_tier::any), "a lookup that is left undone");
    const auto answer = [outcome](result<etag> ended) { outcome->set_value(std::move(ended)); };
    require(slices[range].write(work, answer), "a write that is left to a transaction");
    outcome->get_future().get().value();
    ++counts[range];
  }

  static int number_in(const range_reader& rows, const char* row) {
    return rows.get_many({{rows.span().start, row}}).at(0).value()["n"].as<int>();
  }

  void read(std::size_t range) const {
    const int acknowledged = counts[range];
    range_reader frozen(ranges[range]);
    require(frozen.freeze() && number_in(frozen, "a") == number_in(frozen, "b"),
            "half a transaction");
    const int seen = std::max(acknowledged, number_in(frozen, "a"));
    require(number_in(range_reader(ranges[range]), "b") >= seen, "a stale row from the cache");
  }

  void catch_up(range_copy& copy) const {
    const datetime through = log->resolved();
    while (auto batch = copy.next_logged(through)) target->apply(std::move(*batch)).get();
  }

  scratch_directory directory;
  pool_context context{database_resources(16 << 20), stamp_clock(), durability::buffered, 1 << 20};
  pool_ptr source = make_pool(1);
  pool_ptr target = make_pool(2);
  std::shared_ptr<change_log> log = std::make_shared<change_log>(1, context.clock);
  change_log::cursor followed{log, datetime()};
  std::vector<std::shared_ptr<const hosted_range>> ranges;
  std::vector<slice> slices;
  std::array<std::atomic<int>, count> counts{};
};

BOOST_FIXTURE_TEST_CASE(a_pool_serves_every_kind_of_thread_at_once, counted_ranges) {
  int entries = 0;
  const auto follow = [&](std::size_t /*thread*/) {
    const std::array pools{source};
    followed.advance_to(log->read(pools, followed.position(), log->resolved(),
                                  [&](const log_entry& /*entry*/) { return ++entries > 0; }));
    source->apply(log->erasure_in(*source, log->unneeded_through())).get();
  };
  range_copy copy(ranges[0]->span(), source, log, {});
  background_load writers(count, [&](std::size_t range) { count_once(range); });
  background_load readers(2 * count, [&](std::size_t thread) { read(thread % count); });
  background_load follower(1, follow);

  while (auto batch = copy.next_stored()) target->apply(std::move(*batch)).get();
  BOOST_TEST(eventually([&] {
    catch_up(copy);
    return counts[0] > 500;
  }));
  for (background_load* each : {&writers, &readers, &follower}) each->stop();
  catch_up(copy);
  follow(0);

  BOOST_TEST(entries == counts[0] + counts[1]);
  const range_reader copied(
      std::make_shared<const hosted_range>(hosted_range{ranges[0]->descriptor, target}));
  BOOST_TEST(number_in(copied, "a") == counts[0].load());
}

}  // namespace
}  // namespace tablecast::testing
