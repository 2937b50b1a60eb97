#pragma once

// Makes each `pending` an asynchronous operation of Boost.Asio 1.80 or later:
//
//     asio::awaitable<void> show(async_table films) {
//       result<entity> heat = co_await films.get("Drama", "Heat");
//     }
//
// The coroutine resumes on its own executor, which has work for as long as the call is under way.
// Asio's cancellation ends the call as a stop token would. `films.get(...)(token)` takes any other
// completion token, with the signature `void(result<T>)`.
//
// Close the store, or let its calls end, before you destroy their executor.

#include <tablecast/pending.hpp>

#include <boost/asio/associated_cancellation_slot.hpp>
#include <boost/asio/async_result.hpp>
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/post.hpp>

#include <type_traits>
#include <utility>

template <class T>
struct tablecast::detail::asio_operation {
  template <class Handler>
  void operator()(Handler handler, pending<T> started) const {
    namespace asio = boost::asio;
    if (auto slot = asio::get_associated_cancellation_slot(handler); slot.is_connected()) {
      slot.assign([cancel = started.canceller()](asio::cancellation_type_t /*any*/) { cancel(); });
    }
    auto work = asio::make_work_guard(handler);
    started.then([handler = std::move(handler), work = std::move(work)](result<T> outcome) mutable {
      asio::post(work.get_executor(),
                 [handler = std::move(handler), outcome = std::move(outcome)]() mutable {
                   asio::get_associated_cancellation_slot(handler).clear();
                   std::move(handler)(std::move(outcome));
                 });
    });
  }

  /// Asio tries whatever it awaits with a pointer to its own frame, which is no token.
  template <class Frame>
    requires std::is_class_v<Frame>
  static void start(pending<T>&& started, Frame* probe);

  template <class Token>
  static auto start(pending<T>&& started, Token&& token) {
    return boost::asio::async_initiate<Token, void(result<T>)>(asio_operation(), token,
                                                               std::move(started));
  }
};
