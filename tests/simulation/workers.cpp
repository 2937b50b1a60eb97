#include "simulation/workers.hpp"

#include <utility>

namespace tablecast::simulation {
namespace {

class simulated_workers final : public executor {
 public:
  ~simulated_workers() override { simulated_workers::stop(); }

  void post(std::function<void()> job) override { post_after({}, std::move(job)); }

  void post_after(deadline::clock::duration delay, std::function<void()> job) override {
    if (has_stopped_) return;
    ++unfinished_;
    threads_.start_thread([this, due = steady_now() + delay, job = std::move(job)]() mutable {
      while (!is_stopping_ && steady_now() < due) threads_.wait(&is_stopping_, due);
      std::exchange(job, nullptr)();
      if (--unfinished_ == 0) threads_.notify_all(&unfinished_);
    });
  }

  void stop() override {
    if (std::exchange(is_stopping_, true)) return;
    threads_.notify_all(&is_stopping_);
    while (unfinished_ > 0) threads_.wait(&unfinished_, time_point::max());
    has_stopped_ = true;
  }

 private:
  simulator& threads_ = *simulator::current;
  std::size_t unfinished_ = 0;
  bool is_stopping_ = false;
  bool has_stopped_ = false;
};

}  // namespace

std::unique_ptr<executor> make_simulated_workers() { return std::make_unique<simulated_workers>(); }

}  // namespace tablecast::simulation
