#include "transaction/attempt.hpp"

#include <algorithm>
#include <chrono>
#include <utility>

namespace tablecast {

namespace {

// Others may be waiting for the rows that an attempt has locked so far, so it lets go of them if a
// lock or a disk takes longer than this.
constexpr std::chrono::seconds lock_wait_max{2};

std::chrono::milliseconds intent_wait_for(std::size_t parts) {
  return std::chrono::seconds(2) + std::chrono::milliseconds(parts);
}

}  // namespace

attempt::attempt(const transaction_services& services, const transaction_plan& plan, pool_ptr home,
                 const transaction_limits& limits)
    : services_(services),
      plan_(plan),
      home_(std::move(home)),
      limits_(limits),
      terms_{services.writes.next_transaction_id(), home_->id(), plan.is_store_transaction()},
      outcomes_(parts_.size()) {}

task<bool> attempt::run() {
  services_.recovery.begin_attempt(terms_.transaction);
  const result<bool> is_ready = co_await decide().outcome();
  result<void> committed;
  if (is_ready && *is_ready && !staged_.empty()) committed = co_await submit().outcome();
  const bool has_committed = is_ready && *is_ready && committed;
  // No staged part means that a write's receipt showed it to have been made by an earlier try.
  const bool has_intents = has_committed && !staged_.empty() && !prepared_.empty();
  staged_.clear();
  terms_.lock.reset();
  if (has_intents) {
    co_await apply_intents();
    co_return true;
  }

  services_.recovery.end_attempt(terms_.transaction);
  // Only the pool can tell what became of such a commit, and the intents will ask it.
  if (committed.error() != errc::outcome_unknown) discard_intents();
  committed.value();
  if (is_ready.error() == errc::outcome_unknown)
    throw exception(errc::unavailable, is_ready.error().message());
  co_return is_ready;
}

std::map<std::string, attempt::part_numbers> attempt::locate_parts() {
  std::map<std::string, part_numbers> by_node;
  for (std::size_t i = 0; i < parts_.size(); ++i) {
    const range_place place{parts_[i].partition.shard, parts_[i].partition.partition_key};
    const range_map::range_ptr own = context_.map.find_range(place);
    const bool is_at_home = own && own->home == home_;
    if (!is_at_home && (i == 0 || i == plan_.receipt_part())) throw exception(moved_error());
    if (is_at_home && i != plan_.receipt_part()) at_home_.push_back(i);
    by_node[own ? context_.nodes.name() : context_.nodes.owner_of(place).node].push_back(i);
  }
  return by_node;
}

// A transaction with a request id goes on after a refusal. It may be a repeat, and must then wait
// for all the rows that the first try still holds before it reports that one's success.
task<bool> attempt::decide() {
  for (const auto& [node, numbers] : locate_parts()) {
    if (!must_go_on()) co_return false;
    if (node == context_.nodes.name()) {
      co_await prepare_here(numbers);
    } else {
      co_await prepare_on(node, numbers);
    }
  }
  if (!must_go_on()) co_return false;

  // A backup takes the pools one after another, and a claim may rest on what another pool holds.
  if ((!prepared_.empty() || plan_.has_claims()) && services_.writes.is_paused_for_backup())
    co_await services_.writes.wait_for_backup(limits_.due, services_.stopping);
  co_await check(at_home_, /*are_staged=*/true);
  if (const std::optional<std::size_t> receipt = plan_.receipt_part()) {
    const part_numbers last(1, *receipt);
    co_await check(last, /*are_staged=*/true);
  }
  if (is_refused()) co_return false;
  result<void>(limits_.refusal_to_commit()).value();
  if (std::ranges::any_of(staged_, [](const auto& step) { return !step->staged; })) staged_.clear();
  co_return true;
}

time_point attempt::end_of_lock_wait() const {
  return std::min(limits_.due, steady_now() + lock_wait_max);
}

commit_record attempt::record_of_intents() const {
  commit_record record{terms_.transaction, {}};
  for (const std::size_t i : prepared_) record.intents.push_back(parts_[i].partition);
  return record;
}

task<void> attempt::prepare_here(std::span<const std::size_t> own) {
  std::vector<const transaction_part*> locked;
  part_numbers in_other_pools;
  for (const std::size_t i : own) {
    locked.push_back(&parts_[i]);
    if (i != plan_.receipt_part() && !std::ranges::binary_search(at_home_, i))
      in_other_pools.push_back(i);
  }
  co_await services_.parts.lock(&terms_, locked, end_of_lock_wait());
  if (in_other_pools.empty()) co_return;
  prepared_.insert(prepared_.end(), in_other_pools.begin(), in_other_pools.end());
  co_await check(in_other_pools, /*are_staged=*/false);
}

task<void> attempt::prepare_on(std::string node, std::span<const std::size_t> theirs) {
  std::vector<transaction_part> sent;
  for (const std::size_t i : theirs) sent.push_back(parts_[i]);
  const auto wait = ceil<std::chrono::milliseconds>(end_of_lock_wait() - steady_now());
  prepared_.insert(prepared_.end(), theirs.begin(), theirs.end());
  const auto preparing =
      context_.nodes
          .ask<prepare_parts>(node, terms_.transaction, home_->id(), std::move(sent), wait)
          .expiring_at(steady_now() + wait + intent_wait_for(theirs.size()))
          .cancelled_by(services_.stopping);
  std::vector<part_outcome> told = co_await preparing;
  for (std::size_t i = 0; i < theirs.size(); ++i) outcomes_[theirs[i]] = std::move(told.at(i));
}

task<void> attempt::check(std::span<const std::size_t> numbers, bool are_staged) {
  std::vector<future<participant::checked_part>> checks;
  checks.reserve(numbers.size());
  for (const std::size_t i : numbers) {
    checks.push_back(services_.parts.check(
        terms_, i == plan_.receipt_part() ? plan_.receipt_for(outcomes_) : parts_[i], are_staged));
  }
  const time_point until =
      are_staged ? time_point::max() : steady_now() + intent_wait_for(numbers.size());
  error first_failure;
  for (std::size_t i = 0; i < checks.size(); ++i) {
    result<participant::checked_part> checked = co_await checks[i].expiring_at(until).outcome();
    if (!first_failure) first_failure = checked.error();
    if (!checked) continue;
    outcomes_[numbers[i]] = std::move(checked->outcome);
    if (are_staged) staged_.push_back(std::move(checked->step));
  }
  result<void>(first_failure).value();
}

bool attempt::is_refused() const {
  return std::ranges::any_of(outcomes_,
                             [](const part_outcome& each) { return bool(each.refusal); });
}

future<void> attempt::submit() {
  const promise<void> ended;
  commit whole = join_staged(staged_);
  whole.done = [end_parts = std::move(whole.done), ended](const error& failure) {
    if (end_parts) end_parts(failure);
    // The queue refuses so when a range has changed hands since its part was staged.
    ended.set(failure == errc::unavailable ? error(errc::moved, failure.message()) : failure);
  };
  if (plan_.receipt_part())
    whole.changes.changes.push_back(plan_.receipt_expiry(context_.clock.now()).stored_form());
  if (!prepared_.empty()) {
    whole.changes.changes.push_back(record_of_intents().stored_form());
    whole.sync = sync_need::always;
  }
  if (const error refusal = home_->commits().try_submit(whole)) {
    whole.done(refusal);
  } else {
    terms_.lock->downgrade();
    if (limits_.on_queued) limits_.on_queued();
  }
  return ended.get_future();
}

// Success waits for the intents, so that a query which starts afterwards sees every part.
task<void> attempt::apply_intents() {
  services_.recovery.end_attempt(terms_.transaction);
  commit_record record = record_of_intents();
  const result<void> applied = co_await services_.parts.apply_all(&record).outcome();
  if (applied) co_return services_.recovery.erase_soon(home_, record.transaction);
  services_.recovery.take_over(home_, std::move(record));

  // Whoever acts on a claim waits for its lock, so that need not be applied yet.
  if (std::ranges::any_of(prepared_, [&](std::size_t i) { return plan_.has_entities(i); }))
    check_after_storing(applied, "the transaction is committed, but a part has yet to be applied");
}

// An intent that this fails to reach asks for itself soon afterwards.
void attempt::discard_intents() {
  for (const std::size_t i : prepared_) {
    if (outcomes_[i].refusal) continue;
    context_.log.watch("give a transaction up",
                       services_.parts.finish({terms_.transaction, parts_[i].partition, false}));
  }
}

}  // namespace tablecast
