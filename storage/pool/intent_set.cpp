#include "pool/intent_set.hpp"

#include <algorithm>
#include <ranges>

namespace tablecast {
namespace {

auto within(auto& by_key, const region& partitions) {
  const key_interval keys = intent::keys_in(partitions);
  return std::ranges::subrange(by_key.lower_bound(keys.low), by_key.lower_bound(keys.high));
}

}  // namespace

void intent_set::add(intent_ptr made, std::shared_ptr<void> kept) {
  std::string key = made->key();
  key_locks::handle lock = locks_.share(made->locks());
  std::unique_lock guard(mutex_);
  const bool is_first = entries_.empty();
  entries_.emplace(std::move(key), entry{std::move(made), std::move(lock), std::move(kept)});
  guard.unlock();
  if (is_first) arrivals_.notify_all();
}

void intent_set::erase(const std::string& key) {
  entries::node_type ended;
  const std::lock_guard guard(mutex_);
  ended = entries_.extract(key);
  if (!ended || !ended.mapped().is_inherited) return;
  --inherited_;
  inherited_finished_.notify_all();
}

intent_set::entries intent_set::extract_if(const region& partitions,
                                           const std::function<bool(const position&)>& is_meant) {
  entries taken;
  const auto inside = within(entries_, partitions);
  for (auto next = inside.begin(); next != inside.end();) {
    const auto each = next++;
    if (!is_meant(each->second.part->partition)) continue;
    if (each->second.is_inherited) --inherited_;
    taken.insert(entries_.extract(each));
  }
  inherited_finished_.notify_all();
  return taken;
}

// The new locks come first, since a range that moves within the node is read throughout.
void intent_set::replace(const range_span& span, const std::vector<intent>& stored) {
  const region partitions = span.extent();
  entries added;
  for (const intent& each : stored) {
    if (!partitions.contains(each.partition)) continue;
    const auto part = std::make_shared<const intent>(each);
    added.emplace(part->key(), entry{part, locks_.seize(part->locks()), {}, /*is_inherited=*/true});
  }
  std::unique_lock guard(mutex_);
  inherited_ += added.size();
  const entries replaced = extract_if(partitions, [](const position& /*any*/) { return true; });
  entries_.merge(added);
  guard.unlock();
  if (!stored.empty()) arrivals_.notify_all();
}

void intent_set::erase_if(const region& partitions,
                          const std::function<bool(const position&)>& has_left) {
  entries gone;
  const std::lock_guard guard(mutex_);
  gone = extract_if(partitions, has_left);
}

void intent_set::mark_inherited(const region& partitions) {
  std::vector<std::shared_ptr<void>> released;
  const std::lock_guard guard(mutex_);
  for (auto& [key, each] : within(entries_, partitions)) {
    if (!std::exchange(each.is_inherited, true)) ++inherited_;
    released.push_back(std::move(each.kept));
  }
}

void intent_set::wait_for_inherited(const range_span& span, const wait_check& check_wanted) const {
  if (inherited_ == 0) return;
  const auto has_none = [&] {
    return std::ranges::none_of(within(entries_, span.extent()),
                                [](const auto& each) { return each.second.is_inherited; });
  };
  const time_point give_up = steady_now() + std::chrono::seconds(5);
  std::unique_lock guard(mutex_);
  while (!inherited_finished_.wait_until(guard, steady_now() + std::chrono::milliseconds(10),
                                         has_none)) {
    guard.unlock();
    if (check_wanted) check_wanted();
    if (steady_now() > give_up)
      throw exception(errc::unavailable, "the range has part of a transaction that is unfinished");
    guard.lock();
  }
}

intent_set::intent_ptr intent_set::begin_finishing(const std::string& key) {
  const std::lock_guard guard(mutex_);
  const auto found = entries_.find(key);
  if (found == entries_.end()) return nullptr;
  entry& held = found->second;
  if (!held.finishing.expired())
    throw exception(errc::moved, "the transaction's part is already being finished");
  const intent_ptr lent(std::make_shared<intent_ptr>(held.part), held.part.get());
  held.finishing = lent;
  return lent;
}

std::vector<intent_set::intent_ptr> intent_set::overdue(time_point made_before) const {
  const std::lock_guard guard(mutex_);
  std::vector<intent_ptr> found;
  for (const auto& [key, each] : entries_) {
    if (each.is_inherited || each.made_at < made_before) found.push_back(each.part);
  }
  return found;
}

bool intent_set::empty() const {
  const std::lock_guard guard(mutex_);
  return entries_.empty();
}

}  // namespace tablecast
