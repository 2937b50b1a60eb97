#pragma once

#include "model/scenario.hpp"

#include <cstddef>
#include <map>
#include <vector>

namespace tablecast::testing {

/// A disturbance that splits, merges and moves ranges at random, edits the lookup map, and adds,
/// reserves, drains and removes pools. It makes two changes at a time, so they race one another.
class reshaper {
 public:
  /// With one pool in `setup`, the store keeps to that one.
  explicit reshaper(const scenario& setup);

  /// Throws on any error but a refusal.
  void reshape(const store& tables, random_engine& random);

  /// Makes no change. Counts the new events, and throws if a range is on a pool that it may not be.
  void observe(const store& tables);

  std::size_t events_of(event_kind kind) { return events_[kind]; }

 private:
  void check_placement(const admin& layout) const;
  pending<void> change_ranges(const admin& layout, random_engine& random) const;
  pending<void> change_pools(const admin& layout, random_engine& random) const;
  pending<void> edit_map(const admin& layout, random_engine& random) const;
  std::string any_pool(random_engine& random) const;

  table_options layout_;
  key_generator partition_key_;
  std::vector<pool_options> pools_;
  std::uint64_t last_event_ = 0;
  std::map<event_kind, std::size_t> events_;
};

}  // namespace tablecast::testing
