// The coordinator over a real etcd, without the nodes that use it.

#include "etcd_client.hpp"
#include "etcd_coordinator.hpp"
#include "etcd_keys.hpp"
#include "support/etcd_process.hpp"
#include "support/testing.hpp"

namespace tablecast::testing {
namespace {

namespace keys = cluster::keys;

result<void> attempt(const std::function<void()>& call) { return detail::capture<void>(call); }

std::vector<effects::change> numbered_changes(int count, std::size_t bytes = 1) {
  std::vector<effects::change> changes;
  for (int i = 0; i < count; ++i)
    changes.push_back({column::system, "k" + std::to_string(i), std::string(bytes, 'v')});
  return changes;
}

/// Grants more than was asked, as an etcd with a long election timeout does. No test need renew.
class with_long_leases final : public cluster::etcd {
 public:
  explicit with_long_leases(std::shared_ptr<etcd> real) : real_(std::move(real)) {}

  lease grant_lease(std::chrono::seconds /*wanted*/) override {
    return real_->grant_lease(std::chrono::minutes(10));
  }
  outcome transact(const transaction& asked) override { return real_->transact(asked); }
  std::optional<std::chrono::seconds> keep_alive(lease_id id) override {
    return real_->keep_alive(id);
  }
  void revoke(lease_id id) override { real_->revoke(id); }
  std::vector<std::string> alarms() override { return real_->alarms(); }
  member_count count_members() override { return real_->count_members(); }
  void compact(revision before) override { real_->compact(before); }
  void close() override { real_->close(); }

 private:
  std::shared_ptr<etcd> real_;
};

struct coordinated {
  static constexpr std::uint64_t identity = 7;

  coordinated() {
    BOOST_REQUIRE(eventually(
        [&] { return !attempt([&] { put(keys::identity, encode(identity)); }).error(); }));
  }

  std::shared_ptr<cluster::etcd> connect() const {
    return cluster::connect_to_etcd({"test", {server.url()}});
  }

  std::shared_ptr<coordinator> of_node(const std::string& name) const {
    return cluster::make_etcd_coordinator(std::make_shared<with_long_leases>(connect()),
                                          {name, identity});
  }

  std::shared_ptr<coordinator> with_lease(const std::string& name) const {
    auto made = of_node(name);
    made->renew_lease("address of " + name, {1, 1});
    return made;
  }

  cluster::etcd::revision put(const std::string& key, const std::string& value) const {
    return connect()->transact({{}, {cluster::etcd::put(key, value)}}).at;
  }

  examples::etcd_process server;
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(coordination, coordinated)

BOOST_AUTO_TEST_CASE(a_view_is_valid_only_under_the_nodes_own_lease) {
  const auto a = of_node("a");
  BOOST_TEST((a->observe(true, {}).valid_until < steady_now()));
  a->renew_lease("here", {1, 1});
  BOOST_TEST(a->lease_time().count() == 600'000);
  const time_point before = steady_now();
  const time_point valid_until = a->observe(false, {}).valid_until;
  BOOST_TEST((before + definitions_lease <= valid_until &&
              valid_until <= steady_now() + definitions_lease));

  BOOST_TEST(fails_with(attempt([&] { of_node("a")->renew_lease("there", {2, 2}); }), errc::in_use,
                        "here"));
  of_node("a")->renew_lease("here", {2, 2});
  BOOST_TEST((a->observe(true, {}).valid_until < steady_now()));
  BOOST_TEST(
      fails_with(attempt([&] { a->renew_lease("here", {1, 1}); }), errc::locked, "old copy"));
}

BOOST_AUTO_TEST_CASE(a_term_follows_all_that_etcd_and_the_candidate_know_of) {
  const auto a = with_lease("a");
  const auto b = with_lease("b");
  BOOST_TEST(a->observe(false, {}).supervisor.term == 0U);
  BOOST_TEST((a->observe(true, {4, "c"}).supervisor == election{5, "a"}));
  BOOST_TEST(!b->observe(true, {}).has_won);
  BOOST_TEST(!a->observe(false, {5, "a"}).has_won);
  BOOST_TEST((b->observe(true, {}).supervisor == election{6, "b"}));

  // Only an etcd that was restored can be behind a node.
  BOOST_TEST(a->observe(true, {9, "c"}).supervisor.term == 0U);
  BOOST_TEST((b->observe(true, {6, "b"}).supervisor == election{10, "b"}));
}

BOOST_AUTO_TEST_CASE(the_terms_of_format_1_were_revisions) {
  put(keys::version, encode(catalog_version{1, 1}));
  put(keys::format_1_ranges + "a", "ranges");
  const auto old_term = static_cast<std::uint64_t>(put(keys::supervisor, "b"));
  const auto a = with_lease("a");
  BOOST_TEST((a->observe(true, {}).supervisor == election{old_term, "b"}));

  const auto left = connect()->transact(
      {{},
       {cluster::etcd::erase(keys::supervisor), cluster::etcd::get_under(keys::format_1_ranges)}});
  BOOST_TEST(left.found.at(1).empty());
  BOOST_TEST(a->observe(true, {}).supervisor.term > old_term);
}

BOOST_AUTO_TEST_CASE(a_commit_needs_the_term_and_the_version) {
  const auto a = with_lease("a");
  const auto b = with_lease("b");
  const std::uint64_t term = a->observe(true, {}).supervisor.term;
  a->replace(term, {std::nullopt, {1, 1}, {}});
  const catalog_update next{1, {2, 2}, a->split(numbered_changes(1000)).at(0)};
  BOOST_TEST(!a->commit(term, {5, 5}, next));
  BOOST_TEST((a->commit(term, {1, 1}, next) == std::set<std::string>{"a", "b"}));

  a->observe(false, {});
  BOOST_REQUIRE(a->observe(true, {}).has_won);
  BOOST_TEST(fails_with(attempt([&] { a->commit(term, {2, 2}, {2, {3, 3}, {}}); }), errc::moved));
  BOOST_TEST(
      fails_with(attempt([&] { a->replace(term, {std::nullopt, {3, 3}, {}}); }), errc::moved));
  BOOST_TEST(b->stored_version().value().sequence == 2U);
}

BOOST_AUTO_TEST_CASE(a_replacement_leaves_nothing_of_the_earlier_catalog) {
  const auto a = with_lease("a");
  const std::uint64_t term = a->observe(true, {}).supervisor.term;
  BOOST_TEST(!a->stored_version());
  a->replace(term, {std::nullopt, {1, 1}, numbered_changes(4500)});
  BOOST_TEST(a->load().changes.size() == 4500U);
  a->replace(term, {std::nullopt, {9, 9}, numbered_changes(30, 100'000)});
  BOOST_TEST(a->load().changes.size() == 30U);
  BOOST_TEST(a->load().reaches.sequence == 9U);
}

BOOST_AUTO_TEST_CASE(a_part_has_only_the_last_change_of_a_key) {
  std::vector<effects::change> changes = numbered_changes(2);
  changes.push_back({column::system, "k0", std::nullopt});
  const auto parts = of_node("a")->split(changes);
  BOOST_REQUIRE(parts.size() == 1U);
  BOOST_TEST(parts[0].size() == 2U);
  BOOST_TEST(!parts[0].at(0).value);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace tablecast::testing
