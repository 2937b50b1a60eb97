#pragma once

#include "pool/transaction_records.hpp"

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

namespace tablecast {

/// The intents in the ranges that a node serves, each with its lock. Thread-safe.
///
/// An intent is *inherited* if it was read from a disk, or its table's rules have changed since it
/// was made. Scans of its range wait for it: its transaction may have ended long ago, and an index
/// that was declared meanwhile has not checked it.
class intent_set {
 public:
  using intent_ptr = std::shared_ptr<const intent>;

  explicit intent_set(key_locks& locks) : locks_(locks) {}

  /// Its maker must hold the rows' lock. `kept` lives until the intent is finished or inherited.
  void add(intent_ptr made, std::shared_ptr<void> kept);
  void erase(const std::string& key);

  /// Has the range hold those of `stored` that are in it, and no others. Call it just before the
  /// range is served.
  void replace(const range_span& span, const std::vector<intent>& stored);

  /// Forgets those in the region whose partitions have left the node.
  void erase_if(const region& partitions, const std::function<bool(const position&)>& has_left);

  void mark_inherited(const region& partitions);
  void wait_for_inherited(const range_span& span, const wait_check& check_wanted) const;

  /// For the write that applies or discards the intent. Null if there is none. While the result
  /// lives, this throws `errc::moved`, since that write may yet fail.
  intent_ptr begin_finishing(const std::string& key);

  /// Those that are inherited, or were made before then.
  std::vector<intent_ptr> overdue(time_point made_before) const;

  bool empty() const;

  /// Tells when it ceases to be empty.
  notifier& arrivals() { return arrivals_; }

 private:
  struct entry {
    intent_ptr part;
    key_locks::handle lock;
    std::shared_ptr<void> kept{};
    bool is_inherited = false;
    time_point made_at = steady_now();
    std::weak_ptr<const intent> finishing{};
  };
  using entries = std::map<std::string, entry>;

  /// The caller destroys the result once it has let go of the mutex.
  entries extract_if(const region& partitions,
                     const std::function<bool(const position&)>& is_meant);

  key_locks& locks_;
  notifier arrivals_;
  std::atomic<std::size_t> inherited_ = 0;
  mutable std::mutex mutex_;
  mutable condition inherited_finished_;
  entries entries_;
};

}  // namespace tablecast
