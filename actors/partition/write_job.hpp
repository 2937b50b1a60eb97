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
      : request_(std::move(request)),
        room_(std::move(room)),
        caller_(std::move(caller)),
        timed_(timed) {}

  ~write_job() {
    if (caller_) answer(error(errc::unavailable, "the range's actor failed; send the write again"));
  }

  write_job(const write_job&) = delete;
  write_job& operator=(const write_job&) = delete;

  /// Empty if the deadline has passed, in which case nothing must be written.
  std::optional<slice_request> begin() {
    if (caller_->begin()) return std::move(request_);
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
  slice_request request_;
  std::optional<admission::ticket> room_;
  std::shared_ptr<detail::call_returning<etag>> caller_;
  detail::call_meter::timing timed_;
};

}  // namespace tablecast
