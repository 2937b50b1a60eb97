#include "partition/partition_writer.hpp"

#include <utility>

namespace tablecast {

void partition_writer::start(hosted_range range, std::function<void()> request_resume) {
  std::unique_lock lock(mutex_);
  rows_ = std::make_shared<slice>(std::move(range));
  request_resume_ = std::move(request_resume);
  take_turn_if(turn::free, std::move(lock));
}

void partition_writer::accept(std::shared_ptr<write_job> job) {
  std::unique_lock lock(mutex_);
  backlog_.push_back(std::move(job));
  take_turn_if(turn::free, std::move(lock));
}

void partition_writer::resume() { take_turn_if(turn::awaits_resume, std::unique_lock(mutex_)); }

void partition_writer::take_turn_if(turn expected, std::unique_lock<std::mutex> lock) {
  if (thrown_) std::rethrow_exception(thrown_);
  if (!rows_ || turn_ != expected) return;
  turn_ = turn::taken;
  const std::shared_ptr<slice> rows = rows_;
  lock.unlock();
  work(holder::actor, rows, next_job(holder::actor));
}

void partition_writer::retire() {
  std::unique_lock lock(mutex_);
  is_retiring_ = true;
  if (rows_) return;
  const auto refused = std::exchange(backlog_, {});
  lock.unlock();
  for (const auto& job : refused) job->answer(error(errc::moved, "the range has left this node"));
}

// A job that is destroyed answers its caller, which must not happen under the lock.
void partition_writer::withdraw(std::function<void()> on_end) {
  std::unique_lock lock(mutex_);
  const auto failed = std::exchange(backlog_, {});
  auto released = std::exchange(rows_, nullptr);
  request_resume_ = nullptr;
  if (released) {
    on_end = [rows = std::move(released), next = std::move(on_end)]() mutable {
      std::exchange(rows, nullptr)->seal();
      next();
    };
  }
  if (is_lent_) on_end_ = std::exchange(on_end, nullptr);
  lock.unlock();
  if (on_end) on_end();
}

bool partition_writer::is_finished() const {
  const std::lock_guard lock(mutex_);
  return is_retiring_ && backlog_.empty() && turn_ != turn::taken;
}

std::shared_ptr<slice> partition_writer::try_take_turn() {
  const std::lock_guard lock(mutex_);
  if (!rows_ || turn_ != turn::free || rows_->is_congested()) return nullptr;
  turn_ = turn::taken;
  is_lent_ = true;
  return rows_;
}

// The turn stays taken after an exception, so nothing more is written until the actor has ended.
void partition_writer::work_outside_actor(const auto& part) try {
  part();
} catch (const std::exception&) {
  std::unique_lock lock(mutex_);
  thrown_ = std::current_exception();
  end_loan(std::move(lock), /*wakes_actor=*/true);
}

void partition_writer::end_loan(std::unique_lock<std::mutex> lock, bool wakes_actor) {
  is_lent_ = false;
  const auto next = on_end_       ? std::exchange(on_end_, nullptr)
                    : wakes_actor ? request_resume_
                                  : nullptr;
  lock.unlock();
  if (next) next();
}

void partition_writer::write_in_turn(const std::shared_ptr<slice>& rows,
                                     std::shared_ptr<write_job> job, const fault_hook& on_work) {
  work_outside_actor([&] {
    on_work(actor_kind::partition);
    work(holder::caller, rows, std::move(job));
  });
}

void partition_writer::work(holder who, const std::shared_ptr<slice>& rows,
                            std::shared_ptr<write_job> job) {
  const read_tier tier = who == holder::worker ? read_tier::any : read_tier::memory;
  for (; job; job = next_job(who)) {
    if (!job->work().basis && rows->meets_lock(job->work())) {
      give_way(*rows, job);
      continue;
    }
    const bool is_overdue = who == holder::worker && job->has_ended();
    if (!is_overdue && !rows->look_up(job->work(), tier)) {
      std::unique_lock lock(mutex_);
      is_lent_ = true;
      lock.unlock();
      return workers_.post([self = shared_from_this(), rows, job]() mutable {
        self->work_outside_actor([&] { self->work(holder::worker, rows, std::move(job)); });
      });
    }
    if (job->begin()) write(*rows, job);
  }
}

void partition_writer::write(slice& rows, const std::shared_ptr<write_job>& job) {
  slice_write work = std::move(job->work());
  if (rows.write(work, [job](result<etag> outcome) { job->answer(std::move(outcome)); })) return;
  job->work() = std::move(work);
  give_way(rows, job);
}

void partition_writer::give_way(const slice& rows, const std::shared_ptr<write_job>& job) {
  if (!job->is_from_user()) return job->answer(error(errc::busy, "a transaction holds a row"));
  divert_(rows.shard(), job, rows.request_turn(job->work()));
}

std::shared_ptr<write_job> partition_writer::next_job(holder who) {
  std::unique_lock lock(mutex_);
  const bool is_congested = !backlog_.empty() && rows_->is_congested();
  if (!backlog_.empty() && !is_congested && who != holder::caller) {
    std::shared_ptr<write_job> next = std::move(backlog_.front());
    backlog_.pop_front();
    return next;
  }

  turn_ = backlog_.empty() ? turn::free : turn::awaits_resume;
  if (is_congested) {
    const auto wait = [rows = rows_, resume = request_resume_] { rows->when_drained(resume); };
    end_loan(std::move(lock), /*wakes_actor=*/false);
    wait();
  } else {
    // An actor that is retiring has to learn that it can end.
    const bool wakes_actor = !backlog_.empty() || (is_retiring_ && who != holder::actor);
    end_loan(std::move(lock), wakes_actor);
  }
  return nullptr;
}

}  // namespace tablecast
