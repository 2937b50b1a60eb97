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
  write_job(slice_request request, std::optional<admission::ticket> room,
            std::shared_ptr<detail::call_returning<etag>> caller,
            detail::call_meter::timing timed = {})
      : work_{std::move(request)},
        room_(std::move(room)),
        caller_(std::move(caller)),
        timed_(timed) {}

  ~write_job() {
    if (caller_) answer(error(errc::unavailable, "the range's actor failed; send the write again"));
  }

  write_job(const write_job&) = delete;
  write_job& operator=(const write_job&) = delete;

  slice_write& work() { return work_; }
  bool has_ended() const { return caller_->has_ended(); }
  bool is_from_user() const { return std::holds_alternative<write_request>(work_.request); }

  /// Empty if the deadline has passed, in which case nothing must be written.
  std::optional<slice_write> begin() {
    if (caller_->begin()) return std::move(work_);
    timed_.end(errc::timed_out);
    caller_.reset();
    return std::nullopt;
  }

  void answer(result<etag> outcome) {
    room_.reset();  // First, so that a caller that writes again at once finds the room free.
    timed_.end(outcome.error().code());
    std::exchange(caller_, nullptr)->finish(std::move(outcome));
  }

 private:
  slice_write work_;
  std::optional<admission::ticket> room_;
  std::shared_ptr<detail::call_returning<etag>> caller_;
  detail::call_meter::timing timed_;
};

}  // namespace tablecast
