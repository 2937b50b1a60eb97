#pragma once

#include <tablecast/options.hpp>
#include <tablecast/pending.hpp>

#include "backend.hpp"
#include "call_meter.hpp"
#include "gate.hpp"
#include "link.hpp"
#include "linked_stop.hpp"
#include "node.hpp"
#include "requests.hpp"
#include "table_reader.hpp"
#include "waiting_calls.hpp"

#include <atomic>
#include <filesystem>
#include <functional>
#include <memory>
#include <mutex>
#include <vector>

namespace tablecast::detail {

class session_messages;

/// On whose behalf a call runs.
struct call_context {
  time_point due;
  call_kind kind = call_kind::change;

  /// Ends a peer's reads. For the store's own process it is null, and they end when that closes.
  const std::stop_token* stop = nullptr;
  read_tier tier = read_tier::any;

  /// Reading the clock is a twentieth of a get, so a call does that only as it begins and ends.
  time_point began = steady_now();

  /// The caller's own token.
  std::stop_token cancelled{};

  /// Whether the caller's thread may wait for room.
  bool may_block = true;

  /// The whole store, which in a cluster is more than the node. Set for a peer's call.
  backend* store = nullptr;

  /// For a peer's call: its client, and the connection by which it came.
  std::shared_ptr<connection_fence> fence{};
  std::uint64_t connection = 0;
};

inline void check_may_start(time_point due) {
  if (steady_now() >= due)
    throw exception(errc::timed_out, "the deadline passed before the call could start");
}

/// A node, with the way in for calls. Reads run where they are called, writes go to partition
/// actors, and administration to the supervisor or the host. Thread-safe.
class engine final : public backend {
 public:
  /// Throws if the store cannot be opened.
  engine(const std::filesystem::path& directory, const options& settings,
         const environment& world = {}, const std::optional<cluster_place>& place = std::nullopt);
  ~engine() override { close(); }

  void close() override;
  engine* embedded() override { return this; }

  call_meter& meter() { return meter_; }

  /// Calls `look(const node&)` on this thread. Closing waits for it.
  template <class T>
  result<T> inspect(auto look) {
    return capture<T>([&] {
      const gate::pass inside(gate_);
      return look(*node_);
    });
  }

  /// One that has to wait for room does so on this thread if it may, and else in `own_session`.
  pending<etag> write(std::string_view table, result<write_request> request,
                      const call_context& context);

  /// Never waits.
  future<std::vector<etag>> commit(result<transaction_request> request,
                                   const call_context& context);

  /// Has `own_session` carry out a read, as it would a peer's. Never waits.
  void read_later(outgoing_call next, std::stop_token cancelled);

  /// Calls `use(const table_reader&)` on this thread.
  template <class T>
  result<T> read(std::string_view table, const call_context& context, auto use) {
    return read<T>(context, [&](const node& open, const std::stop_token& stop) {
      return use(
          table_reader(open.source(), table, context.due, stop, context.tier, context.began));
    });
  }

  /// Calls `use(const node&, const std::stop_token&)` on this thread.
  template <class T>
  result<T> read(const call_context& context, auto use) {
    const call_meter::timing timed(meter_, context.kind, context.began);
    result<T> outcome = inspect<T>([&](const node& open) {
      const linked_stop stop(context.stop != nullptr ? *context.stop : open.closing(),
                             context.cancelled);
      return use(open, stop.token());
    });
    if (outcome.error() == errc::closed && context.cancelled.stop_requested())
      outcome = cancelled_error();
    timed.end(outcome.error().code());
    return outcome;
  }

  /// Calls `start(const node&)`, which returns a `future<T>` and does not block.
  template <class T>
  future<T> administer(const call_context& context, auto start) {
    const call_meter::timing timed(meter_, call_kind::change);
    ++administrative_calls_;
    const auto started = inspect<future<T>>([&](const node& open) {
      check_may_administer(context);
      return start(open);
    });
    return (started ? *started : future<T>(started.error()))
        .template transform<T>([this, timed](result<T> outcome) {
          --administrative_calls_;
          timed.end(outcome.error().code());
          return outcome;
        });
  }

  // These are for the sessions, and for use inside `inspect`.

  /// For the checks of whole tables, and for peers' reads. Each bounds the threads that they take.
  executor& checks() { return checks_; }
  executor& short_reads() { return short_reads_; }
  executor& long_reads() { return long_reads_; }

  /// The actor may use the node freely, since closing stops it first.
  std::shared_ptr<mailbox> spawn_session(std::unique_ptr<actor> state);

 private:
  void check_may_administer(const call_context& context) const;

  /// For the calls of this process that cannot end at once, and must not block.
  const address<session_messages>& own_session(const node& open);

  call_meter meter_;
  gate gate_;
  waiting_calls waiting_;
  std::atomic<std::size_t> administrative_calls_ = 0;
  std::unique_ptr<const node> node_;
  job_queue checks_;
  job_queue short_reads_;
  job_queue long_reads_;

  std::mutex sessions_mutex_;
  std::vector<std::weak_ptr<mailbox>> sessions_;
  std::once_flag has_own_session_;
  address<session_messages> own_session_;
  std::once_flag closed_;
};

}  // namespace tablecast::detail
