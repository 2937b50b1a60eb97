#include "expiry.hpp"

#include <algorithm>
#include <stdexcept>

namespace tablecast {
namespace {

datetime expiry_under(const expiry_rule& rule, const record& body) {
  const datetime by_age = rule.age ? body.timestamp + *rule.age : datetime::max();
  const value_view end = rule.property.empty() ? value_view{} : body.find(rule.property);
  return end.type == value_type::datetime ? std::min(by_age, end.read<datetime>()) : by_age;
}

}  // namespace

datetime expiry_policy::expires_at(const record& body) const {
  const datetime by_rule = expiry_under(rule, body);
  if (!previous || body.timestamp > previous->ended_at) return by_rule;
  const datetime by_previous = expiry_under(previous->rule, body);
  return by_previous <= previous->ended_at ? std::min(by_rule, by_previous) : by_rule;
}

table_expiry::write::write(std::shared_ptr<table_expiry> table, pool_id home,
                           const std::function<datetime()>& take_stamp)
    : table_(std::move(table)) {
  // Under the lock, so that no read or change of rule comes between the stamp and the entry.
  const std::lock_guard lock(table_->mutex_);
  cutoff_ = {table_->policy_, take_stamp()};
  entry_ = table_->writes_.insert(table_->writes_.end(), {home, cutoff_.now});
}

table_expiry::write::~write() {
  const std::lock_guard lock(table_->mutex_);
  table_->writes_.erase(entry_);
  table_->writes_changed_.notify_all();
}

bool table_expiry::write::has_expired(const record& body) {
  const datetime end = cutoff_.policy->expires_at(body);
  if (end > cutoff_.now) {
    first_expiry_ = std::min(first_expiry_, end);
    return false;
  }
  last_expired_ = std::max(last_expired_, end);
  return true;
}

void table_expiry::write::finish_checks() {
  const std::lock_guard lock(table_->mutex_);
  entry_->first_expiry = first_expiry_;
  table_->last_expired_ = std::max(table_->last_expired_, last_expired_);
  table_->writes_changed_.notify_all();
}

table_expiry::table_expiry(expiry_policy policy, stamp_clock& clock)
    : clock_(clock), is_set_(policy.is_set()) {
  // New writes must be stamped after the previous rule ended, or it would apply to them.
  if (policy.previous) clock_.skip_past(policy.previous->ended_at);
  policy_ = std::make_shared<const expiry_policy>(std::move(policy));
}

// `now` moves the clock on for good, so a table with no rule does not call it.
datetime table_expiry::read_time() const { return is_set_ ? clock_.now() : clock_.last(); }

// Every get calls this, so the clock is read outside the lock. A rule that has not ended by the
// time that the lock is taken will end after that reading.
expiry_cutoff table_expiry::cutoff_now() const {
  const datetime now = read_time();
  const std::lock_guard lock(mutex_);
  return {policy_, now};
}

expiry_cutoff table_expiry::cutoff_for_read(std::optional<pool_id> home,
                                            const wait_check& check_wanted) const {
  std::unique_lock lock(mutex_);
  const expiry_cutoff cutoff{policy_, read_time()};
  // A write that began under another rule has not looked at the expiries that this one gives.
  const auto may_renew = [&](const write_in_flight& each) {
    return home.value_or(each.home) == each.home && each.stamp <= cutoff.now &&
           (each.first_expiry <= cutoff.now || each.stamp <= changed_at_);
  };
  while (!writes_changed_.wait_for(lock, std::chrono::milliseconds(10),
                                   [&] { return std::ranges::none_of(writes_, may_renew); })) {
    lock.unlock();
    check_wanted();
    lock.lock();
  }
  return cutoff;
}

bool table_expiry::is_still_valid(const expiry_cutoff& cutoff) const {
  const std::lock_guard lock(mutex_);
  return cutoff.policy == policy_ && last_expired_ <= cutoff.now;
}

ended_rule table_expiry::end_rule() {
  const std::lock_guard lock(mutex_);
  if (policy_->previous) throw std::logic_error("two expiry rules would have ended at once");
  const ended_rule ended{policy_->rule, clock_.now()};
  policy_ = std::make_shared<const expiry_policy>(expiry_policy{{}, ended});
  return ended;
}

void table_expiry::adopt(expiry_policy next) {
  const std::lock_guard lock(mutex_);
  if (next.previous) {
    // In a cluster the supervisor has ended the rule, and this node has gone on using it since.
    datetime& ended_at = next.previous->ended_at;
    clock_.skip_past(ended_at);
    ended_at = std::max(ended_at, policy_->previous ? policy_->previous->ended_at : clock_.now());
  }
  if (next == *policy_) return;
  is_set_ = next.is_set();
  policy_ = std::make_shared<const expiry_policy>(std::move(next));
  changed_at_ = clock_.next();
}

}  // namespace tablecast
