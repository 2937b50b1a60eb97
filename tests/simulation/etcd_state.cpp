#include "simulation/etcd_state.hpp"

#include <tablecast/result.hpp>

#include <algorithm>
#include <set>

namespace tablecast::simulation {

using cluster::etcd;

etcd::outcome etcd_state::transact(const etcd::transaction& asked) {
  if (std::max({asked.when.size(), asked.then.size(), asked.otherwise.size()}) >
      etcd::operations_max)
    throw exception(errc::limit_reached, "too many operations in txn request");
  etcd::outcome done;
  done.succeeded = std::ranges::all_of(asked.when, [&](const auto& each) { return holds(each); });
  const std::vector<etcd::operation>& operations = done.succeeded ? asked.then : asked.otherwise;
  check(operations);

  bool has_changed = false;
  for (const etcd::operation& each : operations) {
    std::vector<etcd::entry>& found = done.found.emplace_back();
    switch (each.is) {
      case etcd::operation::kind::get: found = get(each); break;
      case etcd::operation::kind::put: has_changed |= put(each); break;
      case etcd::operation::kind::erase: has_changed |= erase(get(each));
    }
  }
  done.at = has_changed ? ++revision_ : revision_;
  return done;
}

void etcd_state::check(const std::vector<etcd::operation>& operations) const {
  std::set<std::string> written;
  for (const etcd::operation& each : operations) {
    if (each.as_of > revision_)
      throw exception(errc::unavailable, "required revision is a future revision");
    if (each.as_of != 0 && each.as_of < compacted_)
      throw exception(errc::unavailable, "required revision has been compacted");
    if (each.is != etcd::operation::kind::put) continue;
    if (each.lease != 0 && !leases_.contains(each.lease))
      throw exception(errc::unavailable, "requested lease not found");
    const auto erases_it = [&](const etcd::operation& other) {
      return other.is == etcd::operation::kind::erase &&
             (other.key == each.key || (other.key < each.key && each.key < other.end));
    };
    if (!written.insert(each.key).second || std::ranges::any_of(operations, erases_it))
      throw exception(errc::unavailable, "duplicate key given in txn request");
  }
}

bool etcd_state::holds(const etcd::condition& asked) const {
  const std::vector<etcd::entry> found = get(etcd::get(asked.key));
  if (const auto* value = std::get_if<std::string>(&asked.expected))
    return !found.empty() && found[0].value == *value;
  return (found.empty() ? 0 : found[0].created) == std::get<etcd::revision>(asked.expected);
}

std::vector<etcd::entry> etcd_state::get(const etcd::operation& asked) const {
  std::vector<etcd::entry> found;
  const auto is_visible = [&](const version& each) {
    return asked.as_of == 0 || each.changed <= asked.as_of;
  };
  for (auto next = keys_.lower_bound(asked.key);
       next != keys_.end() && (next->first == asked.key || next->first < asked.end); ++next) {
    const auto seen = std::find_if(next->second.rbegin(), next->second.rend(), is_visible);
    if (seen == next->second.rend() || !seen->stored || seen->changed <= asked.changed_after)
      continue;
    found.push_back(*seen->stored);
    if (std::ssize(found) == asked.limit) break;
  }
  return found;
}

bool etcd_state::put(const etcd::operation& asked) {
  std::vector<version>& history = keys_[asked.key];
  const bool exists = !history.empty() && history.back().stored;
  const etcd::revision created = exists ? history.back().stored->created : revision_ + 1;
  history.push_back({revision_ + 1, etcd::entry{asked.key, asked.value, created, asked.lease}});
  return true;
}

bool etcd_state::erase(const std::vector<etcd::entry>& found) {
  for (const etcd::entry& each : found) keys_[each.key].push_back({revision_ + 1, std::nullopt});
  return !found.empty();
}

etcd::lease etcd_state::grant_lease(std::chrono::seconds wanted) {
  const etcd::lease granted{static_cast<etcd::lease_id>(random_number() >> 1),
                            std::max(wanted, etcd::lease_time)};
  leases_[granted.id] = {granted.ttl, steady_now() + granted.ttl};
  return granted;
}

std::optional<std::chrono::seconds> etcd_state::keep_alive(etcd::lease_id id) {
  const auto found = leases_.find(id);
  if (found == leases_.end()) return std::nullopt;
  found->second.end = steady_now() + found->second.ttl;
  return found->second.ttl;
}

void etcd_state::revoke(etcd::lease_id id) {
  if (leases_.erase(id) == 0) return;
  std::vector<etcd::entry> attached;
  for (const auto& [key, history] : keys_) {
    if (const auto& stored = history.back().stored; stored && stored->lease == id)
      attached.push_back(*stored);
  }
  if (erase(attached)) ++revision_;
}

void etcd_state::compact(etcd::revision before) {
  if (before > revision_)
    throw exception(errc::unavailable, "required revision is a future revision");
  compacted_ = std::max(compacted_, before);
  for (auto& [key, history] : keys_) {
    const auto later = std::ranges::upper_bound(history, compacted_, {}, &version::changed);
    if (later != history.begin())
      history.erase(history.begin(), later[-1].stored ? later - 1 : later);
  }
  std::erase_if(keys_, [](const auto& each) { return each.second.empty(); });
}

void etcd_state::expire_leases() {
  for (const auto& [id, each] : std::map(leases_)) {
    if (each.end <= steady_now()) revoke(id);
  }
}

}  // namespace tablecast::simulation
