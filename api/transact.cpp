// `store::transact`, which is a loop of reads and commits in the caller's process.

#include <tablecast/store.hpp>

#include "backend.hpp"

#include <fmt/format.h>
#include <boost/algorithm/string/predicate.hpp>

#include <algorithm>
#include <chrono>

namespace tablecast {
namespace {

/// The pause is random, so that those who have collided do not meet again.
void back_off(int conflicts, time_point due) {
  constexpr std::chrono::microseconds first(200);
  constexpr int doublings_max = 7;
  const auto longest = first * (1 << std::min(conflicts, doublings_max));
  const std::chrono::microseconds pause(random_number() % longest.count());
  sleep_for(std::min<time_point::duration>(pause, due - steady_now()));
}

bool is_about_stored_data(const error& refusal) {
  return refusal && refusal.code() < errc::invalid_argument;
}

bool has_writes(const store_transaction& whole) {
  return std::ranges::any_of(whole.tables(), [](const store_transaction::table_operations& each) {
    return !each.operations.operations().empty() || each.operations.consumer_token();
  });
}

}  // namespace

result<entity> transaction_scope::read(table_key wanted) {
  for (const auto& [known, found] : found_) {
    if (known.key == wanted.key &&
        boost::iequals(known.table, wanted.table, std::locale::classic()))
      return found;
  }
  result<entity> found =
      found_.size() < limits::transaction_reads_max
          ? table(detail::store_internals::backend_of(store_), wanted.table)
                .get(wanted.key.partition_key, wanted.key.row_key, due_)
          : error(errc::too_many_operations, fmt::format("a transaction reads at most {} entities",
                                                         limits::transaction_reads_max));
  if (!found && found.error() != errc::not_found) {
    if (!failure_) failure_ = found.error();
    return found;
  }
  found_.emplace_back(wanted, found);
  whole_.if_unchanged(std::move(wanted), found ? std::optional(found->etag) : std::nullopt);
  return found;
}

result<bool> transaction_scope::is_current() const {
  if (found_.empty()) return true;
  std::vector<table_key> keys;
  for (const auto& [key, found] : found_) keys.push_back(key);
  const auto now = store_.get_many(keys, due_);
  if (!now) return now.error();
  return std::ranges::equal(*now, whole_.reads(), [](const auto& found, const auto& seen) {
    return (found ? std::optional(found->etag) : std::nullopt) == seen.found;
  });
}

result<std::vector<etag>> store::transact_with(
    const std::function<result<void>(transaction_scope&)>& work, const deadline& limit) const {
  const deadline due = backend()->start(limit);
  for (int conflicts = 0;; back_off(conflicts++, due.resolve({}))) {
    transaction_scope scope(*this, due);
    const result<void> decided = work(scope);
    if (scope.failure_) return scope.failure_;

    result<std::vector<etag>> outcome = std::vector<etag>();
    if (!decided) {
      outcome = decided.error();
    } else if (has_writes(scope.whole_)) {
      outcome = send(scope.whole_, /*is_from_function=*/true, due);
      if (outcome.error() == errc::conflict) continue;
      if (!is_about_stored_data(outcome.error())) return outcome;
    }
    // A refusal may come from inconsistent reads, so it counts only if they still hold.
    const result<bool> is_current = scope.is_current();
    if (!is_current) return is_current.error();
    if (*is_current) return outcome;
  }
}

}  // namespace tablecast
