#pragma once

#include "transaction/erasure_cutoff.hpp"
#include "transaction/participant.hpp"

#include <map>
#include <memory>
#include <set>
#include <stop_token>
#include <vector>

namespace tablecast {

/// Sees to it that no caller has to come back. It asks what became of the intents that have waited
/// for too long, has the intents of this node's commit records applied, and erases those records
/// and old request ids. For the transaction actor alone.
class resolver {
 public:
  resolver(const node_context& context, write_path& writes, intent_set& intents, participant& parts,
           std::stop_token stopping)
      : context_(context),
        writes_(writes),
        intents_(intents),
        parts_(parts),
        stopping_(std::move(stopping)) {}

  /// Between these two, an attempt that this node decides is under way.
  void begin_attempt(const transaction_id& attempt) {
    under_way_.insert(under_way_.end(), attempt);
  }
  void end_attempt(const transaction_id& attempt) { under_way_.erase(attempt); }

  future<transaction_state> state_of(get_transaction_state asked);

  /// Takes over a record that the pool has stored. It lists the intents that may be left.
  void take_over(const pool_ptr& home, commit_record stored);

  /// The same for one that has none left.
  void erase_soon(const pool_ptr& home, const transaction_id& finished);

  /// As `resolve_transactions`.
  future<void> resolve_now();

  /// Erases the commit records that are known to have no intents left.
  future<void> erase_finished();

  // These two end only with the actor.
  future<void> keep_resolving();
  future<void> keep_watching_pools();

 private:
  struct known_pool {
    std::weak_ptr<pool> led;
    bool is_loaded = false;
    std::vector<commit_record> records{};
    datetime requests_erased_before{};
    erasure_cutoff cutoff{};
  };

  known_pool& know(const pool_ptr& home);
  bool has_work() const;
  future<void> resolve_round();
  future<void> resolve(intent_set::intent_ptr waiting);
  future<void> complete(pool_ptr home, commit_record stored);
  future<void> erase(pool_ptr home, std::vector<commit_record> finished);
  future<void> load_new_pools();
  future<void> erase_old_requests(pool_ptr home);

  const node_context context_;
  write_path& writes_;
  intent_set& intents_;
  participant& parts_;
  const std::stop_token stopping_;

  std::set<transaction_id> under_way_;
  std::uint64_t finished_ = 0;
  std::map<pool_id, known_pool> pools_;
  std::set<std::string> being_resolved_;  // The keys of intents.
};

}  // namespace tablecast
