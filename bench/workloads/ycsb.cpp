// The six core workloads of the Yahoo! Cloud Serving Benchmark. Every system has 64 threads, which
// make blocking calls. A read fetches one property, and an update writes another.

#include "contenders.hpp"
#include "dataset.hpp"

#include <algorithm>
#include <atomic>
#include <deque>

namespace tablecast::bench {
namespace {

constexpr std::size_t records_in_full = 100'000;
constexpr std::size_t operations_in_full = 200'000;
constexpr std::size_t reads_in_full = 1'000'000;
constexpr std::size_t clients = 64;

/// Makes the calls of one workload, the same for every system.
class script {
 public:
  script(const trial& given, const opener& open, reads coming)
      : entities_(make_entities(given.scaled(records_in_full), batch_size)),
        system_(loaded(given, open, entities_, coming)),
        is_stored_(entities_.size()) {
    std::ranges::shuffle(entities_, random_);
    for (std::atomic<bool>& each : is_stored_) each = true;
  }

  call next(char workload) {
    const bool writes = random_() % 100 < (workload == 'a' || workload == 'f' ? 50 : 5);
    const entity& popular = entities_[rank_(random_)];
    switch (workload) {
      case 'c': return system_->read(popular);
      case 'd': return writes ? insert() : read_latest();
      case 'e': return writes ? insert() : system_->scan(popular, 1 + (random_() % 100));
      case 'f': return writes ? read_and_update(popular) : system_->read(popular);
      default: return writes ? update(popular) : system_->read(popular);
    }
  }

 private:
  call update(const entity& stored) { return system_->update(stored, random_text(102, random_)); }

  call read_and_update(const entity& stored) {
    return [first = system_->read(stored), second = update(stored)] {
      first();
      second();
    };
  }

  call insert() {
    const entity& added = entities_.emplace_back(make_entities(1, 1, entities_.size()).front());
    return [write = system_->insert({&added, 1}), done = &is_stored_.emplace_back()] {
      write();
      *done = true;
    };
  }

  /// An entity whose insert is still in flight gives way to an older one.
  call read_latest() {
    const std::size_t rank = rank_(random_);
    const std::size_t chosen = entities_.size() - 1 - rank;
    return [is_there = &is_stored_[chosen], latest = system_->read(entities_[chosen]),
            older = system_->read(entities_[rank])] { *is_there ? latest() : older(); };
  }

  std::mt19937_64 random_;
  std::vector<entity> entities_;
  const std::unique_ptr<subject> system_;
  std::deque<std::atomic<bool>> is_stored_;
  std::discrete_distribution<std::size_t> rank_ = zipf_ranks(entities_.size());
};

}  // namespace

std::vector<contender> ycsb(char letter) {
  return on_every_system([letter](const trial& given, const opener& open) {
    script maker(given, open, letter == 'e' ? reads::in_order : reads::by_key);
    std::vector<call> calls(given.scaled(letter == 'c' ? reads_in_full : operations_in_full));
    for (call& each : calls) each = maker.next(letter);
    return time_calls_on_threads(calls, given.with_threads(clients)).first;
  });
}

}  // namespace tablecast::bench
