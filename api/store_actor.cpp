#include <tablecast/caf.hpp>

#include "basp.hpp"
#include "session.hpp"
#include "system/caf.hpp"
#include "wire_calls.hpp"

#include <caf/actor_system_config.hpp>

#include <map>

namespace tablecast {
namespace messages {
namespace {

template <class Message>
constexpr bool is_reply = requires { typename Message::outcome; };

/// A request's members, which are its procedure's arguments.
template <class Request>
auto fields_of(Request& request) {
  if constexpr (std::same_as<const Request, const query> ||
                std::same_as<const Request, const view>) {
    auto& [table, first, second] = request;
    return std::tie(table, first, second);
  } else {
    auto& [table, only] = request;
    return std::tie(table, only);
  }
}

}  // namespace

template <class Message>
std::string codec<Message>::encode(const Message& sent) {
  if constexpr (is_reply<Message>) {
    return encode_reply<typename Message::request::result_type>(sent);
  } else {
    return tablecast::encode(request_envelope<decltype(fields_of(sent))>{{}, fields_of(sent)});
  }
}

template <class Message>
result<Message> codec<Message>::decode(std::string_view bytes) {
  return detail::capture<Message>([&]() -> Message {
    if constexpr (is_reply<Message>) {
      return decode_reply<typename Message::request::result_type>(bytes);
    } else {
      Message received;
      request_envelope<decltype(fields_of(received))> envelope{{}, fields_of(received)};
      decode_into(bytes, envelope, request_items_max);
      return received;
    }
  });
}

}  // namespace messages

namespace {

using answer_atom = caf::atom_constant<caf::atom("answer")>;
using hosting_actor = store_actor::extend<caf::reacts_to<answer_atom, std::uint64_t, std::string>>;

/// The way back to the actor. It holds no reference, or a thread of the store could be the one to
/// end the actor, and would then wait for itself. Each open promise keeps the actor alive.
struct return_address {
  std::mutex mutex;
  caf::actor_control_block* actor = nullptr;

  void send(std::uint64_t id, std::string_view reply) {
    const std::lock_guard lock(mutex);
    if (actor == nullptr) return;
    actor->enqueue(nullptr, caf::make_message_id(),
                   caf::make_message(answer_atom::value, id, std::string(reply)), nullptr);
  }
};

struct open_promise {
  bool changes_the_store;
  std::function<void(std::string_view reply)> deliver;
};

struct host_state {
  ~host_state() {
    if (calls) calls->abandon();
    // CAF drops a promise silently, and its caller would wait for ever.
    for (const auto& [id, each] : promises) {
      const errc code = each.changes_the_store ? errc::outcome_unknown : errc::unavailable;
      each.deliver(encode_reply<void>(error(code, "the store's actor has ended")));
    }
    const std::lock_guard lock(back->mutex);
    back->actor = nullptr;
  }

  std::shared_ptr<detail::service> service;
  std::unique_ptr<detail::session> calls;
  std::shared_ptr<return_address> back = std::make_shared<return_address>();
  std::map<std::uint64_t, open_promise> promises;
  std::uint64_t last_id = 0;
};

using host_pointer = hosting_actor::stateful_pointer<host_state>;

std::string name_of_sender(const caf::strong_actor_ptr& sender) {
  return sender ? "actor " + to_string(sender) : "an anonymous actor";
}

template <class Request>
auto handler_for(host_pointer self) {
  using reply = messages::reply<Request>;
  return [self](const Request& request) -> caf::result<reply> {
    host_state& state = self->state;
    if (!state.calls->has_room())
      return reply(error(errc::busy, "the store's actor has too many calls"));
    // Only changes are logged. Making the promise takes the sender out of the message.
    std::string sender =
        std::same_as<Request, messages::create_table> ? name_of_sender(self->current_sender()) : "";
    auto promise = self->make_response_promise<reply>();
    const std::uint64_t id = ++state.last_id;
    const auto deliver = [promise](std::string_view bytes) mutable {
      promise.deliver(messages::codec<reply>::decode(bytes).value());
    };
    state.promises[id] = {
        std::same_as<Request, messages::commit> || std::same_as<Request, messages::create_table>,
        deliver};
    state.calls->accept(
        Request::name, messages::codec<Request>::encode(request),
        [back = state.back, id](std::string_view bytes) { back->send(id, bytes); },
        std::move(sender));
    return promise;
  };
}

template <class... Requests>
struct interface {
  static void add_types(caf::actor_system_config& config) {
    const auto name_of = [](std::string_view call) {
      return std::string(basp::type_prefix).append(call);
    };
    (config.add_message_type<Requests>(name_of(Requests::name)), ...);
    (config.add_message_type<messages::reply<Requests>>(
         name_of(Requests::name).append(basp::reply_suffix)),
     ...);
  }

  static hosting_actor::behavior_type behave(host_pointer self,
                                             std::shared_ptr<detail::service> service) {
    keep_quiet(*self);
    self->state.service = std::move(service);
    self->state.calls = std::make_unique<detail::session>(*self->state.service);
    self->state.back->actor = self->ctrl();
    return {handler_for<Requests>(self)...,
            [self](answer_atom, std::uint64_t id, const std::string& reply) {
              // Erased last, so that it is still answered if an exception ends the actor here.
              auto& promises = self->state.promises;
              if (promises.contains(id)) promises[id].deliver(reply);
              promises.erase(id);
            }};
  }
};

using store_interface = messages::with_requests<interface>;

}  // namespace

void add_message_types(caf::actor_system_config& config) { store_interface::add_types(config); }

result<store_actor> spawn_store_actor(caf::actor_system& system, const store& served,
                                      const access_rules& access) {
  return detail::capture<store_actor>([&]() -> store_actor {
    auto service = std::make_shared<detail::service>(detail::store_internals::backend_of(served),
                                                     detail::listener_rules{access});
    // Given a function with no arguments, CAF dereferences a null pointer, which a hardened
    // standard library aborts on.
    return system.spawn(store_interface::behave, std::move(service));
  });
}

namespace messages {

template struct codec<create_table>;
template struct codec<commit>;
template struct codec<get>;
template struct codec<get_many>;
template struct codec<query>;
template struct codec<count>;
template struct codec<view>;
template struct codec<read_changes>;
template struct codec<reply<create_table>>;
template struct codec<reply<commit>>;
template struct codec<reply<get>>;
template struct codec<reply<get_many>>;
template struct codec<reply<query>>;
template struct codec<reply<count>>;
template struct codec<reply<view>>;
template struct codec<reply<read_changes>>;

}  // namespace messages
}  // namespace tablecast
