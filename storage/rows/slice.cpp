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

/// The other requests change only the rows of indexes.
bool changes_entities(const slice_request& request) {
  const auto* work = std::get_if<internal_write>(&request);
  return work == nullptr || work->is == internal_write::kind::expire;
}

/// Whatever a crash takes of an index's rows is written again from its last checkpoint.
sync_need sync_need_of(const slice_request& request) {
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
  if (const auto* work = std::get_if<internal_write>(&request))
    return work->is != internal_write::kind::put;
  if (std::get<write_request>(request).advance) return true;
  return std::ranges::any_of(
      rules.local_indexes, [](const local_index& each) { return each.shape->definition().unique; });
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

/// Adds the receipt to the changes, and returns `done` with what takes it back after a failure.
slice::completion with_receipt(write_receipts& receipts, const write_request& request,
                               const write_stamp& stamp, effects& changes, slice::completion done) {
  const write_id& id = request.id.value();
  receipts.add(request, stamp.timestamp, changes);
  return [&receipts, id, done = std::move(done)](result<etag> outcome) {
    if (!outcome) receipts.forget(id);
    done(std::move(outcome));
  };
}

/// Adds the new position of the request's consumer, if it has one, and has `done` end that advance.
void advance_consumer(pool& home, const slice_request& request, effects& changes,
                      slice::completion& done) {
  const auto* sent = std::get_if<write_request>(&request);
  if (sent == nullptr || !sent->advance) return;
  auto turn = home.consumers().advance(*sent->advance, !sent->rows.empty(), changes);
  done = [turn = std::move(turn), done = std::move(done)](result<etag> outcome) mutable {
    turn.reset();  // First, since the caller may start the next advance at once.
    done(std::move(outcome));
  };
}

}  // namespace

// A row leaves the queue only after it has reached the database, so this order misses nothing.
bool slice::look_up(slice_write& work, read_tier tier) const {
  if (tier == read_tier::memory && reads_further_rows(work.request, range_.rules)) return false;
  const commit_queue& commits = range_.home->commits();
  const auto* request = std::get_if<write_request>(&work.request);
  if (!work.basis) work.basis = commits.failures();
  if (request == nullptr) return true;

  if (work.rows.empty()) {
    const write_rules& rules = range_.rules;
    const bool may_be_blind = !rules.log && rules.local_indexes.empty() && !rules.expiry;
    work.rows.reserve(request->rows.size());
    for (const row_write& row : request->rows) {
      work.rows.push_back(
          {.key = row_key_of(range_.span().shard, request->partition_key, row.row_key),
           .is_done = may_be_blind && row.kind == write_kind::insert_or_replace && !row.condition});
    }
    work.has_read_queued_rows = commits.find_queued(work.rows);
  }
  const result<bool> is_done =
      detail::capture<bool>([&] { return range_.home->data().look_up(work.rows, tier); });
  work.read_failure = is_done.error();
  return !is_done || *is_done;
}

void slice::write(slice_write work, completion done) {
  slice_request& request = work.request;
  commit_queue& commits = range_.home->commits();
  const std::uint64_t basis = work.basis.value();
  const write_request* sent = if_identified(request);
  if (settle_by_earlier_try(sent, basis, done)) return;
  if (work.read_failure) return done(std::move(work.read_failure));
  if (error refusal = refusal_by_machine(*range_.home, request)) return done(std::move(refusal));

  std::shared_ptr<logged_write> logged;
  write_stamp stamp;
  const auto take_stamp = [&] {
    if (range_.rules.log)
      logged = std::make_shared<logged_write>(range_.rules.log, range_.home->id());
    return stamp = logged ? logged->stamp() : range_.home->clock().next_stamp();
  };
  std::shared_ptr<table_expiry::write> expiry;
  if (range_.rules.expiry) {
    expiry =
        std::make_shared<table_expiry::write>(range_.rules.expiry, range_.home->id(), take_stamp);
  } else {
    take_stamp();
  }
  write_draft draft(range_, stamp, expiry.get(), unindexed_);
  effects position;
  error refusal = detail::capture<void>([&] {
                    advance_consumer(*range_.home, request, position, done);
                    return draft.add(work);
                  }).error();

  if (!refusal) {
    if (expiry) expiry->finish_checks();
    effects changes = std::move(draft).finish();
    if (changes.empty()) logged.reset();
    std::ranges::move(position.changes, std::back_inserter(changes.changes));
    if (sent != nullptr)
      done = with_receipt(range_.home->receipts(), *sent, stamp, changes, std::move(done));
    commits.submit({std::move(changes), range_.generation, basis,
                    [done = std::move(done), logged, expiry = std::move(expiry),
                     version = etag(stamp.timestamp)](const error& failure) mutable {
                      expiry.reset();
                      if (logged) logged->end(failure);
                      failure ? done(failure) : done(version);
                    },
                    sync_need_of(request), is_for_index_table(request, range_.span())});
  } else if (work.has_read_queued_rows || draft.has_read_queued_rows()) {
    // The refusal gives away a write that a crash could still undo, so it waits for that write.
    answer_after_queue(std::move(refusal), basis, std::move(done));
  } else {
    done(unless_closed(commits, std::move(refusal)));
  }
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
