#include "local_link.hpp"

#include <algorithm>

namespace tablecast::detail {

void local_link::send(outgoing_call next) {
  std::unique_lock lock(calls_->mutex);
  if (calls_->is_closing) {
    lock.unlock();
    return next.caller->fail(closed_error());
  }
  const std::uint64_t id = ++calls_->last_id;
  const std::string name = next.name;
  std::string request = std::move(next.request);
  calls_->by_id.emplace(id, std::move(next));
  lock.unlock();
  session_.accept(name, std::move(request),
                  [calls = calls_, id](std::string_view reply) { calls->finish(id, reply); });
}

void local_link::open_calls::finish(std::uint64_t id, std::string_view reply) {
  std::unique_lock lock(mutex);
  auto answered = by_id.extract(id);
  if (!answered) return;
  ++finishing;
  lock.unlock();
  answered.mapped().finish(reply);
  lock.lock();
  --finishing;
  if (is_closing) changed.notify_all();
}

void local_link::close() {
  const auto is_write = [](const auto& each) { return each.second.kind == call_kind::write; };
  std::unique_lock lock(calls_->mutex);
  calls_->is_closing = true;
  call::time_point last_due;
  for (const auto& each : calls_->by_id) {
    if (is_write(each)) last_due = std::max(last_due, each.second.caller->due());
  }
  calls_->changed.wait_until(lock, last_due,
                             [&] { return std::ranges::none_of(calls_->by_id, is_write); });
  const auto unanswered = std::exchange(calls_->by_id, {});
  calls_->changed.wait(lock, [&] { return calls_->finishing == 0; });
  lock.unlock();

  session_.abandon();
  for (const auto& [id, each] : unanswered) {
    each.caller->fail(is_read(each.kind) ? closed_error()
                                         : error(errc::outcome_unknown, "the store has closed"));
  }
}

}  // namespace tablecast::detail
