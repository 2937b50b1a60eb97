// Changes of layout that a crash stops at each step.

#include "two_pools.hpp"

namespace tablecast::testing {
namespace {

struct crash_plan {
  table_options layout{};
  std::function<void(const admin&)> prepare = [](const admin& /*layout*/) {};
  std::function<result<void>(two_pools&)> change{};

  /// After reopening: whether the change took effect. It checks that it did so wholly or not at
  /// all.
  std::function<bool(two_pools&)> took_effect{};
};

/// Lets the disk die one step later each time, until the change gets through without its dying.
void crash_at_every_step(const crash_plan& plan) {
  for (const bool power_was_cut : {false, true}) {
    bool died = true;
    for (std::size_t steps = 0; died; ++steps) {
      BOOST_TEST_INFO_SCOPE("step " << steps << ", power cut: " << power_was_cut);
      two_pools test(plan.layout);
      plan.prepare(test.db.admin());
      test.disk.die_after(steps);
      const errc outcome = plan.change(test).error().code();
      died = test.disk.is_dead();
      BOOST_TEST((died || outcome == errc::ok), outcome);
      test.crash(power_was_cut);

      test.reopen();
      const bool took_effect = plan.took_effect(test);
      if (outcome == errc::ok) BOOST_TEST(took_effect);
      if (outcome != errc::ok && outcome != errc::outcome_unknown) BOOST_TEST(!took_effect);
      test.db.admin().rebalance().value();  // Waits for a resumed move to clean up.
      test.check_whole();
      test.write("a", 100);
    }
  }
}

auto goes_from(std::string before, std::string after) {
  return [=](const two_pools& test) {
    BOOST_TEST((test.layout() == before || test.layout() == after), test.layout());
    return test.layout() == after;
  };
}

/// Writes meet the announcement, the snapshot, the catching up and the fence.
result<void> move_among_writes(two_pools& test) {
  test.disk.hold_syncs("target");
  auto moving = test.db.admin().async().move("films", "a", "target");
  for (int version = 1; version <= 3 && test.reaches_a_sync(moving); ++version) {
    test.write(version == 2 ? "new" : "a", version);
    test.disk.release_one_sync();
  }
  test.reaches_a_sync(moving);
  auto fenced = test.start_write("b", 4);
  test.disk.release_syncs();
  test.finish_write("b", 4, std::move(fenced));
  return moving.wait();
}

BOOST_AUTO_TEST_SUITE(a_crash_at_any_step)

BOOST_AUTO_TEST_CASE(of_a_split) {
  crash_at_every_step({.change = [](auto& test) { return test.db.admin().split("films", "m"); },
                       .took_effect = goes_from("[ source)", "[ source)[m source)")});
}

BOOST_AUTO_TEST_CASE(of_a_merge) {
  crash_at_every_step({.layout = {.split_points = {"m"}},
                       .change = [](auto& test) { return test.db.admin().merge("films", "m"); },
                       .took_effect = goes_from("[ source)[m source)", "[ source)")});
}

BOOST_AUTO_TEST_CASE(of_a_merge_across_pools) {
  crash_at_every_step(
      {.layout = {.split_points = {"m"}},
       .prepare = [](const admin& layout) { layout.move("films", "m", "target").value(); },
       .change = [](auto& test) { return test.db.admin().merge("films", "m"); },
       .took_effect = [](auto& test) { return test.db.admin().ranges("films")->size() == 1; }});
}

BOOST_AUTO_TEST_CASE(of_a_move_among_writes) {
  crash_at_every_step({.layout = {.split_points = {"z"}},
                       .change = move_among_writes,
                       .took_effect = goes_from("[ source)[z source)", "[ target)[z source)")});
}

BOOST_AUTO_TEST_CASE(of_a_map_edit) {
  const auto resumes = [](two_pools& test) {
    const bool is_stored = !test.db.admin().get_map("films")->entries.empty();
    const char* expected = is_stored ? "[ source)[m target)[m  source)" : "[ source)";
    BOOST_TEST(eventually([&] { return test.layout() == expected; }));
    return is_stored;
  };
  crash_at_every_step(
      {.layout = {sharding::lookup},
       .change = [](auto& test) { return test.db.admin().assign("films", {{"m", "target"}}); },
       .took_effect = resumes});
}

BOOST_AUTO_TEST_CASE(of_a_drain) {
  const auto resumes = [](two_pools& test) {
    const bool is_stored = test.db.admin().status()->pools.front().is_drained;
    BOOST_TEST(
        eventually([&] { return test.layout() == (is_stored ? "[ target)" : "[ source)"); }));
    return is_stored;
  };
  crash_at_every_step({.change = [](auto& test) { return test.db.admin().drain_pool("source"); },
                       .took_effect = resumes});
}

BOOST_AUTO_TEST_CASE(of_dropping_a_table_on_two_pools) {
  const auto is_gone = [](two_pools& test) {
    const bool was_dropped = test.db.list_tables()->empty();
    if (was_dropped) {
      test.db.create_table("films").value();
      test.acknowledged.clear();
    }
    return was_dropped;
  };
  crash_at_every_step(
      {.layout = {.split_points = {"m"}},
       .prepare = [](const admin& layout) { layout.move("films", "m", "target").value(); },
       .change = [](auto& test) { return test.db.drop_table("films"); },
       .took_effect = is_gone});
}

BOOST_AUTO_TEST_CASE(of_adding_a_pool) {
  const auto can_be_used = [](two_pools& test) {
    const result<void> again = test.db.admin().add_pool({"third"});
    BOOST_TEST((again || again.error() == errc::already_exists), again.error());
    test.db.admin().move("films", "a", "third").value();
    return !again;
  };
  crash_at_every_step({.change = [](auto& test) { return test.db.admin().add_pool({"third"}); },
                       .took_effect = can_be_used});
}

BOOST_AUTO_TEST_CASE(of_a_write_with_a_new_suffix) {
  const auto write = [](two_pools& test) -> result<void> {
    test.write("q", 1);
    if (test.acknowledged.contains("q")) return {};
    return error(errc::outcome_unknown, "its shard may exist");
  };
  const auto can_be_used = [](two_pools& test) {
    const bool was_written = bool(test.films().get("q", "r"));
    test.write("x", 1);
    test.write("qq", 1);
    BOOST_TEST(test.db.admin().ranges("films")->size() == 7U);
    return was_written;
  };
  crash_at_every_step({.layout = {sharding::lookup, shard_key_rule::last(1)},
                       .change = write,
                       .took_effect = can_be_used});
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace tablecast::testing
