// Which of the descriptors of a node a cluster's map believes.

#include "protocol/cluster_map.hpp"

#include <boost/test/unit_test.hpp>

namespace tablecast::testing {
namespace {

struct map_of_one_range {
  static node_descriptor descriptor(const std::string& node, int second, bool has_range) {
    node_descriptor made{node, "", datetime(std::chrono::seconds(second))};
    if (has_range) made.ranges.push_back({{{shard, ""}}, 1});
    return made;
  }

  static cluster_layout reply_of(const std::string& node, std::vector<node_descriptor> known) {
    return {node, std::move(known)};
  }

  std::string owner() const {
    const auto found = map.find_range({shard, "p"});
    return found ? found->node : "nobody";
  }

  static constexpr shard_ref shard{1, 0};
  cluster_map map;
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(cluster_map_suite, map_of_one_range)

BOOST_AUTO_TEST_CASE(a_nodes_own_reply_replaces_what_it_said_while_its_clock_was_ahead) {
  map.learn(std::vector{descriptor("a", 100, true)});
  const std::vector moved{descriptor("a", 11, false), descriptor("b", 12, true)};
  map.learn_reply(reply_of("b", moved), map.descriptor_of("b"));
  BOOST_TEST(owner() == "a");
  map.learn_reply(reply_of("a", moved), map.descriptor_of("a"));
  BOOST_TEST(owner() == "b");
}

BOOST_AUTO_TEST_CASE(a_late_reply_does_not_undo_what_was_learnt_meanwhile) {
  const node_descriptor first = descriptor("a", 10, false);
  map.learn(std::vector{first});
  const auto asked_with = map.descriptor_of("a");
  map.learn(std::vector{descriptor("a", 11, true)});
  map.learn_reply(reply_of("a", {first}), asked_with);
  BOOST_TEST(owner() == "a");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace tablecast::testing
