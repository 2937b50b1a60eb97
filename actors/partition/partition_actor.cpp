#include "partition/partition_actor.hpp"

#include "system/caf.hpp"

#include <atomic>
#include <mutex>
#include <utility>

CAF_ALLOW_UNSAFE_MESSAGE_TYPE(std::shared_ptr<tablecast::write_job>)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(tablecast::hosted_range)

namespace tablecast {
namespace {

using start_atom = caf::atom_constant<caf::atom("start")>;
using write_atom = caf::atom_constant<caf::atom("write")>;
using resume_atom = caf::atom_constant<caf::atom("resume")>;
using retire_atom = caf::atom_constant<caf::atom("retire")>;

/// `resume_atom` gives the actor its turn back. `partition_inbox` explains the others.
using partition_actor = caf::typed_actor<caf::reacts_to<start_atom, hosted_range>,
                                         caf::reacts_to<write_atom, std::shared_ptr<write_job>>,
                                         caf::reacts_to<resume_atom>, caf::reacts_to<retire_atom>>;

/// Shared by the actor and its inbox.
struct partition_core {
  const std::shared_ptr<partition_writer> writer;
  const fault_hook& on_work;
  const std::function<void()> on_failure;

  /// The writes in the mailbox, which no other may overtake.
  std::atomic<std::size_t> mailed_writes = 0;

  promise<void> ended{};
  std::atomic<bool> has_failed = false;
};

struct partition_state {
  ~partition_state() {
    if (!core->writer->is_finished()) {
      core->has_failed = true;
      core->on_failure();
    }
    core->writer->withdraw([ended = core->ended] { ended.set({}); });
  }

  std::shared_ptr<partition_core> core;
};

partition_actor::behavior_type partition_behavior(
    partition_actor::stateful_pointer<partition_state> self,
    std::shared_ptr<partition_core> given) {
  keep_quiet(*self);
  partition_core* const core = (self->state.core = std::move(given)).get();
  const auto end_if_finished = [=] {
    if (core->writer->is_finished()) self->quit();
  };
  return {
      [=](start_atom, hosted_range& range) {
        core->writer->start(std::move(range), [handle = caf::actor_cast<partition_actor>(self)] {
          caf::anon_send(handle, resume_atom::value);
        });
      },
      [=](write_atom, std::shared_ptr<write_job>& job) {
        core->on_work(actor_kind::partition);
        core->writer->accept(std::move(job));
        --core->mailed_writes;
      },
      [=](resume_atom) {
        core->writer->resume();
        end_if_finished();
      },
      [=](retire_atom) {
        core->writer->retire();
        end_if_finished();
      },
  };
}

class actor_inbox final : public partition_inbox {
 public:
  actor_inbox(partition_actor actor, range_span span, std::shared_ptr<partition_core> core)
      : span_(std::move(span)), core_(std::move(core)), actor_(std::move(actor)) {}

  const range_span& span() const override { return span_; }

  bool send(std::shared_ptr<write_job>& job) override {
    std::unique_lock lock(mutex_);
    if (!actor_) return false;
    // The host sends the rows of indexes, and has other things to do.
    const bool may_write_here = core_->mailed_writes == 0 && !job->is_in_bulk();
    if (const auto rows = may_write_here ? core_->writer->try_take_turn() : nullptr) {
      lock.unlock();
      core_->writer->write_in_turn(rows, std::move(job), core_->on_work);
      return true;
    }

    // A job that bounces off a failed actor answers its caller, which must not happen under the
    // lock.
    const std::shared_ptr<write_job> kept = job;
    ++core_->mailed_writes;
    caf::anon_send(actor_, write_atom::value, std::move(job));
    lock.unlock();
    return true;
  }

  void start(hosted_range range) override {
    has_started_ = true;
    caf::anon_send(actor_, start_atom::value, std::move(range));
  }
  bool has_started() const override { return has_started_; }

  future<void> retire() override {
    const std::lock_guard lock(mutex_);
    caf::anon_send(std::exchange(actor_, nullptr), retire_atom::value);
    return core_->ended.get_future();
  }

  bool has_failed() const override { return core_->has_failed; }

 private:
  const range_span span_;
  const std::shared_ptr<partition_core> core_;
  bool has_started_ = false;
  std::mutex mutex_;
  partition_actor actor_;
};

}  // namespace

std::shared_ptr<partition_inbox> spawn_partition_actor(actor_system& actors, executor& workers,
                                                       range_span span, const fault_hook& on_work,
                                                       partition_writer::diverter divert,
                                                       std::function<void()> on_failure) {
  auto core = std::make_shared<partition_core>(
      std::make_shared<partition_writer>(workers, std::move(divert)), on_work,
      std::move(on_failure));
  partition_actor actor = actors.caf_system().spawn<caf::lazy_init>(partition_behavior, core);
  return std::make_shared<actor_inbox>(std::move(actor), std::move(span), std::move(core));
}

}  // namespace tablecast
