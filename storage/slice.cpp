#include "slice.hpp"

#include "write_draft.hpp"

namespace tablecast {
namespace {

/// Keeps readers of the log from passing a write's Timestamp until the write has ended.
class logged_write {
 public:
  logged_write(std::shared_ptr<change_log> log, pool_id home)
      : log_(std::move(log)), home_(home), stamp_(log_->begin_write()) {}
  ~logged_write() { end({errc::unavailable, ""}); }

  logged_write(const logged_write&) = delete;
  logged_write& operator=(const logged_write&) = delete;

  datetime stamp() const { return stamp_; }

  void end(const error& outcome) {
    if (log_) std::exchange(log_, nullptr)->end_write(stamp_, home_, outcome);
  }

 private:
  std::shared_ptr<change_log> log_;
  pool_id home_;
  datetime stamp_;
};

/// Whatever a crash takes of an index's rows is written again from its last checkpoint.
sync_need sync_need_of(const slice_request& request) {
  const auto* work = std::get_if<chore>(&request);
  return work != nullptr && work->is != chore::kind::expire ? sync_need::none
                                                            : sync_need::as_configured;
}

}  // namespace

void slice::write(slice_request request, completion done) {
  commit_queue& commits = range_.home->commits();
  const std::uint64_t basis = commits.failures();
  std::shared_ptr<logged_write> logged;
  datetime stamp;
  const auto take_stamp = [&] {
    if (range_.rules.log)
      logged = std::make_shared<logged_write>(range_.rules.log, range_.home->id());
    return stamp = logged ? logged->stamp() : range_.home->clock().next();
  };
  std::shared_ptr<table_expiry::write> expiry;
  if (range_.rules.expiry) {
    expiry =
        std::make_shared<table_expiry::write>(range_.rules.expiry, range_.home->id(), take_stamp);
  } else {
    take_stamp();
  }
  write_draft draft(range_, stamp, expiry.get(), unindexed_);
  error refusal = detail::capture<void>([&] {
                    return std::visit([&](auto& each) { return draft.add(each); }, request);
                  }).error();

  if (!refusal) {
    if (expiry) expiry->finish_checks();
    effects changes = std::move(draft).finish();
    if (changes.empty()) logged.reset();
    commits.submit({std::move(changes), range_.tenure, basis,
                    [done = std::move(done), logged, expiry = std::move(expiry),
                     stamp](const error& failure) mutable {
                      expiry.reset();
                      if (logged) logged->end(failure);
                      failure ? done(failure) : done(etag(stamp));
                    },
                    sync_need_of(request)});
  } else if (draft.has_read_queued_rows()) {
    // The refusal gives away a write that a crash could still undo, so it waits for that write.
    commits.submit({{},
                    range_.tenure,
                    basis,
                    [done = std::move(done), refusal = std::move(refusal)](const error& failure) {
                      done(failure ? failure : refusal);
                    }});
  } else {
    done(std::move(refusal));
  }
}

void slice::when_drained(std::function<void()> notify) {
  range_.home->commits().submit(
      {{}, nullptr, 0, [notify = std::move(notify)](const error& /*outcome*/) { notify(); }});
}

}  // namespace tablecast
