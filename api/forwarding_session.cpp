#include "forwarding_session.hpp"

#include "call_table.hpp"
#include "remote_store.hpp"
#include "validation.hpp"
#include "wire_calls.hpp"

namespace tablecast::detail {
namespace {

/// The server gets less time than the call has, so that its clean refusal, or the empty page that
/// ends a wait for the feed, can arrive before the deadline.
void set_timeout(std::string& request, time_point due) {
  using no_arguments = request_envelope<std::tuple<>>;
  static const std::string without_timeout = encode(no_arguments{});
  if (!request.starts_with(without_timeout)) return;
  const auto timeout = floor<std::chrono::microseconds>(due - steady_now()) / 10 * 9;
  request.replace(0, without_timeout.size(), encode(no_arguments{timeout, {}}));
}

std::string without_hidden_tables(std::string_view listed, const peer_access& access) {
  using names = std::vector<std::string>;
  auto found = capture<names>([&] { return decode_reply<names>(listed); });
  if (found) std::erase_if(*found, [&](const auto& name) { return !access.may_see(name); });
  return encode_reply(found);
}

}  // namespace

forwarding_session::forwarding_session(std::shared_ptr<backend> connected,
                                       const access_rules& access)
    : store_(std::move(connected)), access_{access, {}} {
  if (store_->is_inherited()) throw exception(inherited_error());
  for (const std::string& table : access.tables) result<void>(check_table_name(table)).value();
}

void forwarding_session::accept(std::string_view name, std::string request,
                                const session::responder& respond) {
  const result<void> sent = capture<void>([&] { forward(name, std::move(request), respond); });
  if (!sent) respond(encode_reply(sent));
}

void forwarding_session::forward(std::string_view name, std::string request,
                                 const session::responder& respond) {
  const call_entry& called = *find_call(name);
  const std::unique_ptr<decoded_call> asked = called.decode(request);
  for (const std::string_view table : asked->tables()) access_.check(called.traits, table);
  // A token names its table by an id, which only the server can resolve.
  if (!access_.listener.tables.empty() && asked->followed_table() != no_table) {
    throw exception(errc::forbidden,
                    "an actor that is limited to some tables of a connected store cannot advance "
                    "a consumer");
  }
  result<void>(store_->refusal_to_start({}, /*is_asynchronous=*/true)).value();

  auto& remote = static_cast<remote_store&>(*store_);
  destination to = remote.is_routed() ? asked->route() : destination();
  const time_point due = remote.resolve(asked->timeout());
  set_timeout(request, due);
  const auto caller = remote.start_call<std::string>(due, abandoned_.get_token());
  if (name == "list_tables") {
    pending<std::string>(caller).then([respond, access = access_](result<std::string> reply) {
      respond(reply ? without_hidden_tables(*reply, access) : encode_reply(reply));
    });
  } else {
    pending<std::string>(caller).then([respond](result<std::string> reply) {
      respond(reply ? std::move(*reply) : encode_reply(reply));
    });
  }
  remote.send({std::string(name), called.traits.kind, std::move(request), caller,
               [](call& ended, std::string_view reply) {
                 static_cast<call_returning<std::string>&>(ended).finish(std::string(reply));
               }},
              std::move(to), /*may_block=*/false);
}

}  // namespace tablecast::detail
