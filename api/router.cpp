#include "router.hpp"

#include "rows/sharding.hpp"
#include "wire_calls.hpp"

#include <vector>

namespace tablecast::detail {
namespace {

error error_in(const result<std::string>& reply) {
  return reply ? capture<void>([&] { return decode_reply<void>(*reply); }).error() : reply.error();
}

}  // namespace

router::router(cluster_map& map, node_links::link_factory make_link, std::string home,
               std::unique_ptr<executor> workers)
    : links_(map, std::move(make_link)), home_(std::move(home)), workers_(std::move(workers)) {}

void router::close() {
  links_.close();
  workers_->stop();
}

void router::send(outgoing_call next, destination to) {
  if (!is_read(next.kind) && !next.caller->begin()) return;
  const bool is_write = next.kind == call_kind::write;
  const std::lock_guard lock(mutex_);
  stream_ptr own;
  stream_ptr& line = is_write ? write_streams_[to.stream_key()] : own;
  if (!line) line = std::make_shared<stream>(stream{std::move(to), is_write});
  line->calls.emplace_hint(line->calls.end(), ++last_number_, std::move(next));
  if (!line->refusal) transmit(line, last_number_);
}

void router::transmit(const stream_ptr& line, std::uint64_t number) {
  const outgoing_call& next = line->calls.at(number);
  const bool is_first = line->in_flight++ == 0;
  if (is_first) line->node = choose_node(*line);
  const auto take_reply = [this, line, number](result<std::string> reply) {
    // A call that was not carried out may end under a lock: ours, or its link's.
    if (reply && error_in(reply).code() < errc::busy) return on_reply(line, number, reply);
    later_.post([=, this] { on_reply(line, number, reply); });
  };
  links_.send(line->node, outgoing_call::for_bytes(
                              std::string(is_first ? direct_prefix : behind_prefix) + next.name,
                              next.kind, next.request, next.caller->due(), take_reply));
}

std::optional<std::string> router::owner_for(const stream& line) const {
  const destination& to = line.to;
  if (!to.node.empty()) return to.node;
  const auto table = to.partition ? links_.map().table(to.table) : nullptr;
  if (!table || (table->is_reference && to.is_eventual && line.tried.empty())) return std::nullopt;
  const auto shard = shard_of(*table, *to.partition);
  if (!shard) return std::nullopt;
  const auto range = links_.map().find_range({{table->id, *shard}, *to.partition});
  return range ? range->node : "";
}

std::string router::choose_node(stream& line) {
  const call_target runs_on = line.to.runs_on;
  if (runs_on == call_target::supervisor ||
      (runs_on == call_target::supervisor_if_up && line.tried.empty()))
    return links_.map().supervisor().node;
  if (auto owner = owner_for(line)) return std::move(*owner);
  if (!line.tried.contains(home_)) return home_;
  for (std::string& each : links_.map().nodes()) {
    if (!line.tried.contains(each)) return std::move(each);
  }
  line.tried.clear();
  return home_;
}

void router::on_reply(const stream_ptr& line, std::uint64_t number,
                      const result<std::string>& reply) {
  const error failure = error_in(reply);
  std::unique_lock lock(mutex_);
  --line->in_flight;
  if (failure == errc::moved || reply.error() == errc::unavailable) {
    line->refusal = failure;
    if (reply && line->to.runs_on != call_target::supervisor && !owner_for(*line))
      line->reason = failure;
    return move_on(line);
  }
  auto ended = line->calls.extract(number);
  line->last_ended = std::max(line->last_ended, number);
  line->pace.reset();
  if (reply && line->tried.contains(home_) && line->to.runs_on == call_target::owner &&
      !line->to.partition)
    home_ = line->node;
  move_on(line);
  lock.unlock();
  reply ? ended.mapped().finish(*reply) : ended.mapped().caller->fail(failure);
}

void router::move_on(const stream_ptr& line) {
  if (line->in_flight > 0) return;
  if (line->calls.empty()) {
    if (line->is_write) write_streams_.erase(line->to.stream_key());
    return;
  }
  // The first try elsewhere costs no patience, so a search gets to every node.
  const bool is_new_refuser = line->tried.insert(line->node).second;
  const bool searches = line->to.runs_on != call_target::supervisor && !owner_for(*line);
  const bool has_others = line->tried.size() < links_.map().nodes().size();
  auto pause = line->pace.after(links_, line->node, line->refusal.code());
  if (!pause && searches && is_new_refuser && has_others) pause.emplace();
  later_.post_after(pause.value_or(std::chrono::milliseconds()),
                    [this, line, gives_up = !pause] { send_again(line, gives_up); });
}

void router::send_again(const stream_ptr& line, bool gives_up) {
  std::vector<outgoing_call> lost;
  std::unique_lock lock(mutex_);
  const error last = std::exchange(line->refusal, {});
  const error refusal =
      retry_pace::final_form(line->reason && !owner_for(*line) ? line->reason : last);
  for (auto next = line->calls.begin(); next != line->calls.end();) {
    // A write must not land on top of a later one that got through on a new connection.
    if (gives_up || next->first < line->last_ended || next->second.caller->due() <= steady_now()) {
      lost.push_back(std::move(next->second));
      next = line->calls.erase(next);
    } else {
      transmit(line, (next++)->first);
    }
  }
  move_on(line);
  lock.unlock();
  for (const outgoing_call& each : lost) each.caller->fail(refusal);
}

}  // namespace tablecast::detail
