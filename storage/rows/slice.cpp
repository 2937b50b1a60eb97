#include "rows/slice.hpp"

#include "rows/write_draft.hpp"

namespace tablecast {
namespace {

/// Keeps readers of the log from passing a write's position until the write has ended.
class logged_write {
 public:
  logged_write(std::shared_ptr<change_log> log, pool_id home)
      : log_(std::move(log)), home_(home), stamp_(log_->begin_write()) {}
  ~logged_write() { end({errc::unavailable, ""}); }

  logged_write(const logged_write&) = delete;
  logged_write& operator=(const logged_write&) = delete;

  const write_stamp& stamp() const { return stamp_; }

  void end(const error& outcome) {
    if (log_) std::exchange(log_, nullptr)->end_write(stamp_.position, home_, outcome);
  }

 private:
  std::shared_ptr<change_log> log_;
  pool_id home_;
  write_stamp stamp_;
};

/// The other requests change only the rows of indexes, or carry out what was judged earlier.
bool changes_entities(const slice_request& request) {
  const auto* work = std::get_if<internal_write>(&request);
  return work == nullptr || work->is == internal_write::kind::expire;
}

/// Whatever a crash takes of an index's rows is written again from its last checkpoint.
sync_need sync_need_of(const slice_request& request) {
  if (intent_finished_by(request) != nullptr) return sync_need::always;
  return changes_entities(request) ? sync_need::as_configured : sync_need::none;
}

/// Such a table takes no other writes, so these may overtake. A local index's rows share a range
/// with entities, and may not.
bool is_for_index_table(const slice_request& request, const range_span& span) {
  const auto* work = std::get_if<internal_write>(&request);
  return work != nullptr && work->index == span.shard.table;
}

/// Zero for a request that only deletes, or that must go through for another reason.
std::size_t growth_of(const slice_request& request) {
  std::size_t bytes = 0;
  if (const auto* write = std::get_if<write_request>(&request)) {
    for (const row_write& row : write->rows) bytes += row.bytes();
  } else if (const auto& work = std::get<internal_write>(request); work.is_backfill) {
    for (const auto& [key, value] : work.rows) bytes += key.size() + (value ? value->size() : 0);
  }
  return bytes;
}

/// Why the node's clock or the pool's disk keeps the request out, if one does.
error refusal_by_machine(pool& home, const slice_request& request) {
  if (error fence = home.clock().fence(); fence && changes_entities(request)) return fence;
  const std::size_t bytes = growth_of(request);
  return bytes > 0 ? home.room_for(bytes) : error();
}

/// Whether it may turn out to need rows other than its own.
bool reads_further_rows(const slice_request& request, const write_rules& rules) {
  using enum internal_write::kind;
  const auto* work = std::get_if<internal_write>(&request);
  if (work == nullptr)
    return std::get<write_request>(request).advance || rules.has_unique_local_index();
  if (work->is == apply_intent) return rules.log || !rules.local_indexes.empty();
  return work->is == reindex || work->is == expire || work->is == tally;
}

/// Null unless it has a `write_id`.
const write_request* if_identified(const slice_request& request) {
  const auto* sent = std::get_if<write_request>(&request);
  return sent != nullptr && sent->id ? sent : nullptr;
}

/// The Timestamp of an earlier try of the write, if that has been made.
std::optional<datetime> find_earlier_try(pool& home, const write_request& request) {
  const write_id& id = request.id.value();
  if (id.pool != home.id()) throw exception(errc::moved, "the range is in another pool");
  if (home.is_replicated()) return home.receipts().find(request);
  // Such a pool goes on after a failure, which may have undone a write that has a receipt.
  if (id.is_repeat) throw exception(errc::unavailable, "the pool is no longer replicated");
  return std::nullopt;
}

/// A pool that has closed may have refused an earlier write, on which this one was to build.
error unless_closed(const commit_queue& commits, error refusal) {
  error closure = commits.closure();
  return closure ? std::move(closure) : std::move(refusal);
}

/// Tells `tidy` whether the write was made. That comes first, since a caller may write again at
/// once.
slice::completion preceded_by(slice::completion done, auto tidy) {
  return [done = std::move(done), tidy = std::move(tidy)](result<etag> outcome) mutable {
    tidy(static_cast<bool>(outcome));
    if (done) done(std::move(outcome));
  };
}

/// Adds the new position of the request's consumer, if it has one. The result is that one's turn.
std::shared_ptr<void> advance_consumer(pool& home, const slice_request& request, effects& changes) {
  const auto* sent = std::get_if<write_request>(&request);
  if (sent == nullptr || !sent->advance) return nullptr;
  return home.consumers().advance(*sent->advance, !sent->rows.empty(), changes);
}

/// The rows that the request is sure to need.
std::vector<database::row_lookup> lookups_for(const slice_request& request,
                                              const hosted_range& range) {
  std::vector<database::row_lookup> lookups;
  if (const auto* work = std::get_if<internal_write>(&request)) {
    if (work->is != internal_write::kind::swap) return lookups;
    for (const internal_write::row& row : work->rows) lookups.push_back({row.key});
    return lookups;
  }
  const auto& sent = std::get<write_request>(request);
  const write_rules& rules = range.rules;
  const bool may_be_blind = !rules.log && rules.local_indexes.empty() && !rules.expiry;
  lookups.reserve(sent.rows.size());
  for (const row_write& row : sent.rows) {
    lookups.push_back(
        {.key = row_key_of(range.span().shard, sent.partition_key, row.row_key),
         .is_done = may_be_blind && row.kind == write_kind::insert_or_replace && !row.condition});
  }
  return lookups;
}

}  // namespace

/// What a write holds from when it is stamped until it has ended.
struct slice::stamped_write {
  write_stamp stamp{};
  std::shared_ptr<logged_write> logged{};
  std::shared_ptr<table_expiry::write> expiry{};

  effects consumer_position{};
  std::shared_ptr<void> consumer_turn{};
  intent_set::intent_ptr finished{};
};

bool slice::meets_lock(const slice_write& work) const {
  const key_locks& locks = range_.home->locks();
  if (locks.is_idle() || work.lock) return false;
  lock_keys keys;
  add_locks(keys, shard(), work.request, /*locks_partition=*/false);
  if (const auto* sent = std::get_if<write_request>(&work.request))
    keys.push_back(lock_key::of_turn(partition_start_key(shard(), sent->partition_key)));
  return locks.is_any_held(keys);
}

key_locks::handle slice::request_turn(const slice_write& work) const {
  const std::string& partition_key = std::get<write_request>(work.request).partition_key;
  return range_.home->locks().request(
      {lock_key::of_turn(partition_start_key(shard(), partition_key))});
}

// A row leaves the queue only after it has reached the database, so this order misses nothing.
bool slice::look_up(slice_write& work, read_tier tier) const {
  if (tier == read_tier::memory && reads_further_rows(work.request, range_.rules)) return false;
  const commit_queue& commits = range_.home->commits();
  if (!work.basis) {
    work.basis = commits.failures();
    work.rows = lookups_for(work.request, range_);
    work.has_read_queued_rows = !work.rows.empty() && commits.find_queued(work.rows);
  }
  const result<bool> is_done =
      detail::capture<bool>([&] { return range_.home->data().look_up(work.rows, tier); });
  work.read_failure = is_done.error();
  return !is_done || *is_done;
}

error slice::refusal_of(const slice_write& work) const {
  if (work.read_failure) return work.read_failure;
  if (work.lock && work.lock->is_broken())
    return {errc::moved, "the range has come back with part of another transaction"};
  if (const transaction_step* step = work.step.get()) {
    if (step->is_staged != (step->deciding_pool == range_.home->id()))
      return {errc::moved, "the range is in another pool"};
    if (!step->locks_partition && range_.rules.has_unique_local_index())
      return {errc::moved, "the table has a new unique index"};
  }
  return refusal_by_machine(*range_.home, work.request);
}

slice::stamped_write slice::take_stamp(const slice_write& work) const {
  stamped_write made;
  // An intent gets its place in the log when it is applied.
  const bool is_logged = range_.rules.log && (!work.step || work.step->is_staged);
  const auto take = [&] {
    if (is_logged)
      made.logged = std::make_shared<logged_write>(range_.rules.log, range_.home->id());
    return made.stamp = is_logged ? made.logged->stamp() : range_.home->clock().next_stamp();
  };
  if (range_.rules.expiry) {
    made.expiry =
        std::make_shared<table_expiry::write>(range_.rules.expiry, range_.home->id(), take);
  } else {
    take();
  }
  return made;
}

bool slice::write(slice_write& work, completion done) {
  const std::uint64_t basis = work.basis.value();
  if (settle_by_earlier_try(if_identified(work.request), basis, done)) return true;
  if (error refusal = refusal_of(work)) {
    done(std::move(refusal));
    return true;
  }

  // The draft takes the request apart.
  std::optional<slice_request> whole;
  if (!work.step && !range_.rules.unique_indexes.empty()) whole = work.request;
  stamped_write stamped = take_stamp(work);
  write_draft draft(range_, stamped.stamp, stamped.expiry.get(), unindexed_);
  error refusal = detail::capture<void>([&] {
                    stamped.consumer_turn =
                        advance_consumer(*range_.home, work.request, stamped.consumer_position);
                    if (const std::string* key = intent_finished_by(work.request))
                      stamped.finished = range_.home->intents().begin_finishing(*key);
                    return draft.add(work, stamped.finished.get());
                  }).error();

  if (!refusal && whole && !work.unique_changes.empty()) {
    work.request = std::move(*whole);
    return false;
  }
  if (refusal) {
    stamped = {};
    // A refusal must not give away a write that a crash could still undo, so it waits for that.
    work.has_read_queued_rows || draft.has_read_queued_rows()
        ? answer_after_queue(std::move(refusal), basis, std::move(done))
        : done(unless_closed(range_.home->commits(), std::move(refusal)));
    return true;
  }
  if (stamped.expiry) stamped.expiry->finish_checks();
  work.step && !work.step->is_staged
      ? store_intent(work, std::move(draft), std::move(stamped), std::move(done))
      : hand_over(work, std::move(draft), std::move(stamped), std::move(done));
  return true;
}

void slice::hand_over(slice_write& work, write_draft draft, stamped_write stamped,
                      completion done) {
  pool& home = *range_.home;
  effects changes = std::move(draft).finish();
  if (changes.empty()) stamped.logged.reset();
  changes.append(std::move(stamped.consumer_position));
  const etag version(stamped.stamp.timestamp);

  // A transaction hears at once that its part is staged.
  const completion on_staged = work.step ? std::exchange(done, nullptr) : nullptr;
  if (const std::string* key = intent_finished_by(work.request)) {
    changes.changes.push_back({column::system, *key, std::nullopt});
    done = preceded_by(std::move(done),
                       [&home, part = std::move(stamped.finished)](bool is_made) mutable {
                         if (part && is_made) home.intents().erase(part->key());
                         part.reset();
                       });
  }
  if (const write_request* sent = if_identified(work.request)) {
    home.receipts().add(*sent, version.timestamp(), changes);
    done = preceded_by(std::move(done), [&home, id = sent->id.value()](bool is_made) {
      if (!is_made) home.receipts().forget(id);
    });
  }
  if (stamped.consumer_turn) {
    done = preceded_by(std::move(done), [turn = std::move(stamped.consumer_turn)](
                                            bool /*is_made*/) mutable { turn.reset(); });
  }

  commit made{std::move(changes),         range_.generation,
              work.basis.value(),         nullptr,
              sync_need_of(work.request), is_for_index_table(work.request, range_.span())};
  if (done || stamped.logged || stamped.expiry) {
    made.done = [done = std::move(done), logged = std::move(stamped.logged),
                 expiry = std::move(stamped.expiry), version](const error& failure) mutable {
      expiry.reset();
      if (logged) logged->end(failure);
      if (done) failure ? done(failure) : done(version);
    };
  }
  if (!work.step) return home.commits().submit(std::move(made));
  work.step->staged = std::move(made);
  on_staged(version);
}

// Whatever the durability, no pool may lose its part of a transaction that another one keeps.
void slice::store_intent(slice_write& work, write_draft draft, stamped_write stamped,
                         completion done) {
  const transaction_step& step = *work.step;
  const auto made = std::make_shared<intent>(
      intent{step.transaction, step.deciding_pool, step.partition, stamped.stamp.timestamp});
  made->locks_partition = step.locks_partition;
  std::move(draft).finish_as(*made);

  effects changes;
  changes.changes.push_back(made->stored_form());
  intent_set& intents = range_.home->intents();
  intents.add(made, std::move(stamped.expiry));
  auto end = [&intents, made, done = std::move(done)](const error& failure) {
    if (failure) intents.erase(made->key());
    failure ? done(failure) : done(etag(made->timestamp));
  };
  range_.home->commits().submit({std::move(changes), range_.generation, work.basis.value(),
                                 std::move(end), sync_need::always});
}

bool slice::settle_by_earlier_try(const write_request* request, std::uint64_t basis,
                                  const completion& done) {
  if (request == nullptr) return false;
  const auto earlier = detail::capture<std::optional<datetime>>(
      [&] { return find_earlier_try(*range_.home, *request); });
  if (!earlier) {
    done(earlier.error());
    return true;
  }
  const std::optional<datetime> made = *earlier;
  if (!made) return false;
  answer_after_queue(etag(*made), basis,
                     [&receipts = range_.home->receipts(), id = request->id.value(),
                      returned = request->returned, done](result<etag> outcome) {
                       if (!outcome || !returned) return done(std::move(outcome));
                       const auto restored =
                           capture_all<void>([&] { receipts.restore_returned(id, *returned); });
                       done(restored ? std::move(outcome)
                                     : error(errc::outcome_unknown, restored.error().message()));
                     });
  return true;
}

void slice::answer_after_queue(result<etag> answer, std::uint64_t basis, completion done) {
  range_.home->commits().submit(
      {{},
       range_.generation,
       basis,
       [done = std::move(done), answer = std::move(answer)](const error& failure) {
         failure ? done(failure) : done(answer);
       }});
}

void slice::when_drained(std::function<void()> notify) {
  range_.home->commits().submit(
      {{}, nullptr, 0, [notify = std::move(notify)](const error& /*outcome*/) { notify(); }});
}

}  // namespace tablecast
