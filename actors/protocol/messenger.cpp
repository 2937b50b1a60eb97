#include "protocol/messenger.hpp"

#include <fmt/format.h>

#include <optional>

namespace tablecast {
namespace {

struct reply_envelope {
  election supervisor;
  std::string outcome;

  void serialize(auto& archive) { archive(supervisor, outcome); }
};

}  // namespace

messenger::messenger(std::string name, std::uint64_t cluster, const range_map& own,
                     cluster_map& all, node_links::link_factory make_link, std::stop_token closing)
    : name_(std::move(name)),
      cluster_(cluster),
      own_(own),
      all_(all),
      closing_(std::move(closing)),
      links_(all, std::move(make_link), name_) {}

future<std::string> messenger::transmit(const std::string& node, const message_traits& traits,
                                        const std::string& message) {
  if (error refusal = membership()->refusal; refusal && traits.needs != need::nothing)
    return future<std::string>(error(errc::unavailable, refusal.message()));

  const node_envelope envelope{cluster_, node, name_, all_.supervisor(), own_.catalog()->version(),
                               message};
  const time_point due = steady_now() + traits.timeout;
  const promise<std::string> reply;
  links_.send(
      node, detail::outgoing_call::for_bytes(std::string(traits.name), detail::call_kind::long_read,
                                             encode(envelope), due, reply));

  const auto open = [this, node](const result<std::string>& bytes) -> result<std::string> {
    if (bytes.error() == errc::moved || bytes.error() == errc::closed) return bytes;
    if (!bytes) {
      return error(errc::unavailable,
                   fmt::format("node {} is out of reach: {}", node, bytes.error().message()));
    }
    result<reply_envelope> told = decode_reply<reply_envelope>(*bytes);
    if (told) all_.learn(told->supervisor);
    if (told.error() == errc::closed ||
        decode_reply<void>(told.value().outcome).error() == errc::closed)
      return error(errc::unavailable, fmt::format("node {} is closing", node));
    return std::move(told->outcome);
  };
  return reply.get_future().expiring_at(due).transform<std::string>(open);
}

future<void> messenger::admit(const node_envelope& envelope, need needs, table_id subject) {
  // An address can pass to another node, whose answers must not be taken for the first one's.
  if (envelope.cluster != cluster_ || envelope.receiver != name_) {
    throw exception(
        errc::unavailable,
        fmt::format("node {} is out of reach: another has its address", envelope.receiver));
  }
  all_.learn(envelope.supervisor);
  if (needs == need::nothing) return ready_future();
  if (const error refusal = membership()->refusal)
    throw exception(errc::unavailable, fmt::format("node {}: {}", name_, refusal.message()));
  if (needs == need::confirmation) return ready_future();

  const std::uint64_t sequence =
      needs == need::catalog ? envelope.catalog.sequence : envelope.catalog.definitions;
  const auto routes = own_.current();
  if (routes->catalog->version().sequence >= sequence && routes->is_reconciled)
    return ready_future();
  return ask_here<adopt_catalog>(envelope.sender, sequence, subject)
      .transform<void>([](const result<datetime>& adopted) { adopted.value(); });
}

std::string messenger::seal(const std::string& outcome) const {
  return encode_reply<reply_envelope>(reply_envelope{all_.supervisor(), outcome});
}

future<void> messenger::pause_before_retry(retry_pace* pace, error refusal) {
  const bool may_pass = refusal == errc::moved || refusal == errc::unavailable;
  const auto pause = may_pass ? pace->after(links_, "", refusal.code()) : std::nullopt;
  if (!pause) return future<void>(retry_pace::final_form(refusal));
  return pause_for(*pause, closing_);
}

error messenger::refusal_to_serve() const {
  return membership_.read([&](const membership_status& status) -> error {
    if (status.refusal || steady_now() < status.lease_end) return status.refusal;
    return {errc::unavailable,
            fmt::format("node {} reaches neither etcd nor all of the other nodes, and so may have "
                        "missed a change of definitions",
                        name_)};
  });
}

bool messenger::is_supervisor() const {
  const std::uint64_t term = membership()->supervisor_term;
  return term != 0 && term == all_.supervisor().term;
}

std::set<std::string> messenger::peers() const {
  if (!is_in_cluster()) return {};
  const auto status = membership();
  std::set<std::string> names = own_.catalog()->members();
  names.insert(status->live_nodes.begin(), status->live_nodes.end());
  for (const auto& [node, time] : status->heard_at) {
    if (is_up(node)) names.insert(node);
  }
  names.erase(name_);
  return names;
}

bool messenger::is_up(const std::string& node) const {
  const auto status = membership();
  if (node == name_ || status->live_nodes.contains(node)) return true;
  const auto heard = status->heard_at.find(node);
  return heard != status->heard_at.end() && steady_now() < heard->second + definitions_lease;
}

std::string messenger::node_of(pool_id pool) const {
  const catalog_ptr catalog = own_.catalog();
  return catalog->replicas(catalog->pool(pool)).leader();
}

cluster_map::entry messenger::owner_of(const range_place& place) const {
  if (auto found = all_.find_range(place); found && found->node != name_) return std::move(*found);
  own_.table(place.shard.table);  // Throws once it has been dropped.
  throw exception(errc::moved, "the range is between two nodes");
}

}  // namespace tablecast
