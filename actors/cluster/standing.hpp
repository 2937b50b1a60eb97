#pragma once

#include "network/cluster_map.hpp"
#include "seat_record.hpp"

#include <atomic>

namespace tablecast::cluster {

/// Who this node is in its cluster. Thread-safe.
class standing {
 public:
  standing(seat_record seat, cluster_map& map) : seat_(std::move(seat)), map_(map) {}

  const seat_record& seat() const { return seat_; }
  const std::string& name() const { return seat_.name; }
  cluster_map& map() const { return map_; }

  /// The term in which it acts as the supervisor, or 0. Hearing of a later one ends that at once.
  std::uint64_t authority() const {
    const std::uint64_t term = led_term_;
    return term != 0 && term == map_.supervisor().term ? term : 0;
  }

  /// Throws `errc::moved` rather than return 0.
  std::uint64_t required_authority() const {
    if (const std::uint64_t term = authority()) return term;
    throw exception(errc::moved, "this node is not the supervisor");
  }

  void lead(std::uint64_t term) { led_term_ = term; }

 private:
  const seat_record seat_;
  cluster_map& map_;
  std::atomic<std::uint64_t> led_term_ = 0;
};

}  // namespace tablecast::cluster
