#include "pool/range_copy.hpp"

#include "support/testing.hpp"

namespace tablecast::testing {
namespace {

struct copy_between_pools {
  pool_ptr make_pool(pool_id id) {
    return std::make_shared<pool>(pool_label{id, "pool", id}, directory.path() / std::to_string(id),
                                  context, open_mode::create_if_missing);
  }

  effects row_of(const std::string& value) const { return {{}, {{column::rows, key, value}}}; }

  void write_logged(const std::string& value) const {
    const datetime stamp = log->begin_write().position;
    effects changes = row_of(value);
    changes.changes.push_back(log->stored_form({stamp, {{key, std::nullopt, value}}}));
    source->apply(std::move(changes)).get();
    log->end_write(stamp, source->id(), {});
  }

  range_copy start_copy() const { return {span, source, log, {}}; }

  void copy_stored(range_copy& copy) const {
    while (auto batch = copy.next_stored()) target->apply(std::move(*batch)).get();
  }

  void copy_logged(range_copy& copy) {
    const datetime through = context.clock.last_position();
    while (auto batch = copy.next_logged(through)) target->apply(std::move(*batch)).get();
  }

  std::string copied() const { return target->data().get(column::rows, key).value(); }

  scratch_directory directory;
  pool_context context{database_resources(16 << 20), stamp_clock(), durability::buffered, 1 << 20};
  pool_ptr source = make_pool(1);
  pool_ptr target = make_pool(2);
  range_span span{{1, 0}, ""};
  std::string key = row_key_of(span.shard, "p", "r");
  std::shared_ptr<change_log> log = std::make_shared<change_log>(1, context.clock);
};

BOOST_FIXTURE_TEST_SUITE(a_range_copy, copy_between_pools)

BOOST_AUTO_TEST_CASE(ignores_what_an_earlier_move_left_in_the_log) {
  log->begin_write();  // On a pool that has stalled, so that the log cannot be trimmed.
  write_logged("during the earlier move");
  source->apply(row_of("between the moves")).get();

  range_copy copy = start_copy();
  copy_stored(copy);
  copy_logged(copy);
  BOOST_TEST(copied() == "between the moves");
}

BOOST_AUTO_TEST_CASE(keeps_its_entries_from_being_trimmed) {
  range_copy copy = start_copy();
  copy_stored(copy);
  write_logged("after the snapshot");
  source->apply(log->erasure_in(*source, log->unneeded_through())).get();
  copy_logged(copy);
  BOOST_TEST(copied() == "after the snapshot");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace tablecast::testing
