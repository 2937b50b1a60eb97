#pragma once

#include <tablecast/entity.hpp>

#include <boost/container_hash/hash.hpp>
#include <boost/unordered/unordered_flat_map.hpp>

#include <atomic>
#include <cstddef>
#include <mutex>
#include <string>
#include <utility>

namespace tablecast {

/// Where a query has found entities with arrays to stand. Such an entity has a row in the index for
/// each element, and reading it again for each would take time by the square of their number.
/// Thread-safe.
class known_places {
 public:
  ~known_places() { all_bytes -= bytes_; }

  /// Whether the entity is known not to stand at this row.
  bool rules_out(const entity_key& key, const std::string& row) const {
    const std::lock_guard lock(mutex_);
    const auto found = places_.find(key);
    return found != places_.end() && found->second != row;
  }

  /// `place` is empty if the query does not return the entity. All the queries of the process share
  /// one limit, and the one that passes it starts again.
  void note(const entity_key& key, const std::string& place) {
    constexpr std::size_t bytes_max = 16 << 20;
    constexpr std::size_t overhead_bytes = 160;
    const std::lock_guard lock(mutex_);
    const std::size_t bytes =
        overhead_bytes + key.partition_key.size() + key.row_key.size() + place.size();
    if ((all_bytes += bytes) > bytes_max) {
      decltype(places_)().swap(places_);
      all_bytes -= std::exchange(bytes_, 0);
    }
    bytes_ += bytes;
    places_.insert_or_assign(key, place);
  }

 private:
  struct key_hash {
    std::size_t operator()(const entity_key& key) const {
      return boost::hash_value(std::tie(key.partition_key, key.row_key));
    }
  };

  static inline std::atomic<std::size_t> all_bytes = 0;

  mutable std::mutex mutex_;
  boost::unordered_flat_map<entity_key, std::string, key_hash> places_;
  std::size_t bytes_ = 0;
};

}  // namespace tablecast
