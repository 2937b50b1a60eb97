#include "supervisor/replica_policy.hpp"

#include "catalog/edit.hpp"
#include "replica/log_trimmer.hpp"
#include "support/testing.hpp"

namespace tablecast::testing {
namespace {

using namespace std::chrono_literals;

/// Nodes that each have a pool of their name, and do at once whatever the policy decides.
class obedient_cluster {
 public:
  explicit obedient_cluster(std::string_view names, std::uint32_t copies = 2) {
    change([&](catalog_edit& edit) { edit.set_copies(copies); });
    for (const char each : names) join(each);
  }

  void change(const std::function<void(catalog_edit&)>& make) {
    catalog_edit edit(catalog_);
    make(edit);
    catalog_ = std::make_shared<const catalog_snapshot>(edit.preview());
  }

  void join(char node) {
    const std::string name(1, node);
    change([&](catalog_edit& edit) {
      edit.put(pool_record{edit.new_id(), {.name = name, .node = name}, 0, /*ready=*/true});
    });
    run_for(5s);
  }

  /// Returns how many changes the policy has made.
  std::size_t run_for(std::chrono::milliseconds span) {
    std::size_t changes = 0;
    for (const time_point end = seen.now + span; seen.now < end; seen.now += 250ms) {
      survey();
      for (const replica_change& each : policy_.review(*catalog_, seen)) {
        change([&](catalog_edit& edit) { edit.put(each.pool, each.after); });
        ++changes;
      }
    }
    return changes;
  }

  const pool_record& pool(std::string_view name) const { return catalog_->pool(name); }
  replica_set replicas(std::string_view name) const { return catalog_->replicas(pool(name)); }

  /// The holders of each pool, with the leader first.
  std::string holders() const {
    std::string text;
    for (const pool_record& each : catalog_->pools()) {
      for (const std::string& node : catalog_->replicas(each).nodes) text += node;
      text += ' ';
    }
    return text;
  }

  std::size_t held_by(char node) const { return std::ranges::count(holders(), node); }

  std::size_t led_by(const std::string& node) const {
    return std::ranges::count_if(catalog_->leaders(),
                                 [&](auto& each) { return each.second == node; });
  }

  replica_survey seen;
  std::set<std::string> down;
  std::set<std::string> silent;  ///< They have a lease, but do not answer.
  std::function<void(const std::string& node, replica_report&)> amend = [](auto&, auto&) {};

 private:
  void survey() {
    seen.nodes.clear();
    for (const std::string& node : catalog_->members()) {
      if (down.contains(node)) continue;
      if (auto& answer = seen.nodes[node]; !silent.contains(node)) answer = describe(node);
    }
  }

  describe_replicas::reply describe(const std::string& node) const {
    describe_replicas::reply told;
    for (const pool_record& each : catalog_->pools()) {
      const auto set = catalog_->replicas_on(node, each.id);
      if (!set) continue;
      told.replicas[each.id] = {
          .log = set->log.id, .is_complete = true, .is_leading = set->is_led_by(node)};
      amend(node, told.replicas[each.id]);
    }
    return told;
  }

  const options settings_;
  catalog_ptr catalog_ = std::make_shared<const catalog_snapshot>();
  replica_policy policy_{settings_};
};

BOOST_AUTO_TEST_SUITE(replicas_are_placed)

BOOST_AUTO_TEST_CASE(one_node_keeps_its_own_log_and_more_share_the_copies_evenly) {
  obedient_cluster nodes("a");
  BOOST_TEST(!nodes.replicas("a").log);
  for (const char each : std::string("bcdef")) nodes.join(each);
  BOOST_TEST(nodes.run_for(1min) == 0U);
  for (const char each : std::string("abcdef")) {
    BOOST_TEST(nodes.held_by(each) == 2U, nodes.holders());
    BOOST_TEST(nodes.led_by({each}) == 1U);
  }
}

BOOST_AUTO_TEST_CASE(a_pool_fails_over_at_once_and_is_repaired_only_after_a_while) {
  obedient_cluster nodes("abc");
  nodes.down = {"a"};
  nodes.run_for(250ms);
  BOOST_TEST(nodes.led_by("a") == 0U);
  BOOST_TEST(nodes.run_for(9s) == 0U);
  nodes.run_for(3s);
  BOOST_TEST(nodes.held_by('a') == 0U);
  BOOST_TEST(nodes.held_by('b') == 3U);

  nodes.down = {};
  nodes.run_for(30s);
  BOOST_TEST(nodes.held_by('a') == 2U, nodes.holders());
  BOOST_TEST(nodes.led_by("a") == 1U);
  BOOST_TEST(nodes.run_for(1min) == 0U);
}

BOOST_AUTO_TEST_CASE(a_copy_that_is_not_whole_never_leads_and_replaces_no_other) {
  obedient_cluster nodes("ab");
  nodes.amend = [](const std::string& node, replica_report& report) {
    if (node != "a" && !report.is_leading) report.is_complete = false;
  };
  nodes.run_for(1s);
  nodes.down = {"a"};
  nodes.join('c');
  nodes.run_for(1min);
  BOOST_TEST(nodes.replicas("a").leader() == "a");
  BOOST_TEST(nodes.replicas("b").contains("a"));
}

BOOST_AUTO_TEST_CASE(a_standby_that_is_far_behind_takes_over_only_if_it_must) {
  obedient_cluster nodes("ab");
  nodes.amend = [](const std::string& node, replica_report& report) {
    if (node == "a") report.applied.bytes = 100 << 20;
  };
  nodes.down = {"b"};
  nodes.run_for(1s);
  nodes.down = {};
  nodes.run_for(1min);
  BOOST_TEST(nodes.led_by("b") == 0U);
  nodes.down = {"a"};
  nodes.run_for(1s);
  BOOST_TEST(nodes.led_by("b") == 2U);
}

BOOST_AUTO_TEST_CASE(a_standby_that_has_been_cut_off_is_noted_even_without_a_leader) {
  obedient_cluster nodes("ab");
  nodes.down = {"a"};
  nodes.amend = [](const std::string& /*node*/, replica_report& report) {
    report.is_complete = report.is_leading;
  };
  nodes.run_for(1s);
  replica_set left = nodes.replicas("a");
  left.remove("a");
  BOOST_TEST(left.is_beyond_repair());
}

BOOST_AUTO_TEST_CASE(a_supervisor_that_reaches_few_nodes_takes_no_pool_from_them) {
  obedient_cluster nodes("abc");
  nodes.silent = {"b", "c"};
  nodes.run_for(5s);
  BOOST_TEST(nodes.led_by("a") == 1U);
  nodes.silent = {"b"};
  nodes.run_for(1s);
  BOOST_TEST(nodes.led_by("b") == 0U);
}

BOOST_AUTO_TEST_CASE(two_busy_pools_do_not_stay_on_one_node) {
  obedient_cluster nodes("ab");
  nodes.change([](catalog_edit& edit) {
    edit.put(pool_record{edit.new_id(), {.name = "second", .node = "a"}, 0, /*ready=*/true});
  });
  nodes.run_for(1min);
  BOOST_TEST(nodes.led_by("a") == 2U);
  for (const char* each : {"a", "second"})
    nodes.seen.operations_per_second[nodes.pool(each).id] = 1e5;
  nodes.run_for(1min);
  BOOST_TEST(nodes.replicas("a").leader() != nodes.replicas("second").leader());
  BOOST_TEST(nodes.run_for(5min) == 0U);
}

BOOST_AUTO_TEST_CASE(a_lost_log_starts_again_from_the_latest_copy_once_all_have_answered) {
  obedient_cluster nodes("ab");
  const log_address lost = nodes.replicas("a").log;
  nodes.amend = [&](const std::string& node, replica_report& report) {
    if (report.log != lost.id) return;
    report.is_log_lost = true;
    report.is_leading = false;
    report.problem = "etcd has lost the pool's log";
    report.applied.records = node == "b" ? 7 : 5;
  };
  nodes.silent = {"b"};
  nodes.run_for(1min);
  BOOST_TEST(nodes.replicas("a").log.id == lost.id);
  nodes.silent = {};
  nodes.run_for(250ms);
  BOOST_TEST(nodes.replicas("a").log.id != lost.id);
  BOOST_TEST(nodes.replicas("a").leader() == "b");
}

BOOST_AUTO_TEST_CASE(with_one_copy_each_pool_goes_home_to_a_log_of_its_own) {
  obedient_cluster nodes("abc", 3);
  nodes.down = {"a"};
  nodes.run_for(1s);
  nodes.down = {};
  nodes.change([](catalog_edit& edit) { edit.set_copies(1); });
  nodes.run_for(5s);
  BOOST_TEST(nodes.holders() == "a b c ");
  BOOST_TEST(!nodes.replicas("a").log);
}

BOOST_AUTO_TEST_CASE(the_log_keeps_what_a_standby_needs_unless_that_is_much_and_old) {
  const auto at = [](std::uint64_t records) { return log_offset{records, records * 10}; };
  const auto first = [&](const std::vector<log_offset>& standbys) {
    return first_needed(at(100), at(80), standbys, /*lag_max=*/500).records;
  };
  BOOST_TEST(first({at(120)}) == 100U);
  BOOST_TEST(first({at(90), at(50)}) == 50U);
  BOOST_TEST(first({at(90), at(49)}) == 80U);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace tablecast::testing
