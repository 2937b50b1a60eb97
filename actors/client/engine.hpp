#pragma once

#include <tablecast/options.hpp>
#include <tablecast/pending.hpp>

#include "balancer/balancer.hpp"
#include "client/callback_thread.hpp"
#include "client/table_reader.hpp"
#include "index/upkeep.hpp"
#include "partition/admission.hpp"
#include "requests.hpp"
#include "supervisor/node.hpp"
#include "support/gate.hpp"
#include "support/worker_pool.hpp"

#include <filesystem>
#include <functional>
#include <memory>
#include <mutex>

namespace tablecast::detail {

/// What a store's handles share. It takes each call to the thread that carries it out, and sees to
/// it that the call ends: reads run where they are called, writes go to partition actors, and
/// administration to worker threads. Thread-safe.
class engine {
 public:
  /// Throws if the store cannot be opened.
  engine(const std::filesystem::path& directory, const options& settings,
         const surroundings& world = {});
  ~engine() { close(); }

  void close();

  call::time_point resolve(deadline due) const { return due.resolve(settings_.timeout); }

  /// Call from inside `inspect`.
  std::vector<advice> current_advice() const { return balancer_->current_advice(); }

  pending<etag> write(std::string_view table, result<write_request> request, deadline due);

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
  result<T> read(std::string_view table, deadline due, auto use) {
    return inspect<T>(
        [&](node& open) { return use(table_reader(open, table, readers_, resolve(due))); });
  }

  /// Calls `change(node&)` on a worker thread.
  template <class T>
  pending<T> administer(deadline due, auto change) {
    auto caller = start_call<T>(due);
    post(caller, [caller, change = std::move(change)](node& open) {
      caller->finish(capture<T>([&] { return change(open); }));
    });
    return pending<T>(caller);
  }

  /// The same for `change(node&, arguments...)`, which returns nothing.
  template <template <class> class Reply>
  Reply<void> submit(deadline due, auto change, auto... arguments) {
    return deliver<Reply>(administer<void>(
        due, [change, ... kept = std::move(arguments)](node& open) { change(open, kept...); }));
  }

  /// A call's outcome in the form that `Reply` asks for.
  template <template <class> class Reply, class T>
  Reply<T> deliver(pending<T> started) const {
    if constexpr (std::same_as<Reply<T>, pending<T>>) {
      return started;
    } else {
      return started.wait();
    }
  }

  template <template <class> class Reply, class T>
  Reply<T> deliver(result<T> outcome) const {
    if constexpr (std::same_as<Reply<T>, result<T>>) {
      return outcome;
    } else {
      auto caller = start_call<T>({});
      caller->finish(std::move(outcome));
      return pending<T>(std::move(caller));
    }
  }

 private:
  template <class T>
  std::shared_ptr<call_returning<T>> start_call(deadline due) const {
    return std::make_shared<call_returning<T>>(resolve(due), callbacks_);
  }

  void send(std::string_view table, write_request request,
            const std::shared_ptr<call_returning<etag>>& caller);
  shard_id make_shard(table_id table, const write_request& request, call::time_point due);
  void post(const std::shared_ptr<call>& caller, std::function<void(node&)> work);

  const options settings_;
  gate gate_;
  admission admission_;
  worker_pool readers_;
  worker_pool administrators_;
  std::unique_ptr<node> node_;
  std::unique_ptr<balancer> balancer_;
  std::unique_ptr<upkeep> upkeep_;
  std::shared_ptr<callback_thread> callbacks_;
  std::once_flag closed_;
};

}  // namespace tablecast::detail
