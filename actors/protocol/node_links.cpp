#include "protocol/node_links.hpp"

#include "gate.hpp"
#include "wire_calls.hpp"

#include <algorithm>

namespace tablecast {

using namespace std::chrono_literals;

std::shared_ptr<detail::link> node_links::link_to(const std::string& node) {
  const auto descriptor = map_.descriptor_of(node);
  if (!descriptor) throw exception(errc::moved, "no node is known to have it");
  const std::lock_guard lock(mutex_);
  if (is_closed_) throw exception(closed_error());
  std::pair key(node, descriptor->address);
  const auto known = links_.find(key);
  if (known != links_.end()) return known->second;
  return links_.emplace(std::move(key), make_link_(*descriptor)).first->second;
}

void node_links::send(const std::string& node, detail::outgoing_call next) {
  const auto way = detail::capture<std::shared_ptr<detail::link>>([&] { return link_to(node); });
  way ? (*way)->send(std::move(next)) : next.caller->fail(way.error());
}

void node_links::ask_around(const std::string& node, errc refusal, bool asks_everybody) {
  if (refusal == errc::moved && !node.empty() && !asks_everybody) return ask(node);
  for (const std::string& each : map_.nodes()) ask(each);
}

future<void> node_links::refresh_map_from(const std::string& node) {
  std::unique_lock lock(mutex_);
  const auto [waiting, is_first] = asked_.try_emplace(node);
  future<void> told = waiting->second.next_change();
  lock.unlock();
  if (!is_first) return told;

  fetch_map(node).then([this, node](const result<void>& /*never_a_failure*/) {
    std::unique_lock relock(mutex_);
    const auto ended = asked_.extract(node);
    relock.unlock();
    ended.mapped().notify_all();
  });
  return told;
}

future<void> node_links::refresh_map() {
  std::vector<future<void>> replies;
  for (const std::string& each : map_.nodes()) replies.push_back(fetch_map(each));
  return when_all(replies);
}

// A node that does not answer leaves the map as it is, and the call that needs it reports that.
future<void> node_links::fetch_map(const std::string& node) {
  if (node == unasked_) return ready_future();
  const auto known = map_.descriptor_of(node);
  const promise<std::string> reply;
  send(node,
       detail::outgoing_call::for_bytes(std::string(layout_call), detail::call_kind::short_read, "",
                                        steady_now() + 10s, reply));
  return reply.get_future().transform<void>([this, known](const result<std::string>& bytes) {
    const auto told = detail::capture<cluster_layout>(
        [&] { return decode_reply<cluster_layout>(bytes.value()); });
    if (!told) return;
    map_.learn_reply(*told, known);
    told_at_ = steady_now();
  });
}

void node_links::close() {
  std::unique_lock lock(mutex_);
  is_closed_ = true;
  const auto closing = std::exchange(links_, {});
  lock.unlock();
  for (const auto& [key, each] : closing) each->close();
}

std::optional<std::chrono::milliseconds> retry_pace::after(node_links& links,
                                                           const std::string& node, errc refusal) {
  // An election takes 3 s, and a handover a few syncs. A node that is down is tried again only in
  // case the map was stale.
  std::chrono::milliseconds limit = 6s;
  if (!awaits_supervisor_ && refusal == errc::moved) limit = 2s;
  if (!awaits_supervisor_ && refusal != errc::moved) limit = links.map_age() < 100ms ? 1ms : 100ms;

  // This is enough for a failover that has to start again.
  if (waited_ == 0ms) began_ = steady_now();
  const bool awaits_failover =
      awaits_failover_ && links.map().has_replicas() && steady_now() < began_ + 12s;
  if (waited_ >= limit && !awaits_failover) return std::nullopt;
  links.ask_around(node, refusal, /*asks_everybody=*/waited_ > 0ms);
  const auto pause = std::clamp(waited_ / 4, 1ms, 50ms);
  waited_ += pause;
  return pause;
}

error retry_pace::final_form(const error& refusal) {
  if (refusal != errc::moved) return refusal;
  return {errc::unavailable, "no node would take the call: " + refusal.message()};
}

}  // namespace tablecast
