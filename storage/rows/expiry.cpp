#include "rows/expiry.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>

namespace tablecast {
namespace {

datetime expiry_under(const expiry_rule& rule, const record& body, datetime written_at) {
  const datetime by_age = rule.age ? written_at + *rule.age : datetime::max();
  const value_view end = rule.property.empty() ? value_view{} : body.find(rule.property);
  return end.type == value_type::datetime ? std::min(by_age, end.read<datetime>()) : by_age;
}

}  // namespace

datetime expiry_cutoff::expires_at(const record& body) const {
  const datetime written_at = clock->corrected(body.timestamp, now);
  const datetime by_rule = expiry_under(policy->rule, body, written_at);
  if (!policy->previous) return by_rule;
  const datetime ended_at = policy->previous->ended_at;
  if (written_at > ended_at) return by_rule;
  const datetime by_previous = expiry_under(policy->previous->rule, body, written_at);
  return by_previous <= ended_at ? std::min(by_rule, by_previous) : by_rule;
}

table_expiry::write::write(std::shared_ptr<table_expiry> table, pool_id home,
                           const std::function<write_stamp()>& take_stamp)
    : table_(std::move(table)) {
  // Under the lock, so that no read or change of rule comes between the stamp and the entry.
  const std::lock_guard lock(table_->mutex_);
  const write_stamp stamp = take_stamp();
  cutoff_ = {table_->policy_, stamp.time, &table_->clock_};
  entry_ = table_->writes_.insert(table_->writes_.end(), {home, cutoff_.now});
  // A store that was closed for a while looks like a leap too, and must take writes at once.
  confirmed_time_ = stamp.confirmed_time;
  deletable_until_ =
      stamp.time - confirmed_time_ > clock_state::pause_max ? confirmed_time_ : stamp.time;
}

table_expiry::write::~write() {
  const std::lock_guard lock(table_->mutex_);
  table_->writes_.erase(entry_);
  table_->writes_changed_.notify_all();
}

bool table_expiry::write::has_expired(const record& body) {
  const datetime end = cutoff_.expires_at(body);
  if (end > cutoff_.now) {
    first_expiry_ = std::min(first_expiry_, end);
    return false;
  }
  if (end > deletable_until_) {
    throw exception(errc::in_use,
                    fmt::format("the clock has leapt from {} to {}, and entities that expired in "
                                "between are kept for up to a day in case it is wrong; correct the "
                                "clock, or try again later",
                                to_string(confirmed_time_), to_string(cutoff_.now)));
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
  if (policy.previous) policy.previous->ended_at = clock_.catch_up_with(policy.previous->ended_at);
  policy_ = std::make_shared<const expiry_policy>(std::move(policy));
}

datetime table_expiry::read_time() const {
  if (is_set_) result<void>(clock_.fence()).value();
  return clock_.now();
}

// Every get calls this, so the clock is read outside the lock. A rule that has not ended by the
// time that the lock is taken will end after that reading.
expiry_cutoff table_expiry::cutoff_now() const {
  const datetime now = read_time();
  const std::lock_guard lock(mutex_);
  return {policy_, now, &clock_};
}

expiry_cutoff table_expiry::cutoff_for_read(std::optional<pool_id> home,
                                            const wait_check& check_wanted) const {
  if (is_set_) result<void>(clock_.fence()).value();
  return await_renewals(home, check_wanted);
}

void table_expiry::wait_for_renewals() const {
  await_renewals(std::nullopt, [] {});
}

expiry_cutoff table_expiry::await_renewals(std::optional<pool_id> home,
                                           const wait_check& check_wanted) const {
  std::unique_lock lock(mutex_);
  const expiry_cutoff cutoff{policy_, clock_.now(), &clock_};
  // These are in the future only if the clock has gone back.
  changed_at_ = std::min(changed_at_, cutoff.now);
  last_expired_ = std::min(last_expired_, cutoff.now);
  // A write that began under another rule has not looked at the expiries that this one gives.
  const auto may_renew = [&](const write_in_flight& each) {
    return home.value_or(each.home) == each.home && each.stamp <= cutoff.now &&
           (each.first_expiry <= cutoff.now || each.stamp <= changed_at_);
  };
  while (!writes_changed_.wait_until(lock, steady_now() + std::chrono::milliseconds(10),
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
  const ended_rule ended{policy_->rule, read_time()};
  policy_ = std::make_shared<const expiry_policy>(expiry_policy{{}, ended});
  return ended;
}

void table_expiry::adopt(expiry_policy next) {
  const std::lock_guard lock(mutex_);
  if (next.previous) {
    // In a cluster the supervisor has ended the rule, and this node has gone on using it since.
    datetime& ended_at = next.previous->ended_at;
    const bool has_ended_here = policy_->previous && policy_->previous->rule == next.previous->rule;
    ended_at = clock_.catch_up_with(has_ended_here ? policy_->previous->ended_at
                                                   : std::max(ended_at, clock_.now()));
  }
  if (next == *policy_) return;
  is_set_ = next.is_set();
  policy_ = std::make_shared<const expiry_policy>(std::move(next));
  changed_at_ = clock_.now();
}

}  // namespace tablecast
