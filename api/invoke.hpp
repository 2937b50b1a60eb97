#pragma once

// How the public handles make their calls, wherever the store is.

#include "procedures.hpp"
#include "remote_store.hpp"
#include "wire_calls.hpp"

#include <coroutine>

namespace tablecast::detail {

template <class Procedure>
pending<typename Procedure::result_type> send_remotely(
    remote_store& store, const Procedure& procedure, call::time_point due,
    const typename Procedure::parameters& arguments) {
  using answer = typename Procedure::result_type;
  // The server gets less time, so that its clean refusal can arrive before the deadline.
  const auto timeout = floor<std::chrono::microseconds>(due - steady_now()) / 10 * 9;
  auto caller = store.start_call<answer>(due);
  store.send({std::string(procedure.traits.name), procedure.traits.kind,
              encode(request_envelope<typename Procedure::parameters>{timeout, arguments}), caller,
              [](call& ended, std::string_view reply) {
                static_cast<call_returning<answer>&>(ended).finish(decode_reply<answer>(reply));
              }},
             store.is_routed() ? destination_of(procedure.traits, arguments) : destination());
  return pending<answer>(std::move(caller));
}

/// The arguments have the types of the procedure's parameters.
template <template <class> class Reply, class Procedure>
Reply<typename Procedure::result_type> invoke(backend& store, const Procedure& procedure,
                                              deadline due, const auto&... arguments) {
  if (store.is_inherited()) [[unlikely]]
    return store.deliver<Reply>(result<typename Procedure::result_type>(inherited_error()));
  if (engine* embedded = store.embedded()) {
    const time_point now = steady_now();
    const call_context context{
        .due = store.resolve(due, now), .kind = procedure.traits.kind, .began = now};
    auto outcome = Procedure::run(*embedded, context, arguments...);
    if constexpr (std::same_as<decltype(outcome), future<typename Procedure::result_type>>) {
      return store.deliver<Reply>(outcome, context.due);
    } else {
      return store.deliver<Reply>(std::move(outcome));
    }
  }
  return store.deliver<Reply>(send_remotely(static_cast<remote_store&>(store), procedure,
                                            store.resolve(due), std::tie(arguments...)));
}

/// A blocking call has ended by the time it returns, so one coroutine can serve both forms.
template <class T>
struct already_ended : std::suspend_never {
  result<T> outcome;
  result<T> await_resume() { return std::move(outcome); }
};

template <class T>
already_ended<T> awaitable(result<T> outcome) {
  return {{}, std::move(outcome)};
}

template <class T>
pending<T> awaitable(pending<T> started) {
  return started;
}

}  // namespace tablecast::detail
