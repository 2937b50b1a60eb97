#pragma once

// A store as a typed actor, for applications that use CAF 0.17 themselves. Link caf_core. The
// requests are in <tablecast/caf_messages.hpp>.
//
//     self->request(db, 1s, messages::get{"films", {"Drama", "Heat"}})
//         .then([](const messages::reply<messages::get>& film) { ... });

#include <tablecast/caf_messages.hpp>

#include <caf/actor.hpp>
#include <caf/error.hpp>
#include <caf/meta/type_name.hpp>
#include <caf/sec.hpp>
#include <caf/typed_actor.hpp>

#include <concepts>
#include <cstdint>
#include <string>

namespace tablecast {

namespace detail {

/// To CAF, the object is one string.
template <class Codec, class Inspector, class T>
typename Inspector::result_type inspect_encoded(Inspector& visit, const char* name, T& object) {
  std::string bytes;
  if constexpr (Inspector::reads_state) {
    bytes = Codec::encode(object);
    return visit(caf::meta::type_name(name), bytes);
  } else {
    if (caf::error lost = visit(caf::meta::type_name(name), bytes)) return lost;
    return Codec::decode(bytes, object) ? caf::error() : caf::error(caf::sec::invalid_argument);
  }
}

template <class T, class... Listed>
concept listed_in = (std::same_as<T, Listed> || ...);

}  // namespace detail

/// Lets these be members of your own messages, also across nodes. One that is malformed fails to
/// load, with `caf::sec::invalid_argument`. An entity arrives without its null properties.
template <
    class Inspector,
    detail::listed_in<entity, value, etag, entity_key, filter, change_group, change_page, error> T>
typename Inspector::result_type inspect(Inspector& visit, T& object) {
  return detail::inspect_encoded<messages::member_codec<T>>(visit, "tablecast", object);
}

namespace messages {

// NOLINTBEGIN(bugprone-suspicious-stringview-data-usage): each name is a literal.
template <class Inspector, class Request>
  requires requires { typename Request::result_type; }
typename Inspector::result_type inspect(Inspector& visit, Request& request) {
  return detail::inspect_encoded<codec<Request>>(visit, Request::name.data(), request);
}

template <class Inspector, class Request>
typename Inspector::result_type inspect(Inspector& visit, reply<Request>& answer) {
  return detail::inspect_encoded<codec<Request>>(visit, Request::name.data(), answer);
}
// NOLINTEND(bugprone-suspicious-stringview-data-usage)

template <class... Requests>
using actor_for =
    caf::typed_actor<typename caf::replies_to<Requests>::template with<reply<Requests>>...>;

/// To a subscription: it may send this many more pages.
struct credit {
  std::uint64_t pages = 1;
};

/// From a subscription. The page is never empty, and its token resumes after it.
struct changes {
  std::string table;
  change_page page;
};

/// A subscription's last message. It needs no credit.
struct subscription_ended {
  std::string table;
  error reason;

  /// Resumes after the last page that was sent. Empty if the query's start still does.
  std::string token;
};

template <class Inspector>
typename Inspector::result_type inspect(Inspector& visit, credit& granted) {
  return visit(caf::meta::type_name("credit"), granted.pages);
}

template <class Inspector>
typename Inspector::result_type inspect(Inspector& visit, changes& sent) {
  return visit(caf::meta::type_name("changes"), sent.table, sent.page);
}

template <class Inspector>
typename Inspector::result_type inspect(Inspector& visit, subscription_ended& last) {
  return visit(caf::meta::type_name("subscription_ended"), last.table, last.reason, last.token);
}

}  // namespace messages

/// `caf::io::remote_actor<store_actor>` reaches one at any `listener`.
using store_actor = messages::with_requests<messages::actor_for>;

using subscription_actor = caf::typed_actor<caf::reacts_to<messages::credit>>;
using subscriber_actor = caf::typed_actor<caf::reacts_to<messages::changes>,
                                          caf::reacts_to<messages::subscription_ended>>;

/// Call before the system is made, if any type of this header is to cross a network.
void add_message_types(caf::actor_system_config& config);

/// Hosts a store, embedded or connected, in your own system, and keeps it open until the actor
/// ends. The actor never blocks a scheduler thread on a call. With a thousand in progress, it
/// answers `errc::busy`.
result<store_actor> spawn_store_actor(caf::actor_system& system, const store& served,
                                      const access_rules& access = {});

/// Spawns an actor that follows a table's feed from `start`, and sends `messages::changes` to the
/// subscriber: in order, and one for each page of `messages::credit`. It begins with no credit, and
/// reads at most one page ahead. `start.wait` is the length of one poll; 0 means two seconds.
///
/// It tries again after `busy`, `timed_out` and `unavailable`. After any other error, or as
/// `errc::unavailable` once `source` has gone, it sends `messages::subscription_ended` and ends. It
/// ends silently when the subscriber does, or when it is told to exit. Throws if a handle is null.
subscription_actor subscribe(caf::actor_system& system, const store_actor& source,
                             std::string table, feed_query start, const caf::actor& subscriber);
subscription_actor subscribe(caf::actor_system& system, const store_actor& source,
                             std::string table, feed_query start,
                             const subscriber_actor& subscriber);

}  // namespace tablecast
