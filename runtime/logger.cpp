#include "logger.hpp"

#include <fmt/format.h>

#include <chrono>
#include <cstddef>

namespace tablecast {

void logger::write(log_record record) {
  constexpr std::size_t waiting_records_max = 4096;
  if (!sink_) return;
  if (queue_.waiting() >= waiting_records_max) return void(++lost_records_);

  record.time = floor<ticks>(std::chrono::system_clock::now());
  if (!node_.empty()) record.fields.emplace_back("node", node_);
  if (const std::uint64_t lost = lost_records_.exchange(0))
    record.fields.emplace_back("lost_records", std::to_string(lost));
  queue_.post([this, record = std::move(record)] {
    if (!capture_all<void>([&] { sink_(record); })) ++lost_records_;
  });
}

bool logger::note_outcome(std::string_view action, const result<void>& outcome) {
  // Work for a store or a table that has gone is simply over.
  if (outcome || outcome.error() == errc::closed || outcome.error() == errc::table_not_found)
    return bool(outcome);

  std::unique_lock lock(mutex_);
  time_point& quiet_until = quiet_until_[std::string(action)];
  if (steady_now() < quiet_until) return false;
  quiet_until = steady_now() + std::chrono::minutes(1);
  lock.unlock();
  write({log_level::info, "retry",
         fmt::format("could not {}: {}", action, outcome.error().message())});
  return false;
}

void logger::watch(std::string_view action, const future<void>& work) {
  work.then([this, action = std::string(action)](const result<void>& outcome) {
    note_outcome(action, outcome);
  });
}

}  // namespace tablecast
