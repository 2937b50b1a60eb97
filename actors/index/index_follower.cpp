#include "index/index_follower.hpp"

#include "index/row_writer.hpp"
#include "stored_rows.hpp"

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <map>
#include <string>
#include <string_view>
#include <utility>

namespace tablecast {
namespace {

constexpr std::size_t batch_log_bytes = 1 << 20;

/// A batch ends with the log entry that takes its rows past this. A backfill may fill it to twice
/// that, and an entry that has more than this by itself is divided.
constexpr std::size_t batch_row_bytes = 2 << 20;

}  // namespace

index_follower::index_follower(const node_context& context, data_source& source,
                               cluster_surveys& surveys, std::uint64_t term, table_id table,
                               std::shared_ptr<live_index> index)
    : context_(context),
      source_(source),
      surveys_(surveys),
      term_(term),
      table_(table),
      index_(std::move(index)),
      applied_bytes_(index_->log() ? index_->log()->written_bytes() - index_->backlog_bytes() : 0) {
}

future<bool> index_follower::step(std::stop_token stop) {
  if (!index_->is_wanted()) co_return false;
  std::optional<batch> next = co_await context_.workers.run([&] { return prepare(stop); });
  if (!next) co_return false;
  if (stop.stop_requested()) throw exception(closed_error());

  context_.on_work(actor_kind::index);
  co_await write_to_owners(context_, term_, std::move(next->work));
  applied_bytes_ = next->applied_bytes;
  done_in_part_ = std::move(next->done_in_part);
  index_->advance(next->reached, applied_bytes_);
  // Looking once more would take a worker, only to find nothing.
  co_return next->reached.backfill_from.has_value() || !done_in_part_.empty();
}

std::optional<datetime> index_follower::position() const {
  if (!index_->log() || !index_->is_wanted()) return std::nullopt;
  return index_->progress().applied;
}

void index_follower::note_outcome(const error& outcome) {
  if (index_->is_wanted() && (outcome || index_->problem())) index_->note_failure(outcome);
}

future<void> index_follower::checkpoint() {
  co_await mark_stale_if_stuck();
  const std::optional<index_progress> progress = index_->unstored_progress();
  if (!progress) co_return;

  if (!progress->is_stale) {
    std::map<pool_id, pool_ptr> homes;
    const table_id written = index_->log() ? progress->index : table_;
    for (const auto& range : context_.map.ranges_in(region::of_table(written)))
      homes[range->home->id()] = range->home;
    // The index must be looked at again, in case it is stuck.
    const time_point until = steady_now() + std::chrono::seconds(1);
    for (const auto& [id, home] : homes) co_await home->sync().expiring_at(until);
  }
  co_await context_.nodes.ask_here<store_progress>(table_, index_->record(), *progress);
}

// The other nodes' writers do not wait for the index, so only their logs show its backlog.
future<void> index_follower::mark_stale_if_stuck() {
  index_->mark_stale_if_stuck();
  if (!context_.nodes.is_in_cluster() || !index_->log() || !index_->problem() ||
      !index_->is_wanted())
    co_return;
  const key_interval unapplied = change_log::keys_of(table_, index_->progress().applied);
  const std::uint64_t backlog = co_await surveys_.stored_bytes(column::log, unapplied);
  if (backlog > context_.settings.upkeep.backlog_max && index_->problem()) index_->mark_stale();
}

std::optional<index_follower::batch> index_follower::prepare(const std::stop_token& stop) {
  const index_progress before = index_->progress();
  batch next{.reached = before, .applied_bytes = applied_bytes_, .done_in_part = done_in_part_};
  if (!index_->log()) {
    if (before.backfill_from) backfill_locally(next);
  } else {
    derived_changes changes;
    read_log(next, changes);
    if (before.backfill_from) backfill(next, changes);
    if (index_->shape()->has_claims()) {
      const unique_keys claims(context_, source_, table_, index_->shape(),
                               steady_now() + std::chrono::seconds(30), stop);
      claims.claim(std::move(next.to_claim));
      claims.release(std::move(next.to_release));
    }
    next.work.is_backfill = before.backfill_from.has_value();
    const table_id id = next.work.index = index_->record().id;
    if (index_->record().is_view) next.work.is = internal_write::kind::tally;
    next.work.rows.reserve(changes.size());
    for (auto& [row, stored] : changes) {
      next.work.rows.push_back({derived_key(id, row), std::move(stored)});
    }
  }
  if (next.reached == before && next.applied_bytes == applied_bytes_ && next.row_bytes == 0)
    return std::nullopt;
  return next;
}

void index_follower::read_log(batch& next, derived_changes& changes) const {
  const change_log& log = *index_->log();
  const std::uint64_t written_bytes = log.written_bytes();
  const datetime written = source_.end_of_log(table_).written;
  std::size_t bytes = 0;
  entity_key key;
  const auto apply = [&](const log_entry& entry) {
    if (bytes >= batch_log_bytes || next.row_bytes >= batch_row_bytes) return false;
    // A view's group must never show half of a transaction. An index's rows are in many ranges, and
    // so never change together anyway.
    const std::size_t cut_at =
        index_->record().is_view ? SIZE_MAX : next.row_bytes + batch_row_bytes;
    for (auto row = entry.rows.begin(); row != entry.rows.end(); ++row) {
      if (next.row_bytes >= cut_at) {
        for (auto done = entry.rows.begin(); done != row; ++done)
          next.done_in_part.emplace(done->key);
        return false;
      }
      if (next.done_in_part.contains(row->key) || !decode_row_key(row->key, key)) continue;
      next.row_bytes += index_->shape()->add_difference(key, row->before, row->after, changes);
      if (row->before) add_unique_keys(next.to_release, key, *row->before, row->after);
    }
    next.done_in_part.clear();
    bytes += entry.stored_bytes;
    return true;
  };
  next.reached.applied =
      source_.read_log(table_, next.reached.applied, written, log_read::resolved, apply);
  // Counting alone would drift, through failed writes and entries from before the last opening.
  next.applied_bytes = std::min(next.applied_bytes + bytes, log.written_bytes());
  if (next.reached.applied >= log.last_written()) {
    next.applied_bytes = std::max(next.applied_bytes, written_bytes);
  }
}

void index_follower::add_unique_keys(std::vector<unique_key>& keys, const entity_key& key,
                                     std::string_view stored,
                                     std::optional<std::string_view> except_in) const {
  if (!index_->shape()->has_claims()) return;
  std::vector<unique_change> changes;
  add_unique_changes(changes, *index_->shape(), key, except_in, stored);
  for (unique_change& each : changes) {
    if (each.is_gained) keys.push_back({table_, each.index, std::move(each.key), key});
  }
}

void index_follower::backfill(batch& next, derived_changes& changes) {
  entity_key key;
  const auto add = [&](std::string_view stored_key, std::string_view stored) {
    if (!decode_row_key(stored_key, key)) return true;
    ++next.reached.backfilled;
    next.row_bytes += index_->shape()->add_difference(key, std::nullopt, stored, changes);
    add_unique_keys(next.to_claim, key, stored, std::nullopt);
    return next.row_bytes < 2 * batch_row_bytes;
  };
  auto rest = walk_table_step(source_, next.reached.backfill_from.value(), add);
  // Without the sync, a power cut could take entities that have rows. Until the log has come as far
  // as the backfill, a view's groups mix old and new members.
  const datetime begun = source_.end_of_log(table_, /*must_sync=*/true).get().begun;
  if (rest || !backfill_saw_) backfill_saw_ = begun;
  if (rest || next.reached.applied >= std::min(*backfill_saw_, begun)) {
    next.reached.backfill_from = std::move(rest);
  }
}

// The partition actor makes the rows, since only it can keep a write from coming between.
void index_follower::backfill_locally(batch& next) const {
  const index_record& index = index_->record();
  next.work = {
      index.is_dropped ? internal_write::kind::put : internal_write::kind::reindex, {}, index.id};
  next.work.is_backfill = !index.is_dropped;
  entity_key key;
  const auto add = [&](std::string_view stored_key, std::string_view stored) {
    const bool is_entity = decode_row_key(stored_key, key);
    if (is_entity) ++next.reached.backfilled;
    const bool is_wanted = index.is_dropped
                               ? stored_key.starts_with(local_index_prefix(
                                     shard_in(stored_key), key.partition_key, index.id))
                               : is_entity;
    if (is_wanted) next.work.rows.push_back({std::string(stored_key)});
    // Without an array, the rows take no more than the entities, which the walk bounds.
    if (is_wanted && is_entity && index_->shape()->has_array()) {
      derived_changes rows;
      next.row_bytes += index_->shape()->add_difference(key, std::nullopt, stored, rows);
    }
    return next.row_bytes < batch_row_bytes / 2;  // During a move they are logged too.
  };
  next.reached.backfill_from = walk_table_step(source_, next.reached.backfill_from.value(), add);
}

}  // namespace tablecast
