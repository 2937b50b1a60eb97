#pragma once

#include "partition/write_job.hpp"
#include "rows/slice.hpp"

#include <functional>
#include <list>
#include <memory>
#include <optional>

namespace tablecast {

/// What a partition actor does: feeds its writes to the slice in order, and holds them back while
/// it has no slice yet or the pool is congested.
class partition_writer {
 public:
  /// `request_resume` is called from the commit thread, and must lead to a call of `resume`.
  explicit partition_writer(std::function<void()> request_resume)
      : request_resume_(std::move(request_resume)) {}

  void start(hosted_range range);
  void accept(std::shared_ptr<write_job> job);
  void resume();

  /// No more writes will come. If it never started, the range has left for another node.
  void retire();

  /// Lets go of the range and of any writes that it has left, which fail.
  void withdraw() {
    backlog_.clear();
    rows_.reset();
  }

  /// Whether it has retired and handed everything that it could to the pool.
  bool is_finished() const { return is_retiring_ && backlog_.empty(); }

 private:
  void work();

  std::function<void()> request_resume_;
  std::optional<slice> rows_;
  std::list<std::shared_ptr<write_job>> backlog_;
  bool awaits_resume_ = false;
  bool is_retiring_ = false;
};

}  // namespace tablecast
