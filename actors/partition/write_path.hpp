#pragma once

#include "partition/partition_actor.hpp"
#include "protocol/node_context.hpp"
#include "task.hpp"

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <stop_token>
#include <string>

namespace tablecast {

using inbox_directory = range_directory<std::shared_ptr<partition_inbox>>;

/// What the connections of one client share. It can give a connection up before the server notices,
/// and the writes that are left there must not land on top of those that it has made since.
struct connection_fence {
  std::atomic<std::uint64_t> latest = 0;
  std::mutex sending;
};

/// On whose behalf a write is made.
struct write_origin {
  std::shared_ptr<detail::call_returning<etag>> caller;
  detail::call_meter::timing timed;
  const std::stop_token* stop = nullptr;
  connection_fence* fence = nullptr;  ///< Null for the store's own process.
  std::uint64_t connection = 0;

  /// When it stops waiting for room, if that is sooner than `options::busy_wait` after its turn.
  time_point give_up = time_point::max();
};

/// Takes users' writes to their partition actors. Thread-safe.
///
/// Writes are routed apart from reads. While a range changes hands, its reads stay with the old
/// owner, and its writes already queue at the new one.
class write_path {
 public:
  explicit write_path(const node_context& context);

  /// Waits for room, for a shard if the write needs a new one, and for a backup if it advances a
  /// consumer. Ends once the write is in its actor's mailbox, or has been refused. Either way,
  /// `origin.caller` gets the outcome.
  future<void> send(std::string table, write_request request, write_origin origin);

  /// The same if the write need not wait. Otherwise false, and the request is left as it was.
  bool try_send(std::string_view table, write_request& request, const write_origin& origin);

  /// Whether `send` would wait, and not refuse at once, given that `try_send` has declined.
  bool would_wait(std::string_view table, const write_request& request) const;

  bool has_accepted_writes() const { return !admission_.is_empty(); }

  // The next five are for transactions.

  transaction_id next_transaction_id() { return {origin_, ++transactions_}; }

  /// Null if `place` would wait or fail, or the range is on another node.
  range_map::range_ptr find_ready_range(std::string_view table,
                                        std::string_view partition_key) const;

  std::optional<admission::ticket> try_admit(const served_range& range, std::size_t bytes) {
    return admission_.try_admit(range.account, bytes);
  }

  /// The partition's shard, once it exists and the table's indexes have room.
  task<shard_ref> place(std::string_view table, const write_request* part, time_point due,
                        std::stop_token stop);

  /// Admission does not apply to it, and `done` gets any failure too.
  void send_own(const position& partition, slice_write work, slice::completion done) const;

  /// Has the writes that rest on what another pool holds wait, or go on: those that advance a
  /// consumer, and the steps of transactions. A backup takes the pools one after another, and must
  /// not hold such a write without the earlier ones.
  void set_paused_for_backup(bool is_paused);
  bool is_paused_for_backup() const { return is_paused_for_backup_; }
  future<void> wait_for_backup(time_point due, std::stop_token stop);

  /// Only the host changes it.
  published<inbox_directory>& inboxes() { return inboxes_; }

  /// Throws as the lookups of `range_map` do.
  std::shared_ptr<partition_inbox> inbox_at(const range_place& place) const;

 private:
  /// Throws if the store cannot take the write, and looks its consumer up.
  range_map::table_ptr prepare(std::string_view table, write_request& request) const;
  bool must_wait_to_advance(const write_request& request) const;
  future<shard_id> make_shard(table_id table, std::string partition_key, time_point due,
                              std::stop_token stop);
  void deliver(shard_ref shard, write_request request, admission::ticket room,
               const write_origin& origin) const;
  void send_to_actor(const range_place& place, std::shared_ptr<write_job>& job) const;

  const node_context context_;
  admission admission_;
  const std::uint64_t origin_ = random_number();
  std::atomic<std::uint64_t> transactions_ = 0;
  std::atomic<bool> is_paused_for_backup_ = false;
  notifier backup_ended_;
  published<inbox_directory> inboxes_{inbox_directory()};
};

/// Waits until none of the table's indexes has too long a backlog. Fails with `errc::busy` at
/// `until`.
future<void> wait_for_index_room(range_map::table_ptr table, time_point until,
                                 std::stop_token stop);

}  // namespace tablecast
