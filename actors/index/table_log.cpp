#include "index/table_log.hpp"

#include <algorithm>
#include <thread>

namespace tablecast {

datetime table_log::last_written() const {
  return store_.peers ? end_in_cluster().written : local_->last_written();
}

datetime table_log::last_begun() const {
  return store_.peers ? end_in_cluster().begun : local_->last_begun();
}

datetime table_log::readable() const { return store_.peers ? last_written() : local_->resolved(); }

datetime table_log::now() const {
  return store_.peers ? close_through(last_written()) : local_->resolved();
}

datetime table_log::close_through(datetime position) const {
  store_.peers->close_log(local_->table(), position);
  return position;
}

bool table_log::wait_past(datetime position, time_point until) const {
  if (!store_.peers) return local_->wait_past(position, until);
  constexpr std::chrono::milliseconds poll_interval(20);
  while (last_written() <= position) {
    const time_point present = time_point::clock::now();
    if (present >= until) return false;
    std::this_thread::sleep_until(std::min(until, present + poll_interval));
  }
  return true;
}

bool table_log::wait_for_writes_in_flight(time_point until) const {
  if (!store_.peers) return local_->wait_for_writes_in_flight(until);
  close_through(last_begun());
  return true;
}

std::optional<datetime> table_log::last_entry(datetime through) const {
  return store_.peers ? store_.peers->last_log_entry(local_->table(), through)
                      : local_->last_entry(store_.pools.all(), through);
}

// The pools are listed after `through` was found, or a new one could be left out.
datetime table_log::read(datetime after, datetime through, const change_log::visitor& visit) const {
  return store_.peers ? store_.peers->read_log(local_->table(), after, through, visit)
                      : local_->read(store_.pools.all(), after, through, visit);
}

}  // namespace tablecast
