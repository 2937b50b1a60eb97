#include "transaction/rival_search.hpp"

#include <algorithm>
#include <utility>

namespace tablecast {
namespace {

std::map<table_id, std::vector<unique_key>> by_index(std::vector<unique_key> keys) {
  std::map<table_id, std::vector<unique_key>> grouped;
  for (unique_key& each : keys) grouped[each.index].push_back(std::move(each));
  return grouped;
}

}  // namespace

// A slice follows a table's new rules a moment before the table's record is published.
std::shared_ptr<live_index> rival_search::index_of(const unique_key& key) const {
  if (auto found = context_.map.table(key.table)->find_index(key.index)) return found;
  throw exception(errc::moved, "the table's indexes are changing");
}

// The plan is left as it was unless the check succeeds, so that a failure repeats it.
future<void> rival_search::check(transaction_plan* plan, time_point due) {
  key_list rivals = plan->unchecked_rivals();
  for (const auto& [id, keys] : by_index(plan->unchecked_keys())) {
    const index_state state = index_of(keys[0])->state();
    if (state == index_state::ready || state == index_state::failed) continue;
    const future<key_list> searching = search_unclaimed(keys, due).expiring_at(due);
    const key_list found = co_await searching;
    std::ranges::copy_if(found, std::back_inserter(rivals), [&](const unique_key& each) {
      return std::ranges::count(keys, each.key, &unique_key::key) > 0;
    });
  }

  std::erase_if(rivals, [&](const unique_key& each) { return plan->may_take_key_from(each); });
  for (const auto& [id, keys] : by_index(std::move(rivals))) {
    const std::shared_ptr<const index_shape> shape = index_of(keys[0])->shape();
    const unique_keys claims(context_, source_, keys[0].table, shape, due, stopping_);
    const key_list& asked = keys;
    const std::vector<bool> is_held = co_await readers_.run([&] { return claims.are_held(asked); });
    for (std::size_t i = 0; i < keys.size(); ++i) {
      if (is_held[i]) throw exception(plan->violation_by(keys[i], *shape));
    }
  }
  plan->mark_checked();
}

future<rival_search::key_list> rival_search::search_unclaimed(const key_list& keys,
                                                              time_point due) {
  const auto [next, is_first] = next_passes_.try_emplace(keys[0].index);
  pass& joined = next->second;
  joined.wanted.insert(joined.wanted.end(), keys.begin(), keys.end());
  joined.due = std::max(joined.due, due);
  future<key_list> found = joined.waiting.emplace_back().get_future();
  if (is_first)
    context_.log.watch("search for a unique key", run_passes(keys[0].table, keys[0].index));
  return found;
}

future<void> rival_search::run_passes(table_id table, table_id index) {
  while (!next_passes_.at(index).waiting.empty()) {
    const pass taken = std::exchange(next_passes_.at(index), {});
    const auto search = [&] {
      const std::shared_ptr<live_index> building = index_of(taken.wanted[0]);
      const std::optional<std::string> from = building->progress().backfill_from;
      const unique_keys claims(context_, source_, table, building->shape(), taken.due, stopping_);
      return from ? claims.search(taken.wanted, *from) : key_list();
    };
    const result<key_list> found = co_await readers_.run(search).outcome();
    for (const promise<key_list>& each : taken.waiting) each.set(found);
  }
  next_passes_.erase(index);
}

}  // namespace tablecast
