#include "runtime/rig.hpp"
#include "support/process_usage.hpp"

#include <malloc.h>

namespace tablecast::testing {
namespace {

struct holdings {
  std::size_t threads = examples::process_figure("Threads");
  std::ptrdiff_t descriptors =
      std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {});
  std::size_t heap_bytes = mallinfo2().uordblks + mallinfo2().hblkhd;
};

struct reopened_store : rig {
  /// Each time it starts every kind of thread and actor that an embedded store has.
  void open_use_and_close(std::size_t times) {
    for (std::size_t i = 0; i < times; ++i) {
      const store db = open();
      const listener door = db.listen({"127.0.0.1:0"}).value();
      const table rows = store::connect(door.address())->ensure_table("rows").value();
      rows.ensure_index("by-number", {{"number"}}).value();
      rows.insert_or_replace({"p", "r", {{"number", ++uses}}}).value();
      BOOST_REQUIRE(rows.query_page({}, {.index = "by-number"})->entities.size() == 1U);
      db.close();
      disk.revive(/*power_was_cut=*/true);  // Which has it forget the files that it has seen.
    }
  }

  int uses = 0;
};

BOOST_FIXTURE_TEST_SUITE(reopening, reopened_store)

BOOST_AUTO_TEST_CASE(leaks_no_thread_descriptor_or_memory) {
  open_use_and_close(20);  // RocksDB keeps its own threads for the life of the process.
  const holdings before;
  const std::size_t times = amount(100, 1000);
  open_use_and_close(times);
  BOOST_TEST(eventually([&] { return holdings().threads <= before.threads; }));
  const holdings after;
  BOOST_TEST(after.descriptors <= before.descriptors);
  constexpr std::size_t allocator_slack_bytes = 128 << 10;
  BOOST_TEST(after.heap_bytes <= before.heap_bytes + allocator_slack_bytes);
  BOOST_TEST_MESSAGE(times << " openings; heap from " << before.heap_bytes << " to "
                           << after.heap_bytes << " bytes");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace tablecast::testing
