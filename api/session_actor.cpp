#include "session_actor.hpp"

#include "remote_store.hpp"
#include "semaphore.hpp"
#include "validation.hpp"
#include "wire_calls.hpp"
#include "write_queues.hpp"

#include <algorithm>

namespace tablecast::detail {
namespace {

constexpr std::size_t long_reads_max = 32;

/// These tell an operator why a node serves nothing, or mend that, so it answers them even then.
bool is_about_health(std::string_view call) {
  return call == "status" || call == "metrics" || call == "events" || call == "refound";
}

class session_actor final : public actor, public session_messages {
 public:
  session_actor(backend& store, const node& open, listener_rules rules, session_peer peer,
                std::stop_source abandoned)
      : store_(store),
        engine_(*store.hosted()),
        cluster_(dynamic_cast<remote_store*>(&store)),
        node_(open),
        rules_(std::move(rules)),
        peer_(std::move(peer)),
        abandoned_(std::move(abandoned)) {}

  void on_stop() override { abandoned_.request_stop(); }

  future<std::string> handle(serve_call asked) override {
    if (stop_.stop_requested()) throw exception(closed_error());
    if (peer_.connection < peer_.fence->latest)
      throw exception(errc::unavailable, "the client has connected again");

    const routing sent = rules_.is_for_peers ? take_routing(asked.name) : routing::plain;
    const auto id =
        sent == routing::plain ? std::nullopt : take_write_id(asked.name, asked.request);
    if (asked.name == layout_call)
      return future<std::string>(encode_reply<cluster_layout>(layout()));

    const call_entry* called = find_call(asked.name);
    if (called != nullptr && called->decode != nullptr)
      return is_read(called->traits.kind) ? serve_read(*called, asked, sent)
                                          : serve(*called, asked, sent, id);
    if (called == nullptr || !rules_.is_for_peers) {
      throw exception(errc::incompatible_format,
                      "the server does not know the call " + excerpt(asked.name) + "; upgrade it");
    }
    access_.check_is_node(asked.name, peer_.identity);
    return (nodes_.*called->receive)(std::move(asked.request));
  }

  future<void> handle(queue_write asked) override {
    writes_.enqueue({std::move(asked.table), std::move(asked.request), routing::plain,
                     std::move(asked.origin), std::move(asked.place)});
    return ready_future();
  }

 private:
  // Any other listener tells of no nodes, and so keeps its clients to itself and its rules. The map
  // names every table, so a peer that is limited to some has its calls passed on too.
  cluster_layout layout() const {
    if (!rules_.is_for_peers || !peer_.rights.access.tables.empty()) return {};
    node_.context().describe_node();
    cluster_layout all = nodes_.cluster().layout();
    all.teller = nodes_.name();
    return all;
  }

  future<std::string> serve(const call_entry& called, const serve_call& asked, routing sent,
                            const std::optional<write_id>& id = std::nullopt) {
    const procedure_traits& traits = called.traits;
    std::unique_ptr<decoded_call> call = called.decode(asked.request);
    const std::optional<audited_call> audited = authorize(traits, *call, asked.sender);
    const time_point due = engine_.resolve(call->timeout()) - (steady_now() - asked.arrived);

    // The list is filtered by this peer's rules, which another node would not know.
    const bool lists_tables = traits.name == "list_tables";
    if (cluster_ != nullptr && sent == routing::plain && !lists_tables) {
      audit(audited);
      return audit_outcome(audited, forward(traits, asked, call->route(), due));
    }
    if (traits.kind == call_kind::write) {
      result<write_request> request = call->request_to_write();
      if (request) request->id = id;
      return writes_.send(std::string(call->table()), std::move(request), sent, due,
                          called.encode_written);
    }
    if (const error refusal = refusal_of(traits))
      throw exception(sent == routing::plain ? retry_pace::final_form(refusal) : refusal);

    const call_context context{.due = due,
                               .kind = traits.kind,
                               .stop = &stop_,
                               .cancelled = asked.cancelled,
                               .store = &store_,
                               .fence = peer_.fence,
                               .connection = peer_.connection};
    if (traits.kind == call_kind::change) {
      audit(audited);
      return audit_outcome(audited, call->administer(engine_, context));
    }
    if (traits.is_point_read) {
      if (auto reply = read_from_memory(*call, context))
        return future<std::string>(std::move(*reply));
    }
    const future<std::string> reply = read(std::move(call), context);
    return lists_tables ? hide_tables(reply) : reply;
  }

  /// A read has changed nothing, so whatever it throws is a clean refusal.
  future<std::string> serve_read(const call_entry& called, const serve_call& asked, routing sent) {
    const auto started =
        capture_all<future<std::string>>([&] { return serve(called, asked, sent); });
    return (started ? *started : future<std::string>(started.error()))
        .transform<std::string>([](result<std::string> reply) {
          return reply.error() == errc::outcome_unknown
                     ? error(errc::unavailable, reply.error().message())
                     : std::move(reply);
        });
  }

  // Access.

  /// Throws unless the peer may make the call. Returns what to log, if it is a peer's change.
  std::optional<audited_call> authorize(const procedure_traits& traits, const decoded_call& call,
                                        const std::string& sender) const {
    const bool has_peer = !peer_.identity.address.empty() || !sender.empty();
    std::optional<audited_call> audited = has_peer ? call.describe_change() : std::nullopt;
    if (audited) audited->peer = sender.empty() ? peer_.identity : peer_identity{sender};
    try {
      for (const std::string_view table : call.tables()) access_.check(traits, table);
      const auto followed = node_.context().map.find_table(call.followed_table());
      if (followed) access_.check(traits, followed->name);
      if (!rules_.is_for_peers) call.check_directories(rules_.directories, node_);
      return audited;
    } catch (const exception& refusal) {
      if (audited) log_.audit_failure(*audited, to_string(refusal.error().code()));
      throw;
    }
  }

  void audit(const std::optional<audited_call>& audited) const {
    if (audited) log_.audit(*audited);
  }

  /// The reply can come after the session has ended, but not after the store has.
  future<std::string> audit_outcome(const std::optional<audited_call>& audited,
                                    const future<std::string>& reply) const {
    if (!audited) return reply;
    return reply.transform<std::string>([log = log_, asked = *audited](result<std::string> bytes) {
      const error failure = bytes ? decode_reply<void>(*bytes).error() : bytes.error();
      if (failure) log.audit_failure(asked, to_string(failure.code()));
      return bytes;
    });
  }

  future<std::string> hide_tables(future<std::string> reply) const {
    const std::string listed = co_await reply;
    auto names = decode_reply<std::vector<std::string>>(listed);
    if (names) std::erase_if(*names, [&](const auto& name) { return !access_.may_see(name); });
    co_return encode_reply(names);
  }

  // In a cluster.

  future<std::string> forward(const procedure_traits& traits, const serve_call& asked,
                              destination to, time_point due) const {
    const promise<std::string> reply;
    cluster_->pass_on(outgoing_call::for_bytes(asked.name, traits.kind, asked.request, due, reply),
                      std::move(to));
    return reply.get_future();
  }

  error refusal_of(const procedure_traits& traits) const {
    if (cluster_ == nullptr || is_about_health(traits.name)) return {};
    if (traits.runs_on == call_target::supervisor && !nodes_.is_supervisor())
      return {errc::moved, "this node is not the supervisor"};
    return refusal_of_direct_call(node_);
  }

  // Reads.

  /// Saves the trip to a worker. Empty if the read needs the disk, or has to wait.
  std::optional<std::string> read_from_memory(decoded_call& call, call_context context) const try {
    if (!peer_.wait_for_room().is_ready()) return std::nullopt;
    context.tier = read_tier::memory;
    return call.read(engine_, context);
  } catch (const would_block&) {
    return std::nullopt;
  }

  future<std::string> read(std::unique_ptr<decoded_call> call, call_context context) {
    const bool is_long = context.kind == call_kind::long_read;
    const std::uint64_t term = nodes_.cluster().supervisor().term;
    const linked_stop stop(stop_, context.cancelled);
    context.stop = &stop.token();
    std::optional<std::string> reply;
    while (!reply) {
      co_await call->wait_until_readable(node_, context);
      const semaphore::permit turn = co_await (is_long ? long_reads_ : short_reads_).acquire();
      const future<void> room = peer_.wait_for_room().cancelled_by(stop_);
      co_await room;
      executor& workers = is_long ? engine_.long_reads() : engine_.short_reads();
      const auto reading = workers.run([&] {
        context.began = steady_now();
        return call->read(engine_, context);
      });
      reply = co_await reading;
    }
    // A new supervisor takes its indexes back to their stored positions.
    if (is_long && nodes_.cluster().supervisor().term != term)
      throw exception(errc::moved, "the supervisor has changed");
    co_return std::move(*reply);
  }

  backend& store_;
  engine& engine_;
  remote_store* const cluster_;  // Null for an embedded store.
  const node& node_;
  messenger& nodes_ = node_.context().nodes;
  const server_log log_{&engine_};

  const listener_rules rules_;
  const session_peer peer_;
  const peer_access access_{rules_.access, peer_.rights};
  std::stop_source abandoned_;
  const std::stop_token stop_ = abandoned_.get_token();
  const std::stop_callback<std::function<void()>> on_closing_{
      node_.closing(), [this] { abandoned_.request_stop(); }};

  write_queues writes_{engine_, node_, {nullptr, {}, &stop_, peer_.fence.get(), peer_.connection}};
  semaphore short_reads_{peer_.short_reads_max};
  semaphore long_reads_{long_reads_max};
};

}  // namespace

address<session_messages> spawn_session(backend& store, const node& open, listener_rules rules,
                                        session_peer peer, std::stop_source abandoned) {
  auto state = std::make_unique<session_actor>(store, open, std::move(rules), std::move(peer),
                                               std::move(abandoned));
  session_messages& target = *state;
  return {store.hosted()->spawn_session(std::move(state)), target};
}

}  // namespace tablecast::detail
