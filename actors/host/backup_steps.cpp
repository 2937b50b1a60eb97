#include "host/backup_steps.hpp"

#include <atomic>
#include <chrono>
#include <utility>

namespace tablecast {

using namespace std::chrono_literals;

future<backup_step::reply> backup_steps::handle(backup_step asked) {
  using kind = backup_step::kind;
  backup_step::reply done;
  if (files_.resources.resources.is_in_memory())
    throw exception(errc::invalid_argument, "a store in memory cannot be backed up");
  // Giving a backup up writes nothing, and must reach the nodes that had begun it.
  if (asked.is != kind::abandon) {
    files_.check_path(context_.nodes.name(), [&](const directory_guard& allowed) {
      allowed.check_backup(asked.directory);
    });
  }
  if (asked.is == kind::check) co_return done;

  const range_locks::handle turn = co_await steps_.acquire();
  if (asked.manifest.info.name != name_ && asked.is != kind::pause) {
    if (asked.is == kind::abandon) co_return done;
    throw exception(errc::unavailable, "a node has given the backup up");
  }

  if (asked.is == kind::pause) co_await pause(asked);
  if (asked.is == kind::resolve) co_await wait_for_moves_to_resolve();
  if (asked.is == kind::hold) writes_.set_paused_for_backup(true);
  if (asked.is == kind::checkpoint) {
    const result<void> taken = co_await take_checkpoints().outcome();
    writes_.set_paused_for_backup(false);
    taken.value();
  }
  if (asked.is == kind::copy) {
    no_moves_.reset();
    done = co_await context_.workers.run([&] { return copy(asked); });
  }
  if (asked.is == kind::publish) co_await context_.workers.run([&] { publish(asked); });
  if (asked.is == kind::publish || asked.is == kind::abandon) co_await abandon();
  stepped_at_ = steady_now();
  co_return done;
}

future<void> backup_steps::pause(backup_step step) {
  if (name_ == step.manifest.info.name) co_return;
  co_await abandon();
  std::vector<std::uint64_t> identities;
  for (const pool_record& each : context_.map.catalog()->pools())
    identities.push_back(each.identity);
  co_await context_.workers.run([&] { backup_directory(step.directory).prepare(identities); });

  no_moves_ = co_await locks_.acquire();
  name_ = step.manifest.info.name;
  context_.log.watch("end the pause for a backup", end_pause_if_orphaned(name_));
}

// Once its files are copied the node holds nothing, and other nodes may take hours over theirs.
future<void> backup_steps::end_pause_if_orphaned(std::string name) {
  const std::uint64_t term = context_.nodes.cluster().supervisor().term;
  while (true) {
    co_await pause_for(200ms, stopping_);
    const range_locks::handle turn = co_await steps_.acquire();
    if (name_ != name || !no_moves_) co_return;
    // No rule changes during a backup. So if one waits for this node, the word to give up was lost.
    const bool holds_up_a_rule =
        no_moves_->cancellation().stop_requested() && steady_now() - stepped_at_ > 1s;
    const bool has_new_supervisor = context_.nodes.cluster().supervisor().term != term;
    // The word to take the checkpoints comes right after that to hold writes back.
    const std::chrono::seconds patience = writes_.is_paused_for_backup() ? 5s : 30min;
    if (holds_up_a_rule || has_new_supervisor || steady_now() - stepped_at_ > patience)
      co_await abandon();
  }
}

// A pool that has been taken over since the last step may be in the middle of a move.
void backup_steps::check_pools_are_settled() const {
  const catalog_ptr catalog = context_.map.catalog();
  const auto is_missing = [&](const pool_record& each) {
    return catalog->replicas(each).is_led_by(context_.nodes.name()) &&
           !context_.map.find_pool(each.id);
  };
  if (std::ranges::any_of(catalog->pools(), is_missing) || handovers_.has_records())
    throw exception(errc::unavailable, "a pool is being taken over");
}

future<void> backup_steps::take_checkpoints() {
  check_pools_are_settled();
  const std::vector<pool_ptr> pools = context_.map.pools();
  co_await context_.workers.run([&] {
    for (const pool_ptr& each : pools)
      checkpoints_.try_emplace(context_.map.catalog()->pool(each->id()).identity, each->data());
  });
}

future<void> backup_steps::wait_for_moves_to_resolve() {
  co_await handovers_.resolve_within_node();
  for (const time_point give_up = steady_now() + 10s; handovers_.has_records();) {
    if (steady_now() > give_up)
      throw exception(errc::unavailable, "a move that was interrupted has yet to be finished");
    co_await pause_for(50ms, stopping_);
  }
  // A pool may still owe the erasure of a record.
  for (const pool_ptr& each : context_.map.pools()) co_await each->apply();
}

backup_step::reply backup_steps::copy(const backup_step& step) {
  std::atomic<bool> is_cancelled = false;
  const std::stop_callback cancel(stopping_, [&] { is_cancelled = true; });
  backup_verifier verifier(&is_cancelled);
  backup_step::reply done;
  for (; !checkpoints_.empty(); checkpoints_.erase(checkpoints_.begin())) {
    const auto& [pool, files] = *checkpoints_.begin();
    const pool_backup made =
        files.back_up(backup_directory(step.directory).of_pool(pool), name_, verifier);
    for (const std::string& each : made.repairs)
      warn(step, "copied a file of an earlier backup again: " + each);
    done.bytes += made.bytes;
    done.copied_bytes += made.copied_bytes;
    copied_.push_back(pool);
  }
  done.damaged = find_damaged(step, verifier);
  return done;
}

// The nodes must agree on what is damaged, or one would delete its part of what another keeps.
std::set<std::string> backup_steps::find_damaged(const backup_step& step,
                                                 backup_verifier& verifier) const {
  const backup_directory backups(step.directory);
  // Another node may have a directory of its own, with more backups in it.
  if (step.keep <= 1 || (!context_.nodes.is_in_cluster() && backups.names().size() < step.keep))
    return {};

  const auto is_ours = [&](const backup_manifest::pool_entry& pool) {
    return pool.node.empty() || pool.node == context_.nodes.name();
  };
  std::set<std::string> damaged;
  for (const auto& [name, fault] : backups.find_damage(verifier, is_ours)) {
    warn(step, "backup " + name + " is damaged: " + fault.message());
    damaged.insert(name);
  }
  return damaged;
}

void backup_steps::warn(const backup_step& step, std::string message) const {
  context_.log.write(
      {log_level::warning, "backup", std::move(message), {{"directory", step.directory}}});
}

void backup_steps::publish(const backup_step& step) const {
  const backup_directory backups(step.directory);
  backups.write(step.manifest);
  check_after_storing(capture_all<void>([&] { backups.prune(step.keep, step.damaged, copied_); }),
                      "the backup is made, but older ones could not be deleted");
}

future<void> backup_steps::abandon() {
  name_.clear();
  no_moves_.reset();
  writes_.set_paused_for_backup(false);
  copied_.clear();
  co_await context_.workers.run([&] { checkpoints_.clear(); });
}

future<void> backup_steps::finish() {
  const range_locks::handle turn = co_await steps_.acquire();
  co_await abandon();
}

}  // namespace tablecast
