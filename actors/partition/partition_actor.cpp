#include "partition/partition_actor.hpp"

#include "partition/partition_writer.hpp"

namespace tablecast {
namespace {

struct partition_state {
  explicit partition_state(partition_actor::pointer self)
      : writer([handle = caf::actor_cast<partition_actor>(self)] {
          caf::anon_send(handle, resume_atom::value);
        }) {}

  partition_writer writer;
};

partition_actor::behavior_type partition_behavior(
    partition_actor::stateful_pointer<partition_state> self, const tripwire* in_actors) {
  keep_quiet(*self);
  const auto end_if_finished = [self] {
    if (self->state.writer.is_finished()) self->quit();
  };
  return {
      [=](start_atom, hosted_range& range) { self->state.writer.start(std::move(range)); },
      [=](write_atom, std::shared_ptr<write_job>& job) {
        (*in_actors)(actor_kind::partition);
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
  actor_inbox(partition_actor actor, range_span span)
      : actor_(std::move(actor)), span_(std::move(span)) {}
  ~actor_inbox() override { caf::anon_send(actor_, retire_atom::value); }

  const range_span& span() const override { return span_; }

  void send(std::shared_ptr<write_job> job) override {
    caf::anon_send(actor_, write_atom::value, std::move(job));
  }

 private:
  partition_actor actor_;
  range_span span_;
};

}  // namespace

partition_actor spawn_partition_actor(caf::actor_system& system, const tripwire& in_actors) {
  return system.spawn<caf::lazy_init>(partition_behavior, &in_actors);
}

std::shared_ptr<partition_inbox> make_inbox(partition_actor actor, range_span span) {
  return std::make_shared<actor_inbox>(std::move(actor), std::move(span));
}

}  // namespace tablecast
