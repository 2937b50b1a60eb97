#include "reads/multi_get_service.hpp"

#include "rows/sharding.hpp"
#include "table_reader.hpp"
#include "validation.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <utility>

namespace tablecast {
namespace {

using namespace std::chrono_literals;

/// How long a node keeps a lock for a reader that may have died.
constexpr auto kept_lock_lifetime = 3s;

/// Calls `use(table's number, key's number, shard)` for each key whose shard exists.
void for_each_key(const range_map& map, const std::vector<keys_in_table>& wanted, auto use) {
  for (std::size_t t = 0; t < wanted.size(); ++t) {
    const range_map::table_ptr table = map.table(wanted[t].table);
    for (std::size_t k = 0; k < wanted[t].keys.size(); ++k) {
      if (const auto shard = shard_of(*table, wanted[t].keys[k].partition_key))
        use(t, k, shard_ref{table->id, *shard});
    }
  }
}

void check_may_go_on(time_point due, const std::stop_token& stop) {
  if (stop.stop_requested()) throw exception(closed_error());
  if (steady_now() >= due)
    throw exception(errc::timed_out, "the deadline passed while a transaction held an entity");
}

}  // namespace

std::vector<found_entities> multi_get_service::get_many(const std::vector<keys_in_table>& wanted,
                                                        expired_rows expired, time_point due,
                                                        const std::stop_token& stop) {
  std::size_t keys = 0;
  for (const keys_in_table& each : wanted) keys += each.keys.size();
  if (keys > limits::get_many_keys_max) {
    throw exception(errc::invalid_argument, fmt::format("get_many has {} keys; the limit is {}",
                                                        keys, limits::get_many_keys_max));
  }

  const auto read_once = [&] {
    if (context_.nodes.is_in_cluster()) return read_from_nodes(wanted, expired, due);
    return locks_.read_between_transactions([&] { return locks_for(wanted); },
                                            [&] { check_may_go_on(due, stop); },
                                            [&] { return read_here(wanted, expired, due, stop); });
  };
  for (retry_pace pace(/*awaits_supervisor=*/false);;) {
    // A key whose shard did not exist has not been locked.
    const std::size_t shards = count_shards(wanted);
    auto found = detail::capture<std::vector<found_entities>>(read_once);
    if (found && count_shards(wanted) == shards) return std::move(*found);
    if (found.error() == errc::timed_out && steady_now() >= due) found.value();
    if (!found && found.error() != errc::timed_out)
      context_.nodes.pause_before_retry(&pace, found.error()).get();
    check_may_go_on(due, stop);
  }
}

std::size_t multi_get_service::count_shards(const std::vector<keys_in_table>& wanted) const {
  std::size_t shards = 0;
  for (const keys_in_table& each : wanted) shards += context_.map.table(each.table)->shards;
  return shards;
}

lock_keys multi_get_service::locks_for(const std::vector<keys_in_table>& wanted) const {
  lock_keys keys;
  for_each_key(context_.map, wanted, [&](std::size_t t, std::size_t k, shard_ref shard) {
    const auto& [partition_key, row_key] = wanted[t].keys[k];
    keys.push_back(lock_key::of(row_key_of(shard, partition_key, row_key), lock_mode::read));
  });
  return keys;
}

std::vector<found_entities> multi_get_service::read_here(const std::vector<keys_in_table>& wanted,
                                                         expired_rows expired, time_point due,
                                                         const std::stop_token& stop) const {
  std::vector<found_entities> found;
  found.reserve(wanted.size());
  for (const auto& [table, keys] : wanted) {
    found.push_back(
        table_reader(source_, context_.map.table(table), due, stop).look_up(keys, expired));
  }
  return found;
}

std::vector<found_entities> multi_get_service::read_from_nodes(
    const std::vector<keys_in_table>& wanted, expired_rows expired, time_point due) {
  struct share {
    std::vector<std::pair<table_id, std::vector<entity_key>>> keys;
    std::vector<std::optional<entity>*> answers;
  };
  messenger& nodes = context_.nodes;
  std::vector<found_entities> found;
  for (const keys_in_table& each : wanted) {
    found.emplace_back(each.keys.size());
    for (const entity_key& key : each.keys) check_keys(key);
  }
  std::map<std::string, share> shares;
  for_each_key(context_.map, wanted, [&](std::size_t t, std::size_t k, shard_ref shard) {
    const entity_key& key = wanted[t].keys[k];
    const range_place place{shard, key.partition_key};
    share& own = shares[context_.map.find_range(place) ? nodes.name() : nodes.owner_of(place).node];
    if (own.keys.empty() || own.keys.back().first != shard.table)
      own.keys.push_back({shard.table, {}});
    own.keys.back().second.push_back(key);
    own.answers.push_back(&found[t][k]);
  });

  std::vector<std::pair<std::string, std::uint64_t>> locked;
  const result<void> read = detail::capture<void>([&] {
    for (auto& [node, own] : shares) {
      const bool keeps_lock = node != shares.rbegin()->first;
      const auto wait = std::min<std::chrono::milliseconds>(
          ceil<std::chrono::milliseconds>(due - steady_now()), kept_lock_lifetime / 2);
      read_entities::reply told =
          nodes.ask<read_entities>(node, std::move(own.keys), expired, wait, keeps_lock).get();
      if (keeps_lock) locked.emplace_back(node, told.lock);
      auto answer = own.answers.begin();
      for (found_entities& table : told.found) {
        for (std::optional<entity>& each : table) **answer++ = std::move(each);
      }
    }
  });
  std::vector<future<void>> unlocked;
  for (const auto& [node, id] : locked) unlocked.push_back(nodes.ask<unlock_entities>(node, id));
  read.value();
  for (const future<void>& each : unlocked) each.get();
  return found;
}

future<read_entities::reply> multi_get_service::handle(read_entities asked) {
  return readers_.run_blocking([this, asked = std::move(asked)] { return read_for_node(asked); });
}

read_entities::reply multi_get_service::read_for_node(const read_entities& asked) {
  std::vector<keys_in_table> wanted;
  for (const auto& [table, keys] : asked.keys) wanted.push_back({table, keys});
  kept_lock kept;
  for_each_key(context_.map, wanted, [&](std::size_t t, std::size_t k, shard_ref shard) {
    const auto range = context_.map.range_at(shard, wanted[t].keys[k].partition_key);
    if (kept.generations.empty() || kept.generations.back() != range->generation)
      kept.generations.push_back(range->generation);
  });

  const time_point now = steady_now();
  kept.lock = locks_.request(locks_for(wanted));
  kept.lock->wait([&] { check_may_go_on(now + asked.wait, closing_); });
  read_entities::reply told{
      read_here(wanted, asked.expired, now + read_entities::traits.timeout / 2, closing_)};
  check_intact(kept);
  if (!asked.keeps_lock) return told;

  std::unique_lock guard(mutex_);
  told.lock = ++last_id_;
  kept_.emplace(told.lock, std::move(kept));
  guard.unlock();
  context_.workers.post_after(kept_lock_lifetime, [this, id = told.lock] {
    const std::lock_guard expiring(mutex_);
    kept_.erase(id);
  });
  return told;
}

future<void> multi_get_service::handle(unlock_entities asked) {
  std::unique_lock guard(mutex_);
  const auto kept = kept_.extract(asked.lock);
  guard.unlock();
  if (!kept) throw exception(errc::timed_out, "a read's lock has expired");
  check_intact(kept.mapped());
  return ready_future();
}

// A node that has lost its lease may have lost its pools too, and not know it yet.
void multi_get_service::check_intact(const kept_lock& kept) const {
  if (std::ranges::any_of(kept.generations, &generation::has_ended))
    throw exception(errc::moved, "a range has changed hands during the read");
  if (const error refusal = context_.nodes.refusal_to_serve())
    throw exception(errc::moved, refusal.message());
}

}  // namespace tablecast
