#include "load_meter.hpp"

#include <algorithm>
#include <utility>

namespace tablecast {

void load_meter::record(std::string_view partition_key, std::uint64_t operations,
                        std::uint64_t written_bytes) {
  if (written_bytes > 0) written_bytes_ += written_bytes;
  const std::uint64_t total = operations_ += operations;
  if (total >= next_sample_) sample(partition_key, total);
}

// The gaps are random, so that a load that goes round its keys cannot fall in step with them.
void load_meter::sample(std::string_view partition_key, std::uint64_t through) {
  constexpr std::size_t keys_max = 256;
  const std::lock_guard lock(mutex_);
  while (next_sample_ <= through) {
    keys_.emplace_back(partition_key);
    if (keys_.size() == keys_max) {
      for (std::size_t i = 0; i < keys_max / 2; ++i)
        keys_[i].swap(keys_[(2 * i) + (jitter_() % 2)]);
      keys_.resize(keys_max / 2);
      stride_ *= 2;
    }
    next_sample_ += 1 + (jitter_() % ((2 * stride_) - 1));
  }
}

std::optional<load_meter::reading> load_meter::take(clock::time_point now,
                                                    clock::time_point idle_until,
                                                    clock::duration shortest) {
  const std::lock_guard lock(mutex_);
  const clock::duration elapsed = now - std::max(since_, idle_until);
  if (elapsed < shortest) return std::nullopt;

  const auto rate = [&](std::uint64_t& last, std::uint64_t total) {
    return static_cast<double>(total - std::exchange(last, total)) /
           std::chrono::duration<double>(elapsed).count();
  };
  reading taken{rate(at_last_reading_.operations, operations_),
                rate(at_last_reading_.written_bytes, written_bytes_), std::exchange(keys_, {})};
  at_last_reading_.operations_per_second = taken.operations_per_second;
  since_ = now;
  stride_ = 1;
  next_sample_ = at_last_reading_.operations + 1;
  return taken;
}

usage load_meter::totals() const {
  const std::lock_guard lock(mutex_);
  return {.operations = operations_,
          .written_bytes = written_bytes_,
          .operations_per_second = at_last_reading_.operations_per_second};
}

}  // namespace tablecast
