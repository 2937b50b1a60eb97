#include "session.hpp"

#include "destination.hpp"
#include "validation.hpp"
#include "wire_calls.hpp"

namespace tablecast::detail {
namespace {

constexpr std::size_t calls_max = 1024;
constexpr std::size_t bytes_max = 32 << 20;
constexpr std::size_t message_overhead_bytes = 256;

/// To the peer, a store that has closed is only out of reach. A router then tries another node.
std::string reply_for(result<std::string> outcome, bool is_routed) {
  const error failure = outcome ? decode_reply<void>(*outcome).error() : outcome.error();
  if (failure == errc::closed)
    return encode_reply<void>(
        error(is_routed ? errc::moved : errc::unavailable, "the server is closing"));
  return outcome ? std::move(*outcome) : encode_reply<void>(failure);
}

}  // namespace

service::service(std::shared_ptr<backend> served, listener_rules given)
    : store(std::move(served)), rules(std::move(given)) {
  if (store->is_inherited()) throw exception(inherited_error());
  if (store->hosted() == nullptr)
    throw exception(errc::invalid_argument, "only an embedded store can be served");
  for (const std::string& table : rules.access.tables)
    result<void>(check_table_name(table)).value();
}

session::session(const service& host, session_peer peer)
    : all_calls_(host.calls), is_from_node_(host.rules.is_for_peers && peer.rights.is_node) {
  const auto spawned =
      host.store->hosted()->inspect<address<session_messages>>([&](const node& open) {
        return spawn_session(*host.store, open, host.rules, std::move(peer), abandoned_);
      });
  if (spawned.error() != errc::closed) actor_ = spawned.value();
}

bool session::has_room() const { return load_->calls < calls_max && load_->bytes < bytes_max; }

void session::accept(std::string_view name, std::string request, responder respond,
                     std::string sender) {
  // A node's calls that wait may be waiting for its later ones, so only their bytes count.
  const call_entry* called = find_call(name);
  const std::size_t calls =
      is_from_node_ && called != nullptr && called->receive != nullptr ? 0 : 1;
  const std::size_t bytes = name.size() + request.size() + message_overhead_bytes;
  load_->calls += calls;
  load_->bytes += bytes;
  all_calls_->open += calls;

  const bool is_routed = name.starts_with(direct_prefix) || name.starts_with(behind_prefix);
  auto finish = [own = load_, all = all_calls_, calls, bytes, is_routed,
                 respond = std::move(respond)](result<std::string> outcome) {
    own->calls -= calls;
    own->bytes -= bytes;
    respond(reply_for(std::move(outcome), is_routed));
    if ((all->open -= calls) == 0) all->reached_zero.notify_all();
  };
  if (!actor_) return finish(closed_error());

  // The caller may hold a lock that the responder takes, so that must not run on this thread.
  promise<std::string> reply;
  reply.get_future().then(std::move(finish));
  actor_.ask(serve_call{std::string(name), std::move(request), std::move(sender)},
             std::move(reply));
}

void session::abandon() {
  abandoned_.request_stop();
  // The actor ends by itself, and the store waits for that if it closes first.
  if (actor_) std::ignore = actor_.stop();
}

}  // namespace tablecast::detail
