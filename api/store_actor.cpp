#include <tablecast/caf.hpp>

#include "call_table.hpp"
#include "forwarding_session.hpp"
#include "session.hpp"
#include "system/caf.hpp"
#include "wire_calls.hpp"

#include <map>
#include <typeindex>
#include <unordered_map>

namespace tablecast {
namespace {

using answer_atom = caf::atom_constant<caf::atom("answer")>;

constexpr std::size_t open_calls_max = 1024;

/// All that the actor knows of one type of request. A typed behaviour with a handler for each would
/// take several times as long to compile.
struct request_type {
  std::string_view name;
  std::string (*encode)(const void* request);

  /// Throws if the bytes are malformed.
  caf::message (*make_reply)(std::string_view bytes);

  const detail::procedure_traits& traits = detail::find_call(name)->traits;
};

template <class Request>
std::string encode_request(const void* request) {
  return messages::codec<Request>::encode(*static_cast<const Request*>(request));
}

template <class Request>
caf::message make_reply(std::string_view bytes) {
  messages::reply<Request> answer;
  messages::codec<Request>::decode(bytes, answer).value();
  return caf::make_message(std::move(answer));
}

template <class... Requests>
struct interface {
  /// Null unless the message is one request.
  static const request_type* type_of(const caf::type_erased_tuple& content) {
    static const std::unordered_map<std::type_index, request_type> types{
        {typeid(Requests), {Requests::name, encode_request<Requests>, make_reply<Requests>}}...};
    if (content.size() != 1 || content.type(0).second == nullptr) return nullptr;
    const auto found = types.find(*content.type(0).second);
    return found == types.end() ? nullptr : &found->second;
  }
};

using store_interface = messages::with_requests<interface>;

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

struct open_call {
  const request_type* type = nullptr;
  caf::response_promise promise;

  void answer(std::string_view reply) { promise.deliver(type->make_reply(reply)); }
  void fail(const error& failure) { answer(encode_reply<void>(failure)); }
};

/// Exactly one of `service` and `forwarder` is set.
struct served_store {
  std::shared_ptr<detail::backend> store;
  std::shared_ptr<detail::service> service{};
  std::shared_ptr<detail::forwarding_session> forwarder{};
};

struct host_state {
  ~host_state() {
    if (session) session->abandon();
    // CAF drops a promise silently, and its caller would wait for ever.
    for (auto& [id, each] : calls) {
      const errc code = is_read(each.type->traits.kind) ? errc::unavailable : errc::outcome_unknown;
      each.fail({code, "the store's actor has ended"});
    }
    const std::lock_guard lock(back->mutex);
    back->actor = nullptr;
  }

  error refusal() const {
    // A session would say `unavailable`, as if the store might come back.
    if (served.store->closing().stop_requested()) return closed_error();
    if (calls.size() >= open_calls_max || (session && !session->has_room()))
      return {errc::busy, "the store's actor has too many calls"};
    return {};
  }

  void start(open_call call, const void* request, std::string sender) {
    if (const error refused = refusal()) return call.fail(refused);
    const request_type& type = *call.type;
    const std::uint64_t id = ++last_id;
    calls.emplace(id, std::move(call));
    detail::session::responder respond = [back = back, id](std::string_view reply) {
      back->send(id, reply);
    };
    if (session) {
      session->accept(type.name, type.encode(request), std::move(respond), std::move(sender));
    } else {
      served.forwarder->accept(type.name, type.encode(request), respond);
    }
  }

  void finish(std::uint64_t id, std::string_view reply) {
    const auto found = calls.find(id);
    if (found == calls.end()) return;
    found->second.answer(reply);
    // Erased last, so that it is still answered if an exception ends the actor.
    calls.erase(found);
  }

  served_store served;
  std::unique_ptr<detail::session> session;
  std::shared_ptr<return_address> back = std::make_shared<return_address>();
  std::map<std::uint64_t, open_call> calls;
  std::uint64_t last_id = 0;
};

using host_actor = caf::stateful_actor<host_state>;

std::string name_of_sender(const caf::strong_actor_ptr& sender) {
  return sender ? "actor " + to_string(sender) : "an anonymous actor";
}

void take_request(host_actor& self, const caf::type_erased_tuple& content) {
  const request_type* type = store_interface::type_of(content);
  if (type == nullptr) return;
  // Only changes are logged. Making the promise takes the sender out of the message.
  std::string sender =
      type->traits.kind == detail::call_kind::change ? name_of_sender(self.current_sender()) : "";
  self.state.start({type, self.make_response_promise()}, content.get(0), std::move(sender));
}

/// Takes over `given`, so that what CAF keeps of the arguments does not hold the store open.
caf::behavior host(host_actor* self, const std::shared_ptr<served_store>& given) {
  keep_quiet(*self);
  host_state& state = self->state;
  state.served = std::move(*given);
  if (state.served.service)
    state.session = std::make_unique<detail::session>(*state.served.service);
  state.back->actor = self->ctrl();
  self->set_default_handler([self](caf::scheduled_actor* /*same*/, caf::message_view& unmatched) {
    take_request(*self, unmatched.content());
    return caf::drop(self, unmatched);
  });
  return {[self](answer_atom, std::uint64_t id, const std::string& reply) {
    self->state.finish(id, reply);
  }};
}

}  // namespace

result<store_actor> spawn_store_actor(caf::actor_system& system, const store& served,
                                      const access_rules& access) {
  return detail::capture<store_actor>([&] {
    const auto& backend = detail::store_internals::backend_of(served);
    auto given = std::make_shared<served_store>(served_store{backend});
    if (backend->hosted() != nullptr) {
      given->service = std::make_shared<detail::service>(backend, detail::listener_rules{access});
    } else {
      given->forwarder = std::make_shared<detail::forwarding_session>(backend, access);
    }
    return caf::actor_cast<store_actor>(system.spawn(host, std::move(given)));
  });
}

}  // namespace tablecast
