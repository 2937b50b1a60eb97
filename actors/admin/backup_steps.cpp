#include "admin/backup_steps.hpp"

#include "recovery.hpp"
#include "supervisor/node.hpp"
#include "support/failures.hpp"

#include <algorithm>
#include <thread>

namespace tablecast {
namespace {

using namespace std::chrono_literals;

void wait_until_settled(const node& store) {
  recover_moves(store.pools.all());
  const auto is_settled = [&](auto limit) {
    const auto has_moves = [](const pool_ptr& each) { return !each->stored_moves().empty(); };
    if (std::ranges::none_of(store.pools.all(), has_moves)) return true;
    std::this_thread::sleep_until(limit);
    return false;
  };
  if (!store.wait_unless_closing(is_settled, deadline::clock::now() + 10s))
    throw exception(errc::unavailable, "a move that was interrupted has yet to be finished");
}

}  // namespace

backup_sizes backup_steps::take(const backup_step& step) try {
  using kind = backup_step::kind;
  const std::lock_guard lock(mutex_);
  const std::string& name = step.manifest.info.name;
  if (name != name_ && step.is == kind::abandon) return {};
  if (name != name_ && step.is != kind::pause)
    throw exception(errc::unavailable, "a node has given the backup up");

  backup_sizes sizes;
  switch (step.is) {
    case kind::pause: pause(step); break;
    case kind::settle: wait_until_settled(store_); break;
    case kind::checkpoint:
      for (const pool_ptr& each : store_.pools.all())
        checkpoints_.try_emplace(store_.pools.record(each->id()).identity, each->data());
      break;
    case kind::copy:
      no_moves_.reset();
      for (; !checkpoints_.empty(); checkpoints_.erase(checkpoints_.begin())) {
        const auto& [pool, files] = *checkpoints_.begin();
        sizes += files.back_up(backup_directory(step.directory).of_pool(pool), name,
                               store_.context.resources, store_.is_closing);
        copied_.push_back(pool);
      }
      break;
    case kind::publish: publish(step); break;
    case kind::abandon: abandon(); break;
  }
  stepped_at_ = deadline::clock::now();
  return sizes;
} catch (const std::filesystem::filesystem_error& failure) {
  throw exception(errc::io_error, failure.what());
}

void backup_steps::pause(const backup_step& step) {
  if (name_ == step.manifest.info.name) return;
  abandon();
  std::vector<std::uint64_t> identities;
  for (const pool_record& each : store_.pools.records()) identities.push_back(each.identity);
  backup_directory(step.directory).prepare(identities);
  no_moves_ = store_.reservations.reserve(region::everything());
  name_ = step.manifest.info.name;
}

void backup_steps::publish(const backup_step& step) {
  const backup_directory backups(step.directory);
  backups.write(step.manifest);
  finish_stored("the backup is made, but older ones could not be deleted",
                [&] { backups.prune(step.keep, copied_); });
  abandon();
}

void backup_steps::abandon() {
  name_.clear();
  no_moves_.reset();
  checkpoints_.clear();
  copied_.clear();
}

void backup_steps::abandon_if_idle_since(std::chrono::steady_clock::time_point then) {
  const std::unique_lock lock(mutex_, std::try_to_lock);
  // Once its files are copied it holds nothing, and other nodes may take hours over theirs.
  if (!lock || !no_moves_) return;
  // No rule changes during a backup. So if one waits for this node, the word to give up was lost,
  // and every call from other nodes waits behind that rule.
  const bool holds_up_a_rule =
      !store_.is_supervising() && failure_of([&] { no_moves_->check_wanted(); });
  if (holds_up_a_rule || stepped_at_ < then) abandon();
}

}  // namespace tablecast
