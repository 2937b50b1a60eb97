#pragma once

#include "protocol/host_messages.hpp"
#include "protocol/membership_messages.hpp"
#include "protocol/node_links.hpp"
#include "protocol/read_messages.hpp"
#include "protocol/replica_messages.hpp"
#include "protocol/supervisor_messages.hpp"
#include "protocol/transaction_messages.hpp"

#include <boost/mp11/algorithm.hpp>

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <stop_token>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>

namespace tablecast {

using read_interfaces = boost::mp11::mp_list<snapshot_messages, multi_get_messages, log_messages,
                                             report_messages, replica_read_messages>;
using host_interfaces =
    boost::mp11::mp_list<catalog_messages, pool_messages, partition_messages, range_messages,
                         placement_messages, move_messages, upkeep_messages, backup_messages,
                         replica_file_messages, leadership_messages, replica_messages>;
using supervisor_interfaces =
    boost::mp11::mp_list<supervisor_messages, table_messages, index_messages, feed_messages,
                         expiry_messages, layout_messages, node_messages>;
using node_interfaces =
    boost::mp11::mp_append<read_interfaces, host_interfaces, supervisor_interfaces,
                           boost::mp11::mp_list<membership_messages, transaction_messages>>;

/// What goes with every message between nodes. The term goes both ways, so that news of an election
/// spreads without the coordinator.
struct node_envelope {
  std::uint64_t cluster = 0;
  std::string receiver;
  std::string sender;
  election supervisor;
  catalog_version catalog;
  std::string_view message;

  void serialize(auto& archive) {
    archive(cluster, receiver, sender, supervisor, catalog, message);
  }
};

/// Takes a message to whatever handles it, on this node or on another. A node that is out of reach
/// gives `errc::unavailable`. Thread-safe.
class messenger {
 public:
  /// `cluster` is the cluster's identity. Outside one, the name is empty, and there is no other
  /// node.
  messenger(std::string name, std::uint64_t cluster, const range_map& own, cluster_map& all,
            node_links::link_factory make_link, std::stop_token closing);

  /// Has the interface's messages go there.
  template <class Interface>
  void attach(address<Interface> recipient) {
    const std::lock_guard lock(mutex_);
    std::get<address<Interface>>(recipients_) = std::move(recipient);
  }

  /// Fails the messages to other nodes, now and to come.
  void close() { links_.close(); }

  // Sending. Each takes the message's members, in order.

  /// To this node.
  template <class Message>
  future<typename Message::reply> ask_here(auto&&... members) {
    return deliver(Message{std::forward<decltype(members)>(members)...});
  }

  template <class Message, class Reply = typename Message::reply>
  future<Reply> ask(const std::string& node, auto&&... members) {
    Message message{std::forward<decltype(members)>(members)...};
    if (node == name_) return deliver(std::move(message));
    return transmit(node, Message::traits, encode(message))
        .template transform<Reply>(
            [](const result<std::string>& reply) { return decode_reply<Reply>(reply.value()); });
  }

  /// To every node, all at once.
  template <class Message>
  std::map<std::string, future<typename Message::reply>> ask_all(const auto&... members) {
    return ask_these_and_own<Message>(peers(), members...);
  }

  /// To this node, and to each that leads one of the pools.
  template <class Message>
  std::map<std::string, future<typename Message::reply>> ask_leaders(
      const std::map<pool_id, std::string>& leaders, const auto&... members) {
    std::set<std::string> others;
    for (const auto& [pool, node] : leaders) others.insert(node);
    others.erase(name_);
    return ask_these_and_own<Message>(others, members...);
  }

  /// Waits for an election if need be.
  template <class Message, class Reply = typename Message::reply>
  future<Reply> ask_supervisor(auto... members) {
    return with_retries<Reply>(
        [=, this] { return ask<Message>(all_.supervisor().node, members...); },
        retry_pace(/*awaits_supervisor=*/true));
  }

  /// Repeats the attempt for a while if the map turns out to be stale.
  template <class T>
  future<T> with_retries(std::function<future<T>()> attempt,
                         retry_pace pace = retry_pace(/*awaits_supervisor=*/false)) {
    while (true) {
      const result<future<T>> started = detail::capture<future<T>>(attempt);
      const future<T> attempted = started ? *started : future<T>(started.error());
      result<T> outcome = co_await attempted.outcome();
      if (outcome) {
        if constexpr (std::is_void_v<T>) {
          co_return;
        } else {
          co_return std::move(outcome);
        }
      }
      co_await pause_before_retry(&pace, outcome.error());
    }
  }

  /// Fails with the refusal unless it may pass, and there is patience left.
  future<void> pause_before_retry(retry_pace* pace, error refusal);

  // Receiving.

  /// Handles an encoded message from another node, and yields the encoded reply.
  template <class Message>
  future<std::string> receive(std::string request) {
    const auto envelope = decode<node_envelope>(request);
    auto message = decode<Message>(envelope.message);
    table_id subject = no_table;
    if constexpr (requires { message.subject(); }) subject = message.subject();

    // The host stops only after the sessions have, and its work may be long.
    const auto admitted = admit(envelope, Message::traits.needs, subject).cancelled_by(closing_);
    co_await admitted;
    const auto handled = deliver(std::move(message)).cancelled_by(closing_);
    const auto outcome = co_await handled.outcome();
    co_return seal(encode_reply(outcome));
  }

  // The cluster, as this node sees it.

  const std::string& name() const { return name_; }
  bool is_in_cluster() const { return !name_.empty(); }
  cluster_map& cluster() const { return all_; }

  std::shared_ptr<const membership_status> membership() const { return membership_.get(); }
  void publish(membership_status status) { membership_.set(std::move(status)); }

  /// Why the node cannot show that what it would answer is current, if it cannot.
  error refusal_to_serve() const;

  /// Hearing of a later term ends this at once.
  bool is_supervisor() const;

  /// The other nodes that have a pool or are up.
  std::set<std::string> peers() const;
  bool is_up(const std::string& node) const;

  /// Which node leads the pool: none, between two leaders. Throws `errc::not_found`.
  std::string node_of(pool_id pool) const;

  /// Where a range that is not on this node was last heard to be. Throws `errc::moved` if it is
  /// between two nodes.
  cluster_map::entry owner_of(const range_place& place) const;

  /// Has every node that answers say which ranges it has.
  future<void> refresh_map() { return links_.refresh_map(); }

 private:
  template <class Message>
  std::map<std::string, future<typename Message::reply>> ask_these_and_own(
      const std::set<std::string>& others, const auto&... members) {
    std::map<std::string, future<typename Message::reply>> replies;
    for (const std::string& each : others) replies.emplace(each, ask<Message>(each, members...));
    // This one comes last, since it may be handled on this thread.
    replies.emplace(name_, ask<Message>(name_, members...));
    return replies;
  }

  template <class Message>
  struct takes {
    template <class Interface>
    using fn = std::is_base_of<handler<Message>, Interface>;
  };

  template <class Message>
  future<typename Message::reply> deliver(Message message) {
    using interface =
        boost::mp11::mp_front<boost::mp11::mp_filter_q<takes<Message>, node_interfaces>>;
    std::unique_lock lock(mutex_);
    const address<interface> recipient = std::get<address<interface>>(recipients_);
    lock.unlock();
    if (recipient) return recipient.ask(std::move(message));
    return future<typename Message::reply>(error(errc::moved, "this node is not the supervisor"));
  }

  future<std::string> transmit(const std::string& node, const message_traits& traits,
                               const std::string& message);
  future<void> admit(const node_envelope& envelope, need needs, table_id subject);
  std::string seal(const std::string& outcome) const;

  const std::string name_;
  const std::uint64_t cluster_;
  const range_map& own_;
  cluster_map& all_;
  const std::stop_token closing_;
  published<membership_status> membership_{membership_status()};
  node_links links_;

  std::mutex mutex_;
  boost::mp11::mp_rename<boost::mp11::mp_transform<address, node_interfaces>, std::tuple>
      recipients_;
};

}  // namespace tablecast
