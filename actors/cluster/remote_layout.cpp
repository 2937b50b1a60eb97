#include "cluster/remote_layout.hpp"

#include "admin/by_hand.hpp"
#include "admin/settle.hpp"

namespace tablecast::cluster {
namespace {

using namespace std::chrono_literals;

// These two are made by holders of reservations, which an adoption would wait for.
constexpr peer_call<survey(region, bool)> survey_call{{"layout.survey", need::nothing, 3s}};
constexpr peer_call<std::uint64_t(key_interval)> size_call{{"layout.size", need::nothing, 3s}};

constexpr peer_call<void(decision, patience)> carry_out_call{
    {"layout.carry_out", need::definitions, no_timeout}};
constexpr peer_call<void(std::string_view)> settle_call{
    {"layout.settle", need::definitions, no_timeout}};
constexpr peer_call<void(pool_id, pool_options, std::uint64_t, bool)> create_pool_call{
    {"pool.create", need::nothing, 30s}};
constexpr peer_call<void(pool_id)> removable_call{{"pool.removable", need::everything}};

}  // namespace

remote_layout::remote_layout(node& store, const standing& self, switchboard& board,
                             const catalog_follower& follower)
    : store_(store), self_(self), board_(board), follower_(follower) {
  board.serve(survey_call, [this](const region& keys, bool measures_load) {
    if (!measures_load) return survey_own_layout(store_, keys);
    const std::lock_guard lock(surveying_);
    return surveyor_.take_own({});
  });
  board.serve(size_call,
              [&store](const key_interval& keys) { return store.pools.stored_bytes(keys); });
  board.serve(carry_out_call, std::bind_front(carry_out_here, std::ref(store)));
  board.serve(settle_call, [&store](std::string_view map) { tablecast::settle(store, map); });
  board.serve(create_pool_call, [&store](pool_id id, pool_options settings, std::uint64_t identity,
                                         bool was_tried_before) {
    capture_system_errors<void>([&] {
      store.pools.create({id, std::move(settings), identity}, was_tried_before);
    }).value();
  });
  board.serve(removable_call, [this](pool_id id) {
    check_own_pool_is_removable(id);
    // A move that began before the drain may not have written to the pool yet.
    store_.reservations.wait_for_earlier(region::everything());
    check_own_pool_is_removable(id);
  });
}

survey remote_layout::as_last_heard(const std::string& node, const region& keys) const {
  survey heard;
  for (const pool_record& each : store_.pools.records()) {
    if (each.settings.node != node) continue;
    heard.pools.push_back({each.id, each.settings.name, /*is_open=*/false, each.settings.capacity,
                           each.settings.directory.string(), /*is_reachable=*/false});
  }
  for (const cluster_map::entry& range : self_.map().ranges_in(keys)) {
    if (range.node != node) continue;
    heard.ranges.push_back({range.span(), range.pool});
    heard.ranges.back().start_is_fixed = range.descriptor.start_is_fixed;
  }
  return heard;
}

void remote_layout::extend(survey& seen, const region& keys, bool measures_load) {
  const auto note_node = [&](const std::string& name, bool is_up) {
    const auto card = self_.map().card_of(name);
    seen.nodes.push_back(
        {name, card ? card->address : "", is_up, is_up && name == self_.map().supervisor().node});
  };
  note_node(self_.name(), true);

  std::map<std::string, switchboard::awaited<survey>> replies;
  for (const std::string& each : follower_.colleagues())
    replies[each] = board_.start(each, survey_call, keys, measures_load);
  for (const auto& [name, reply] : replies) {
    auto told = detail::capture<survey>([&wait = reply] { return wait({}); });
    note_node(name, !told.error());
    survey part = told ? std::move(*told) : as_last_heard(name, keys);
    std::ranges::move(part.pools, std::back_inserter(seen.pools));
    std::ranges::move(part.ranges, std::back_inserter(seen.ranges));
  }
  // A node may not have heard of a removal yet.
  const std::vector<pool_record> known = store_.pools.records();
  std::erase_if(seen.pools, [&](const pool_report& each) {
    return !std::ranges::binary_search(known, each.id, {}, &pool_record::id);
  });
  std::ranges::sort(seen.nodes, {}, &node_info::name);
}

std::uint64_t remote_layout::stored_bytes(const key_interval& keys) {
  std::vector<switchboard::awaited<std::uint64_t>> replies;
  for (const std::string& each : follower_.colleagues())
    replies.push_back(board_.start(each, size_call, keys));
  std::uint64_t bytes = store_.pools.stored_bytes(keys);
  for (const auto& reply : replies) ignoring_failure([&] { bytes += reply({}); });
  return bytes;
}

void remote_layout::carry_out(const decision& decided, patience when_taken) {
  if (const auto owner = self_.map().find_range({decided.span.shard, decided.span.start}))
    board_.ask(owner->node, carry_out_call, decided, when_taken);
}

bool remote_layout::may_have_to_settle(const std::string& node, std::string_view map) const {
  const auto card = self_.map().card_of(node);
  return card && std::ranges::any_of(card->ranges, [&](const placed_range& range) {
           const auto table = store_.map.find_table(range.span().shard.table);
           if (!table) return false;
           return map.empty() ? !may_hold(store_, *table, range.span(), range.pool)
                              : table->lookup_map == map;
         });
}

// A move that began under the old settings may end on a node that has finished, hence two rounds.
void remote_layout::settle(std::string_view map) {
  std::vector<std::string> nodes = follower_.colleagues();
  nodes.insert(nodes.begin(), self_.name());
  for (int round = 0; round < 2; ++round) {
    std::vector<switchboard::awaited<void>> replies;
    for (const std::string& each : nodes) replies.push_back(board_.start(each, settle_call, map));
    for (std::size_t i = 0; i < nodes.size(); ++i) {
      const auto settled = detail::capture<void>([&] { replies[i]({}); });
      const bool may_be_down =
          settled.error() == errc::unavailable || settled.error() == errc::moved;
      if (!settled && (i == 0 || !may_be_down || may_have_to_settle(nodes[i], map)))
        settled.value();
    }
  }
}

void remote_layout::create_pool(const pool_record& pool, bool was_tried_before) {
  const std::string& node = pool.settings.node;
  if (!self_.map().card_of(node))
    throw exception(errc::not_found, "there is no node " + excerpt(node));
  board_.ask(node, create_pool_call, pool.id, pool.settings, pool.identity, was_tried_before);
}

void remote_layout::check_removable(const pool_record& pool) {
  board_.ask(pool.settings.node, removable_call, pool.id);
}

void remote_layout::check_own_pool_is_removable(pool_id id) {
  const std::lock_guard lock(store_.definitions);
  const pool_record pool = store_.pools.record(id);
  const pool_ptr home = store_.pools.at(id);
  for (const table_id table : pool.is_drained ? home->stored_tables() : std::set<table_id>()) {
    const auto served = store_.map.find_table(table);
    if (served && !store_.map.ranges_in(region::of_table(table)).empty()) {
      served->log->trim({&home, 1});
    } else {  // The entries have gone with their ranges.
      home->apply({{{column::log, change_log::keys_of(table)}}, {}});
    }
  }
  by_hand::check_removable(store_, pool);
}

}  // namespace tablecast::cluster
