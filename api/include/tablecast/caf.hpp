#pragma once

// A store as a typed actor, for applications that use CAF 0.17 themselves. Link caf_core.
//
//     self->request(db, 1s, messages::get{"films", {"Drama", "Heat"}})
//         .then([](const messages::reply<messages::get>& film) { ... });

#include <tablecast/store.hpp>

#include <caf/error.hpp>
#include <caf/meta/load_callback.hpp>
#include <caf/meta/type_name.hpp>
#include <caf/sec.hpp>
#include <caf/typed_actor.hpp>

#include <string>
#include <string_view>
#include <vector>

namespace tablecast {

/// Each means what the call of its name means on a `store` or a `table`, and has the store's
/// default deadline. One sender's commits take effect in order.
namespace messages {

struct create_table {
  static constexpr std::string_view name = "create_table";
  using result_type = std::string;  ///< The table's name.

  std::string table;
  table_options layout{};
};

/// Every kind of write, alone or with others.
struct commit {
  static constexpr std::string_view name = "commit";
  using result_type = etag;

  std::string table;
  transaction group;
};

struct get {
  static constexpr std::string_view name = "get";
  using result_type = entity;

  std::string table;
  entity_key key;
};

struct get_many {
  static constexpr std::string_view name = "get_many";
  using result_type = std::vector<std::optional<entity>>;

  std::string table;
  std::vector<entity_key> keys;
};

/// One page.
struct query {
  static constexpr std::string_view name = "query";
  using result_type = page<entity>;

  std::string table;
  filter where{};
  query_options options{};
};

struct count {
  static constexpr std::string_view name = "count";
  using result_type = std::uint64_t;

  std::string table;
  filter where{};
};

/// One page.
struct view {
  static constexpr std::string_view name = "view";
  using result_type = page<view_row>;

  std::string table;
  std::string view_name;
  view_query asked{};
};

struct read_changes {
  static constexpr std::string_view name = "read_changes";
  using result_type = change_page;

  std::string table;
  feed_query asked{};
};

/// The store's own failures arrive in this. A `caf::error` means that the request or its reply was
/// lost, so a commit may or may not have happened.
template <class Request>
struct reply : result<typename Request::result_type> {
  using request = Request;
  using outcome = result<typename Request::result_type>;
  static constexpr std::string_view name = Request::name;

  reply(outcome given = error(errc::unavailable, "no reply yet")) : outcome(std::move(given)) {}
};

/// What goes over the network. Not part of the API.
template <class Message>
struct codec {
  static std::string encode(const Message& sent);
  static result<Message> decode(std::string_view bytes);
};

template <class Inspector, class Message>
  requires requires { Message::name; }
typename Inspector::result_type inspect(Inspector& visit, Message& message) {
  // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): each name is a literal.
  const auto name = caf::meta::type_name(Message::name.data());
  std::string bytes;
  if constexpr (Inspector::reads_state) {
    bytes = codec<Message>::encode(message);
    return visit(name, bytes);
  } else {
    return visit(name, bytes, caf::meta::load_callback([&]() -> caf::error {
                   auto decoded = codec<Message>::decode(bytes);
                   if (!decoded) return caf::sec::invalid_argument;
                   message = std::move(*decoded);
                   return {};
                 }));
  }
}

template <class... Requests>
using actor_for =
    caf::typed_actor<typename caf::replies_to<Requests>::template with<reply<Requests>>...>;

template <template <class...> class List>
using with_requests = List<create_table, commit, get, get_many, query, count, view, read_changes>;

}  // namespace messages

/// `caf::io::remote_actor<store_actor>` reaches one at any `listener`.
using store_actor = messages::with_requests<messages::actor_for>;

/// Call before the system is made, if the messages are to cross a network.
void add_message_types(caf::actor_system_config& config);

/// Hosts an embedded store in your own system, and keeps it open until the actor ends. The actor
/// never blocks a scheduler thread on a call. With a thousand in progress, it answers `errc::busy`.
result<store_actor> spawn_store_actor(caf::actor_system& system, const store& served,
                                      const access_rules& access = {});

}  // namespace tablecast
