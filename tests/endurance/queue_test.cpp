// Entities are appended to a table, read from its head and deleted, with an index and a feed on.
// The measure of a read is how many dead rows RocksDB steps over, which no clock can disturb.

#include "runtime/rig.hpp"

#include <fmt/format.h>
#include <rocksdb/perf_context.h>

namespace tablecast::testing {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t batch_size = 100;

struct queue : rig {
  struct cost {
    std::uint64_t dead_rows = 0;
    std::chrono::duration<double, std::milli> time{};
  };

  table open_queue() {
    settings.upkeep.interval = 50ms;
    table made = open().create_table("queue").value();
    made.create_index("by-number", {{"number"}}).value();
    made.enable_feed(200ms).value();
    return made;
  }

  template <class Read>
  static auto measuring(cost& total, Read read) {
    rocksdb::PerfContext& counted = *rocksdb::get_perf_context();
    counted.Reset();
    const auto began = std::chrono::steady_clock::now();
    auto found = read();
    total.time += std::chrono::steady_clock::now() - began;
    total.dead_rows +=
        counted.internal_delete_skipped_count + counted.internal_range_del_reseek_count;
    return found;
  }

  void append() {
    transaction added;
    for (std::size_t i = 0; i < batch_size; ++i, ++appended)
      added.insert({"", make_key(appended), {{"number", appended}}});
    rows.commit(added).value();
  }

  /// Returns the mean costs of reading the head and the feed.
  std::pair<cost, cost> pass_through(std::size_t entities) {
    constexpr std::size_t batches_each_read = 10;
    const std::size_t reads = entities / batch_size / batches_each_read;
    cost head;
    cost feed;
    for (std::size_t read = 0; read < reads; ++read) {
      for (std::size_t i = 0; i < batches_each_read; ++i) append();
      const page<> first = measuring(head, [&] { return rows.query_page().value(); });
      BOOST_REQUIRE(first.entities.size() == batch_size * batches_each_read);
      for (auto next = first.entities.begin(); next != first.entities.end();) {
        transaction taken;
        while (taken.operations().size() < batch_size) taken.erase(*next++);
        rows.commit(taken).value();
      }
      measuring(feed, [&] { return rows.read_changes({.page_size = 1}).value(); });
    }
    const auto mean = [&](const cost& total) {
      return cost{total.dead_rows / reads, total.time / reads};
    };
    return {mean(head), mean(feed)};
  }

  const table rows = open_queue();
  std::int64_t appended = 0;
};

BOOST_FIXTURE_TEST_SUITE(queue_like_use, queue)

BOOST_AUTO_TEST_CASE(does_not_make_reads_slower_and_slower) {
  constexpr std::uint64_t dead_rows_max = 100'000;
  constexpr int stages = 4;
  for (int stage = 0; stage < stages; ++stage) {
    const auto [head, feed] = pass_through(amount(60'000, 1'000'000));
    BOOST_TEST_MESSAGE(fmt::format("after {}: head {} dead rows, {:.1f} ms; feed {}, {:.1f} ms",
                                   appended, head.dead_rows, head.time.count(), feed.dead_rows,
                                   feed.time.count()));
    BOOST_TEST(head.dead_rows < dead_rows_max);
    BOOST_TEST(feed.dead_rows < dead_rows_max);
  }
  BOOST_TEST(eventually([&] { return look_into_pools().log_entries == 0; }));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace tablecast::testing
