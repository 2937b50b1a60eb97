#pragma once

#include <tablecast/options.hpp>
#include <tablecast/pending.hpp>

#include "admin/upkeep.hpp"
#include "balancer/balancer.hpp"
#include "client/backend.hpp"
#include "client/table_reader.hpp"
#include "partition/admission.hpp"
#include "requests.hpp"
#include "supervisor/node.hpp"
#include "support/call_meter.hpp"
#include "support/gate.hpp"
#include "support/worker_pool.hpp"

#include <filesystem>
#include <functional>
#include <memory>
#include <mutex>

namespace tablecast::detail {

/// On whose behalf a call runs.
struct call_context {
  call::time_point due;

  /// Set for a peer's call, whose reads end once it is true. Such a call's continuation runs on
  /// whichever thread ends it, so that the host's callbacks cannot hold it up.
  const std::atomic<bool>* is_abandoned = nullptr;
  call_kind kind = call_kind::change;
};

/// An embedded store. It takes each call to the thread that carries it out, and sees to it that the
/// call ends: reads run where they are called, writes go to partition actors, and administration to
/// worker threads. Thread-safe.
class engine final : public backend {
 public:
  /// Throws if the store cannot be opened.
  engine(const std::filesystem::path& directory, const options& settings,
         const surroundings& world = {}, const seat& place = {});
  ~engine() override { close(); }

  void close() override;
  engine* embedded() override { return this; }

  /// Call from inside `inspect`.
  std::vector<advice> current_advice() const { return balancer_->current_advice(); }

  const call_meter& meter() const { return meter_; }

  pending<etag> write(std::string_view table, result<write_request> request,
                      const call_context& context);

  /// Calls `look(node&)`, which must not block, on this thread.
  template <class T>
  result<T> inspect(auto look) {
    return capture<T>([&] {
      const gate::pass inside(gate_);
      return look(*node_);
    });
  }

  /// Calls `use(const table_reader&)` on this thread.
  template <class T>
  result<T> read(std::string_view table, const call_context& context, auto use) {
    const call_meter::timing timed(meter_, context.kind);
    result<T> outcome = inspect<T>([&](node& open) {
      return use(table_reader(open, table, readers_, context.due, context.is_abandoned));
    });
    timed.end(outcome.error().code());
    return outcome;
  }

  /// Calls `change(node&)` on a worker thread.
  template <class T>
  pending<T> administer(const call_context& context, auto change) {
    auto caller = start<T>(context);
    post(caller, [caller, timed = call_meter::timing(meter_, call_kind::change),
                  change = std::move(change)](node& open) {
      auto outcome = capture<T>([&] { return change(open); });
      if (open.peers) open.peers->announce();
      timed.end(outcome.error().code());
      caller->finish(std::move(outcome));
    });
    return pending<T>(caller);
  }

 private:
  template <class T>
  std::shared_ptr<call_returning<T>> start(const call_context& context) const {
    if (context.is_abandoned == nullptr) return start_call<T>(context.due);
    return std::make_shared<call_returning<T>>(context.due, nullptr);
  }

  void send(std::string_view table, write_request request,
            const std::shared_ptr<call_returning<etag>>& caller, call_meter::timing timed);
  shard_id make_shard(table_id table, const write_request& request, call::time_point due);
  void post(const std::shared_ptr<call>& caller, std::function<void(node&)> work);

  call_meter meter_;
  gate gate_;
  admission admission_;
  worker_pool readers_;
  worker_pool administrators_;
  std::unique_ptr<node> node_;
  std::unique_ptr<balancer> balancer_;
  std::unique_ptr<upkeep> upkeep_;
  std::once_flag closed_;
};

}  // namespace tablecast::detail
