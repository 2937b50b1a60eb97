#pragma once

#include <tablecast/status.hpp>

#include "catalog.hpp"

#include <deque>
#include <mutex>
#include <vector>

namespace tablecast {

/// The latest changes of layout, also from earlier openings. Thread-safe.
class event_log {
 public:
  explicit event_log(catalog& records);

  /// Takes up what the catalog has.
  void reload();

  /// Gives it its number and time.
  void add(event happened);

  /// Oldest first.
  std::vector<event> after(std::uint64_t number) const;
  static std::vector<event> stored_after(const catalog& records, std::uint64_t number);

 private:
  catalog& catalog_;
  mutable std::mutex mutex_;
  std::deque<event> events_;
};

}  // namespace tablecast
