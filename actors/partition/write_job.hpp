#pragma once

#include <tablecast/call.hpp>

#include "admission.hpp"
#include "call_meter.hpp"
#include "rows/slice.hpp"

#include <memory>
#include <optional>
#include <utility>

namespace tablecast {

/// An accepted write on its way to the disk. It cannot be lost silently: if it is destroyed
/// unanswered, in the mailbox of an actor that failed, it answers with a refusal.
class write_job {
 public:
  /// For a user's write.
  write_job(write_request request, std::optional<admission::ticket> room,
            std::shared_ptr<detail::call_returning<etag>> caller,
            detail::call_meter::timing timed = {})
      : work_{std::move(request)},
        room_(std::move(room)),
        caller_(std::move(caller)),
        timed_(timed) {}

  /// For the store's own work, and for a transaction's part. They have no deadline.
  write_job(slice_write work, slice::completion done)
      : work_(std::move(work)), done_(std::move(done)) {}

  ~write_job() {
    if (caller_ || done_)
      answer(error(errc::unavailable, "the range's actor failed; send the write again"));
  }

  write_job(const write_job&) = delete;
  write_job& operator=(const write_job&) = delete;

  slice_write& work() { return work_; }
  bool is_from_user() const { return caller_ != nullptr; }
  bool is_in_bulk() const {
    return !caller_ && !work_.step && intent_finished_by(work_.request) == nullptr;
  }
  bool has_ended() const { return caller_ && caller_->has_ended(); }
  time_point due() const { return caller_ ? caller_->due() : time_point::max(); }

  /// False if the deadline has passed, in which case nothing must be written.
  bool begin() {
    if (!caller_ || caller_->begin()) return true;
    answer(error(errc::timed_out, "the deadline passed before the write could start"));
    return false;
  }

  /// Only the first answer counts.
  void answer(result<etag> outcome) {
    if (done_) return std::exchange(done_, nullptr)(std::move(outcome));
    if (!caller_) return;
    room_.reset();  // First, so that a caller that writes again at once finds the room free.
    timed_.end(outcome.error().code());
    std::exchange(caller_, nullptr)->finish(std::move(outcome));
  }

 private:
  slice_write work_;
  std::optional<admission::ticket> room_;
  std::shared_ptr<detail::call_returning<etag>> caller_;
  detail::call_meter::timing timed_;
  slice::completion done_;
};

}  // namespace tablecast
