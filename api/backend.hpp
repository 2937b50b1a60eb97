#pragma once

#include <tablecast/store.hpp>

#include "callback_thread.hpp"
#include "future.hpp"
#include "transport.hpp"
#include "update_queue.hpp"

#include <chrono>
#include <memory>

namespace tablecast::detail {

class engine;

template <template <class> class Reply>
inline constexpr bool is_blocking = std::same_as<Reply<void>, result<void>>;

/// What a store's handles share: an `engine` if the store is embedded, and else a `remote_store`.
/// Thread-safe. Make it with `make_fork_safe`.
class backend : public std::enable_shared_from_this<backend> {
 public:
  backend(std::chrono::milliseconds timeout, transport_factory make_transport)
      : timeout_(timeout), make_transport_(std::move(make_transport)) {}
  virtual ~backend() { callbacks_->stop(); }

  backend(const backend&) = delete;
  backend& operator=(const backend&) = delete;

  virtual void close() = 0;
  virtual engine* embedded() { return nullptr; }

  /// On a cluster's node, whose own calls are routed like any client's, only this is not null.
  virtual engine* hosted() { return embedded(); }

  /// Whether its calls go through a cluster's router.
  virtual bool is_routed() const { return false; }

  /// If so, this process is a forked child, and may only `deliver` failures.
  bool is_inherited() const { return owner_.is_an_ancestor(); }

  /// For its listeners and its links.
  const transport_factory& make_transport() const { return make_transport_; }

  call::time_point resolve(const deadline& due, call::time_point now = steady_now()) const {
    return due.resolve(timeout_, now);
  }

  /// The same with its stop token, for calls that are parts of one.
  deadline start(const deadline& due) const { return {resolve(due), due.stop()}; }

  /// Why a call must not start, if it must not.
  error refusal_to_start(const deadline& due, bool is_asynchronous) const {
    if (is_inherited()) return inherited_error();
    if (due.stop().stop_requested()) return cancelled_error();
    if (is_asynchronous && callbacks_->is_overloaded())
      return {errc::busy, "calls are ending faster than their callbacks run"};
    return {};
  }

  /// It is stopped as the last step of closing.
  const std::stop_token& closing() const { return closing_; }

  update_queue& updates() { return updates_; }

  template <class T>
  std::shared_ptr<call_returning<T>> start_call(call::time_point due,
                                                const std::stop_token& stop = {}) const {
    auto started = std::make_shared<call_returning<T>>(due, is_inherited() ? nullptr : callbacks_);
    started->cancel_on(stop);
    return started;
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
      auto caller = start_call<T>(resolve({}));
      caller->finish(std::move(outcome));
      return pending<T>(std::move(caller));
    }
  }

  /// A change that has started goes on after its deadline.
  template <template <class> class Reply, class T>
  Reply<T> deliver(const future<T>& started, call::time_point due,
                   const std::stop_token& stop) const {
    auto caller = start_call<T>(due);
    caller->adopt_deadline(due);
    caller->cancel_on(stop);
    started.then([caller](result<T> outcome) { caller->finish(std::move(outcome)); });
    return deliver<Reply>(pending<T>(std::move(caller)));
  }

 protected:
  /// The last step of closing. Nothing before it may wait for a callback, so that a callback can
  /// close the store too.
  void run_remaining_callbacks() {
    closing_source_.request_stop();
    callbacks_->stop();
  }

 private:
  const owning_process owner_;
  const std::chrono::milliseconds timeout_;
  const transport_factory make_transport_;
  std::stop_source closing_source_;
  const std::stop_token closing_ = closing_source_.get_token();
  update_queue updates_;
  const std::shared_ptr<callback_thread> callbacks_ = callback_thread::start();
};

struct store_internals {
  static const std::shared_ptr<backend>& backend_of(const store& handle) {
    return handle.backend();
  }
};

}  // namespace tablecast::detail
