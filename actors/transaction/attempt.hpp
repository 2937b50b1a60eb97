#pragma once

#include "transaction/participant.hpp"
#include "transaction/resolver.hpp"
#include "transaction/transaction_plan.hpp"

#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace tablecast {

/// What the attempts of one node work with. It all outlives them.
struct transaction_services {
  const node_context& context;
  write_path& writes;
  participant& parts;
  resolver& recovery;
  std::stop_token stopping;
};

/// How far a transaction may go.
struct transaction_limits {
  time_point due;
  std::function<error()> refusal_to_retry;
  std::function<error()> refusal_to_commit;

  /// Called once the commit is in its pool's queue.
  std::function<void()> on_queued{};
};

/// One try at a transaction, by two-phase commit. For the transaction actor alone.
///
/// It visits the nodes in the order of their names, and locks all its rows on each in one step, so
/// attempts cannot deadlock. The parts in other pools than `home` become intents. Those in `home`
/// are then written as one record, which commits the transaction. Last, the intents are applied.
class attempt {
 public:
  attempt(const transaction_services& services, const transaction_plan& plan, pool_ptr home,
          const transaction_limits& limits);

  /// Yields whether it has committed. If not, `outcomes` tell why. After a failure other than
  /// `errc::outcome_unknown`, nothing is written either. Call it once, and await it.
  task<bool> run();

  /// One for each of the plan's parts. A part that it did not come to has no refusal.
  const std::vector<part_outcome>& outcomes() const { return outcomes_; }

 private:
  using part_numbers = std::vector<std::size_t>;

  std::map<std::string, part_numbers> locate_parts();
  task<void> prepare_here(std::span<const std::size_t> own);
  task<void> prepare_on(std::string node, std::span<const std::size_t> theirs);
  task<void> check(std::span<const std::size_t> numbers, bool are_staged);
  task<bool> decide();
  future<void> submit();
  task<void> apply_intents();
  void discard_intents();

  bool is_refused() const;
  bool must_go_on() const { return !is_refused() || plan_.receipt_part(); }
  time_point end_of_lock_wait() const;
  commit_record record_of_intents() const;

  const transaction_services& services_;
  const node_context& context_ = services_.context;
  const transaction_plan& plan_;
  const std::vector<transaction_part>& parts_ = plan_.parts();
  const pool_ptr home_;
  const transaction_limits& limits_;

  participant::terms terms_;
  std::vector<part_outcome> outcomes_;
  part_numbers at_home_;   // Without the receipt's.
  part_numbers prepared_;  // They may have intents.
  std::vector<std::shared_ptr<transaction_step>> staged_;
};

}  // namespace tablecast
