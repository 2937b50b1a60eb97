#include "index/index_actors.hpp"

#include "index/index_follower.hpp"
#include "joint_outcome.hpp"
#include "support/caf.hpp"
#include "support/thread_work.hpp"

#include <condition_variable>
#include <future>
#include <thread>

CAF_ALLOW_UNSAFE_MESSAGE_TYPE(tablecast::error)

namespace tablecast {
namespace {

using wake_atom = caf::atom_constant<caf::atom("wake")>;
using resume_atom = caf::atom_constant<caf::atom("resume")>;
using retire_atom = caf::atom_constant<caf::atom("retire")>;

using index_actor = caf::typed_actor<
    // The log has grown, or it is time to try again.
    caf::reacts_to<wake_atom>,
    // What the follower was waiting for has ended.
    caf::reacts_to<resume_atom, error>,
    // Finish the batch under way, and end.
    caf::reacts_to<retire_atom>>;

/// Shared by the actor and its handle.
struct index_work {
  index_follower follower;
  std::atomic<bool> is_wake_queued = false;
  bool is_retiring = false;
  std::promise<void> ended{};
};

index_actor::behavior_type index_behavior(index_actor::pointer self,
                                          const std::shared_ptr<index_work>& work) {
  keep_quiet(*self);
  const auto resume_later = [self]() -> index_follower::continuation {
    return [handle = caf::actor_cast<index_actor>(self)](const error& outcome) {
      caf::anon_send(handle, resume_atom::value, outcome);
    };
  };
  const auto end = [self, work] {
    self->quit();
    work->ended.set_value();
  };
  return {
      [=](wake_atom) {
        work->is_wake_queued = false;
        if (!work->is_retiring) work->follower.wake(resume_later());
      },
      [=](resume_atom, const error& outcome) {
        // An unfinished batch can be dropped at any step, since it is not yet counted as applied.
        work->is_retiring ? end() : work->follower.resume(outcome, resume_later());
      },
      [=](retire_atom) {
        work->is_retiring = true;
        if (work->follower.is_idle()) end();
      },
  };
}

}  // namespace

/// Destroying it waits until the batch under way has ended.
class index_actors::handle {
 public:
  virtual ~handle() = default;
  virtual void wake() = 0;
};

class index_actors::actor_handle final : public handle {
 public:
  actor_handle(caf::actor_system& system, const live_index& index, index_follower follower)
      : work_(std::make_shared<index_work>(std::move(follower))),
        actor_(system.spawn(index_behavior, work_)),
        wake_(std::make_shared<const std::function<void()>>([work = work_, actor = actor_] {
          if (!work->is_wake_queued.exchange(true)) caf::anon_send(actor, wake_atom::value);
        })) {
    if (index.log()) index.log()->subscribe(wake_);
    wake();
  }

  ~actor_handle() override {
    auto ended = work_->ended.get_future();
    caf::anon_send(actor_, retire_atom::value);
    ended.wait();
  }

  actor_handle(const actor_handle&) = delete;
  actor_handle& operator=(const actor_handle&) = delete;

  void wake() override { (*wake_)(); }

 private:
  std::shared_ptr<index_work> work_;
  index_actor actor_;
  std::shared_ptr<const std::function<void()>> wake_;
};

class index_actors::thread_handle final : public handle {
 public:
  thread_handle(std::shared_ptr<live_index> index, const node& store)
      : index_(std::move(index)), follower_(index_, store), thread_([this] { run(); }) {}

  ~thread_handle() override {
    signal(is_retiring_);
    thread_.join();
  }

  void wake() override { signal(is_woken_); }

 private:
  void signal(bool& flag) {
    const std::lock_guard lock(mutex_);
    flag = true;
    changed_.notify_one();
  }

  /// False if it is to end.
  bool rest(std::chrono::milliseconds pause) {
    std::unique_lock lock(mutex_);
    changed_.wait_for(lock, pause, [&] { return is_woken_ || is_retiring_; });
    is_woken_ = false;
    return !is_retiring_;
  }

  void run() {
    using namespace std::chrono_literals;
    // Whoever drops the index holds `definitions`, without which no range can arrive on this node.
    check_thread_wanted = [this] {
      if (!index_->is_wanted()) throw exception(errc::unavailable, "the index is no longer kept");
    };
    for (auto pause = 0ms; rest(pause);) {
      const index_progress before = index_->progress();
      auto awaited = outcome_of([&](auto done) { follower_.wake(done); });
      while (!follower_.is_idle()) {
        const error outcome = awaited.get();
        if (!rest(0ms)) return;
        awaited = outcome_of([&](auto done) { follower_.resume(outcome, done); });
      }
      pause = index_->progress() == before ? std::min(2 * pause + 2ms, 100ms) : 2ms;
    }
  }

  const std::shared_ptr<live_index> index_;
  index_follower follower_;
  std::mutex mutex_;
  std::condition_variable changed_;
  bool is_woken_ = false;
  bool is_retiring_ = false;
  std::thread thread_;
};

index_actors::index_actors(node& store) : store_(store) {}
index_actors::~index_actors() = default;

void index_actors::start(const std::shared_ptr<live_index>& index) {
  const std::lock_guard lock(mutex_);
  if (handles_.contains(index->record().id)) return;
  std::unique_ptr<handle> started;
  if (store_.peers) {
    started = std::make_unique<thread_handle>(index, store_);
  } else {
    store_.supervisor.with_system([&](caf::actor_system& system) {
      started = std::make_unique<actor_handle>(system, *index, index_follower(index, store_));
    });
  }
  handles_.emplace(index->record().id, std::move(started));
}

void index_actors::wake(table_id index) {
  const std::lock_guard lock(mutex_);
  if (const auto found = handles_.find(index); found != handles_.end()) found->second->wake();
}

void index_actors::stop(table_id index) {
  std::unique_lock lock(mutex_);
  const auto stopped = handles_.extract(index);
  lock.unlock();
}

void index_actors::stop_all() {
  std::unique_lock lock(mutex_);
  auto stopped = std::exchange(handles_, {});
  lock.unlock();
  stopped.clear();
}

}  // namespace tablecast
