#include "partition/partition_actor.hpp"

#include "partition/partition_writer.hpp"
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

/// `resume_atom` says that the pool has caught up. `partition_inbox` explains the others.
using partition_actor = caf::typed_actor<caf::reacts_to<start_atom, hosted_range>,
                                         caf::reacts_to<write_atom, std::shared_ptr<write_job>>,
                                         caf::reacts_to<resume_atom>, caf::reacts_to<retire_atom>>;

/// Shared by the actor and its inbox.
struct partition_end {
  std::function<void()> on_failure;
  promise<void> ended{};
  std::atomic<bool> has_failed = false;
};

struct partition_state {
  explicit partition_state(partition_actor::pointer self)
      : writer([handle = caf::actor_cast<partition_actor>(self)] {
          caf::anon_send(handle, resume_atom::value);
        }) {}

  ~partition_state() {
    if (!writer.is_finished()) {
      end->has_failed = true;
      end->on_failure();
    }
    writer.withdraw();
    end->ended.set({});
  }

  partition_writer writer;
  std::shared_ptr<partition_end> end;
};

partition_actor::behavior_type partition_behavior(
    partition_actor::stateful_pointer<partition_state> self, const fault_hook* on_work,
    std::shared_ptr<partition_end> end) {
  keep_quiet(*self);
  self->state.end = std::move(end);
  const auto end_if_finished = [self] {
    if (self->state.writer.is_finished()) self->quit();
  };
  return {
      [=](start_atom, hosted_range& range) { self->state.writer.start(std::move(range)); },
      [=](write_atom, std::shared_ptr<write_job>& job) {
        (*on_work)(actor_kind::partition);
        self->state.writer.accept(std::move(job));
      },
      [=](resume_atom) {
        self->state.writer.resume();
        end_if_finished();
      },
      [=](retire_atom) {
        self->state.writer.retire();
        end_if_finished();
      },
  };
}

class actor_inbox final : public partition_inbox {
 public:
  actor_inbox(partition_actor actor, range_span span, std::shared_ptr<partition_end> end)
      : span_(std::move(span)), end_(std::move(end)), actor_(std::move(actor)) {}

  const range_span& span() const override { return span_; }

  bool send(std::shared_ptr<write_job>& job) override {
    // A job that bounces off a failed actor answers its caller, which must not happen under the
    // lock.
    const std::shared_ptr<write_job> kept = job;
    const std::lock_guard lock(mutex_);
    if (!actor_) return false;
    caf::anon_send(actor_, write_atom::value, std::move(job));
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
    return end_->ended.get_future();
  }

  bool has_failed() const override { return end_->has_failed; }

 private:
  const range_span span_;
  const std::shared_ptr<partition_end> end_;
  bool has_started_ = false;
  std::mutex mutex_;
  partition_actor actor_;
};

}  // namespace

std::shared_ptr<partition_inbox> spawn_partition_actor(actor_system& actors, range_span span,
                                                       const fault_hook& on_work,
                                                       std::function<void()> on_failure) {
  auto end = std::make_shared<partition_end>(std::move(on_failure));
  partition_actor actor =
      actors.caf_system().spawn<caf::lazy_init>(partition_behavior, &on_work, end);
  return std::make_shared<actor_inbox>(std::move(actor), std::move(span), std::move(end));
}

}  // namespace tablecast
