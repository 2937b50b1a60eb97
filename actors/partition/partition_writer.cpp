#include "partition/partition_writer.hpp"

namespace tablecast {

void partition_writer::start(hosted_range range) {
  rows_.emplace(std::move(range));
  work();
}

void partition_writer::accept(std::shared_ptr<write_job> job) {
  backlog_.push_back(std::move(job));
  work();
}

void partition_writer::resume() {
  awaits_resume_ = false;
  work();
}

void partition_writer::retire() {
  is_retiring_ = true;
  if (rows_) return;
  for (const auto& job : std::exchange(backlog_, {}))
    job->answer(error(errc::moved, "the range has left this node"));
}

void partition_writer::work() {
  while (rows_ && !awaits_resume_ && !backlog_.empty()) {
    if (rows_->is_congested()) {
      awaits_resume_ = true;
      rows_->when_drained(request_resume_);
      return;
    }
    auto job = std::move(backlog_.front());
    backlog_.pop_front();
    if (auto request = job->begin()) {
      rows_->write(std::move(*request), [job = std::move(job)](result<etag> outcome) {
        job->answer(std::move(outcome));
      });
    }
  }
}

}  // namespace tablecast
