#include "supervisor/backup_driver.hpp"

#include <cstdint>
#include <set>

namespace tablecast {

future<backup_step::reply> backup_driver::take_everywhere(backup_step::kind next) {
  step_.is = next;
  backup_step::reply all;
  error first_failure;
  for (const auto& [node, reply] : context_.nodes.ask_leaders<backup_step>(leaders_, step_)) {
    const result<backup_step::reply> done = co_await reply.cancelled_by(stopping_).outcome();
    if (!first_failure) first_failure = done.error();
    if (!done) continue;
    all.bytes += done->bytes;
    all.copied_bytes += done->copied_bytes;
    all.damaged.insert(done->damaged.begin(), done->damaged.end());
  }
  // A pool's last leader may still be writing its part of an earlier try.
  if (first_failure == errc::locked && context_.map.catalog()->has_shared_logs())
    first_failure = {errc::unavailable, first_failure.message()};
  if (first_failure) throw exception(retry_pace::final_form(first_failure));
  co_return all;
}

future<backup_manifest> backup_driver::take_checkpoints() {
  const range_locks::handle no_changes = co_await catalog_.pause();
  const std::uint64_t sequence = context_.map.catalog()->version().sequence;
  if (context_.map.catalog()->leaders() != leaders_)
    throw exception(errc::unavailable, "a pool has been added, removed or taken over");
  co_await take_everywhere(backup_step::kind::hold);
  co_await take_everywhere(backup_step::kind::checkpoint);
  catalog_update contents = co_await context_.workers.run([&] { return records_.contents(); });
  if (!context_.nodes.is_supervisor() || contents.reaches.sequence != sequence)
    throw exception(errc::unavailable, "the supervisor has changed");

  backup_manifest manifest = step_.manifest;
  std::set<std::string> nodes;
  for (const pool_record& each : context_.map.catalog()->pools()) {
    manifest.pools.push_back({each.settings.name, leaders_.at(each.id), each.identity});
    manifest.info.pools.push_back(each.settings.name);
    if (context_.nodes.is_in_cluster()) nodes.insert(leaders_.at(each.id));
  }
  manifest.info.nodes.assign(nodes.begin(), nodes.end());
  for (effects::change& each : contents.changes)
    manifest.catalog.emplace_back(std::move(each.key), std::move(each.value).value());
  manifest.new_cluster = random_number();
  co_return manifest;
}

future<void> backup_driver::drive() {
  using kind = backup_step::kind;
  // From here on no table's rules change, which a paused node could not follow.
  range_locks::handle no_new_rules = co_await catalog_.lock_tables(region::everything());
  co_await take_everywhere(kind::pause);
  co_await take_everywhere(kind::resolve);
  co_await indexes_.pause();
  result<backup_manifest> manifest = co_await take_checkpoints().outcome();
  indexes_.resume();
  manifest.value();

  // The nodes are told first, so that they have ended their pauses when a change of rules arrives.
  const future<backup_step::reply> copying = take_everywhere(kind::copy);
  no_new_rules.reset();
  backup_step::reply copied = co_await copying;
  step_.manifest = std::move(*manifest);
  step_.manifest.info.bytes = copied.bytes;
  step_.manifest.info.copied_bytes = copied.copied_bytes;
  step_.damaged = std::move(copied.damaged);
  co_await take_everywhere(kind::publish);
}

future<void> backup_driver::attempt(std::string directory, backup_options settings) {
  leaders_ = context_.map.catalog()->leaders();

  // A node refuses any step in a directory that it does not allow, and this one touches nothing.
  step_ = {backup_step::kind::check, directory, settings.keep};
  co_await take_everywhere(backup_step::kind::check);
  step_.manifest.info.time = context_.clock.now();
  step_.manifest.position = context_.clock.next_position();
  co_await context_.workers.run([&] { backup_directory(directory).place_last(step_.manifest); });

  const result<void> driven = co_await drive().outcome();
  if (!driven) {
    const result<backup_step::reply> abandoned =
        co_await take_everywhere(backup_step::kind::abandon).outcome();
    context_.log.note_outcome("give a backup up", abandoned);
  }
  driven.value();
}

future<backup_info> backup_driver::back_up(std::string directory, backup_options settings) {
  const range_locks::handle alone = backups_.try_acquire(region::everything());
  if (!alone) throw exception(errc::in_use, "another backup of the store is under way");
  if (directory.empty()) throw exception(errc::invalid_argument, "a backup needs a directory");

  // The pauses add up to two failovers.
  constexpr int tries_max = 20;
  for (int tries = 1;; ++tries) {
    const result<void> made = co_await attempt(directory, settings).outcome();
    if (made) break;
    const catalog_ptr catalog = context_.map.catalog();
    const bool may_pass = made.error() == errc::unavailable && context_.nodes.is_supervisor() &&
                          (catalog->has_shared_logs() || catalog->leaders() != leaders_);
    if (!may_pass || tries == tries_max) made.value();
    co_await pause_for(std::chrono::milliseconds(500), stopping_);
  }
  context_.log.write({log_level::info,
                      "backup",
                      "made backup " + step_.manifest.info.name,
                      {{"directory", directory}}});
  co_return step_.manifest.info;
}

}  // namespace tablecast
