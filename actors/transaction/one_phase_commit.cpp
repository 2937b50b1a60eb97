#include "transaction/one_phase_commit.hpp"

#include <boost/container/small_vector.hpp>

#include <atomic>
#include <memory>
#include <utility>

namespace tablecast {
namespace {

using range_list = boost::container::small_vector<range_map::range_ptr, 4>;

struct awaited_reply {
  void give(result<std::vector<etag>> outcome) {
    room.reset();
    done(std::move(outcome));
  }

  transaction_completion done;
  std::unique_ptr<admission::ticket> room;
  std::vector<etag> results;
};

/// Whichever thread stages the last part submits them all.
class one_phase_commit : public std::enable_shared_from_this<one_phase_commit> {
 public:
  one_phase_commit(messenger& nodes, run_transaction asked, transaction_completion done,
                   admission::ticket room, pool_ptr home, key_locks::handle lock)
      : nodes_(nodes),
        asked_(std::move(asked)),
        reply_{std::move(done), std::make_unique<admission::ticket>(std::move(room)),
               std::vector<etag>(asked_.request.operations)},
        home_(std::move(home)),
        lock_(std::move(lock)),
        unstaged_(asked_.request.parts.size()) {}

  void start(write_path& writes, const range_list& ranges) {
    const transaction_id id = writes.next_transaction_id();
    const std::vector<transaction_request::part>& parts = asked_.request.parts;
    steps_.reserve(parts.size());
    for (std::size_t i = 0; i < parts.size(); ++i) {
      const auto& step = steps_.emplace_back(std::make_shared<transaction_step>(
          id, home_->id(), position{ranges[i]->span().shard, parts[i].writes.partition_key}));
      step->is_staged = true;
    }
    for (std::size_t i = 0; i < ranges.size(); ++i) {
      const std::shared_ptr<transaction_step> step = steps_[i];
      writes.send_own(step->partition, {parts[i].writes, lock_, step},
                      [self = shared_from_this(), i](const result<etag>& outcome) {
                        self->note_staged(i, outcome);
                      });
    }
  }

 private:
  void note_staged(std::size_t part, const result<etag>& outcome) {
    if (outcome) {
      asked_.request.parts[part].record_results(*outcome, reply_.results);
    } else {
      is_refused_ = true;
    }
    if (--unstaged_ == 0) submit();
  }

  // The commit thread gets only what it needs. Freeing another thread's memory is slow.
  void submit() {
    if (is_refused_ || asked_.refusal_to_commit()) return leave_to_actor();
    commit whole = join_staged(steps_);
    const auto end_parts = whole.done;
    const auto reply = std::make_shared<awaited_reply>(std::move(reply_));
    whole.done = [end_parts, reply, lock = lock_](const error& failure) mutable {
      if (end_parts) end_parts(failure);
      lock.reset();
      reply->give(failure ? result<std::vector<etag>>(failure) : std::move(reply->results));
    };
    const error refusal = home_->commits().try_submit(whole);
    if (!refusal) return std::exchange(lock_, nullptr)->downgrade();

    if (end_parts) end_parts(refusal);
    reply_ = std::move(*reply);
    leave_to_actor();
  }

  void leave_to_actor() {
    steps_.clear();
    lock_.reset();
    home_.reset();
    nodes_.ask_here<run_transaction>(std::move(asked_))
        .then([self = shared_from_this()](result<std::vector<etag>> outcome) {
          self->reply_.give(std::move(outcome));
        });
  }

  messenger& nodes_;
  run_transaction asked_;
  awaited_reply reply_;
  pool_ptr home_;
  key_locks::handle lock_;
  std::vector<std::shared_ptr<transaction_step>> steps_;
  std::atomic<std::size_t> unstaged_;
  std::atomic<bool> is_refused_ = false;
};

}  // namespace

bool try_one_phase_commit(const node_context& context, write_path& writes, run_transaction& asked,
                          transaction_completion& done) {
  const transaction_request& request = asked.request;
  if (request.request_id) return false;
  range_list ranges;
  lock_keys keys;
  keys.reserve(request.parts.size() + request.operations);
  for (const auto& [table, part, operations] : request.parts) {
    const range_map::range_ptr& range =
        ranges.emplace_back(writes.find_ready_range(table, part.partition_key));
    if (!range || range->home != ranges[0]->home || range->rules.has_unique_local_index())
      return false;
    add_locks(keys, range->span().shard, part, /*locks_partition=*/false);
  }
  key_locks::handle lock = ranges[0]->home->locks().request(std::move(keys));
  if (!lock->is_granted()) return false;
  std::optional<admission::ticket> room = writes.try_admit(*ranges[0], request.bytes());
  if (!room) return false;
  std::make_shared<one_phase_commit>(context.nodes, std::move(asked), std::move(done),
                                     std::move(*room), ranges[0]->home, std::move(lock))
      ->start(writes, ranges);
  return true;
}

}  // namespace tablecast
