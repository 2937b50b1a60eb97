#pragma once

// How the public handles make their calls, wherever the store is.

#include "procedures.hpp"
#include "remote_store.hpp"
#include "wire_calls.hpp"

#include <coroutine>

namespace tablecast::detail {

/// Encodes the call, and has `send(outgoing_call)` start it.
template <class Procedure>
pending<typename Procedure::result_type> send_encoded(
    backend& store, const Procedure& procedure, const deadline& limit,
    const typename Procedure::parameters& arguments, auto send) {
  using answer = typename Procedure::result_type;
  const time_point due = store.resolve(limit);
  // The server gets less time, so that its clean refusal can arrive before the deadline.
  const auto timeout = floor<std::chrono::microseconds>(due - steady_now()) / 10 * 9;
  auto caller = store.start_call<answer>(due, limit.stop());
  send(outgoing_call{std::string(procedure.traits.name), procedure.traits.kind,
                     encode(request_envelope<typename Procedure::parameters>{timeout, arguments}),
                     caller, [](call& ended, std::string_view reply) {
                       static_cast<call_returning<answer>&>(ended).finish(
                           decode_reply<answer>(reply));
                     }});
  return pending<answer>(std::move(caller));
}

/// With `read_tier::memory`, it may throw `would_block`.
template <template <class> class Reply, class Procedure>
Reply<typename Procedure::result_type> run_embedded(engine& store, const Procedure& procedure,
                                                    const deadline& due, read_tier tier,
                                                    const auto&... arguments) {
  const time_point now = steady_now();
  const call_context context{.due = store.resolve(due, now),
                             .kind = procedure.traits.kind,
                             .tier = tier,
                             .began = now,
                             .cancelled = due.stop(),
                             .may_block = is_blocking<Reply> && !due.stop().stop_possible()};
  auto outcome = Procedure::run(store, context, arguments...);
  if constexpr (std::same_as<decltype(outcome), future<typename Procedure::result_type>>) {
    return store.deliver<Reply>(outcome, context.due, due.stop());
  } else {
    return store.deliver<Reply>(std::move(outcome));
  }
}

/// For a read that must not block its caller.
template <class Procedure>
pending<typename Procedure::result_type> start_read(engine& store, const Procedure& procedure,
                                                    const deadline& due, const auto&... arguments) {
  if (procedure.traits.is_point_read) {
    try {
      return run_embedded<pending>(store, procedure, due, read_tier::memory, arguments...);
    } catch (const would_block&) {  // NOLINT(bugprone-empty-catch): a worker reads it instead.
    }
  }
  return send_encoded(store, procedure, due, std::tie(arguments...),
                      [&](outgoing_call next) { store.read_later(std::move(next), due.stop()); });
}

/// The arguments have the types of the procedure's parameters.
template <template <class> class Reply, class Procedure>
Reply<typename Procedure::result_type> invoke(backend& store, const Procedure& procedure,
                                              const deadline& due, const auto&... arguments) {
  if (error refusal = store.refusal_to_start(due, !is_blocking<Reply>)) [[unlikely]]
    return store.deliver<Reply>(result<typename Procedure::result_type>(std::move(refusal)));
  if (engine* embedded = store.embedded()) {
    if constexpr (!is_blocking<Reply>) {
      if (procedure.may_wait()) return start_read(*embedded, procedure, due, arguments...);
    }
    return run_embedded<Reply>(*embedded, procedure, due, read_tier::any, arguments...);
  }
  auto& remote = static_cast<remote_store&>(store);
  const typename Procedure::parameters all = std::tie(arguments...);
  return store.deliver<Reply>(send_encoded(store, procedure, due, all, [&](outgoing_call next) {
    remote.send(std::move(next),
                remote.is_routed() ? destination_of(procedure.traits, all) : destination(),
                is_blocking<Reply> && !due.stop().stop_possible());
  }));
}

/// Lets `edit` change an entity that is then to replace the stored one, on condition of its ETag.
inline result<void> apply_edit(const std::function<result<void>(entity&)>& edit, entity& stored) {
  const entity_key key{stored.partition_key, stored.row_key};
  const etag read_version = stored.etag;
  if (result<void> edited = edit(stored); !edited) return edited;
  if (stored.partition_key != key.partition_key || stored.row_key != key.row_key)
    return error(errc::invalid_argument, "an update cannot change the entity's keys");
  stored.etag = read_version;
  std::erase_if(stored.properties, [](const auto& each) { return each.second.is_null(); });
  return {};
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
