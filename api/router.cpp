#include "router.hpp"

#include "rows/sharding.hpp"
#include "wire_calls.hpp"

#include <vector>

namespace tablecast::detail {
namespace {

constexpr std::chrono::seconds map_age_max{5};

error error_in(const result<std::string>& reply) {
  return reply ? error_in_reply(*reply) : reply.error();
}

/// Whether a pool has judged the write by its rows, and so has found no earlier try of it.
bool is_verdict(const error& outcome) {
  const std::array verdicts = {errc::ok,
                               errc::not_found,
                               errc::already_exists,
                               errc::etag_mismatch,
                               errc::unique_violation,
                               errc::condition_failed,
                               errc::conflict,
                               errc::overflow,
                               errc::type_mismatch};
  return std::ranges::count(verdicts, outcome.code()) > 0;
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
  const bool is_new = !line;
  if (is_new) line = std::make_shared<stream>(stream{std::move(to), is_write});
  if (!line->to.node.empty()) line->pace.expect_no_failover();
  line->calls.emplace_hint(line->calls.end(), ++last_number_, open_call{std::move(next)});
  if (is_new && is_write && !links_.map().table(line->to.table)) return await_map(line);
  if (!line->refusal) transmit(line, last_number_);
}

// Without its pool, a write could have no `write_id`, and so would not outlast a failover.
void router::await_map(const stream_ptr& line) {
  line->refusal = {errc::moved, "the table is not on the map"};
  links_.refresh_map_from(home_).then([this, line](const result<void>& /*never_a_failure*/) {
    later_.post([this, line] { send_again(line, /*gives_up=*/false); });
  });
}

void router::transmit(const stream_ptr& line, std::uint64_t number) {
  open_call& next = line->calls.at(number);
  const bool is_first = line->in_flight++ == 0;
  if (is_first) line->node = choose_node(*line);
  if (line->to.is_repeatable && !next.doubt) next.identified_at = steady_now();
  if (line->is_write) identify(next, line->replicated_pool);
  // No refusal would tell a client that a pool has become replicated.
  if (line->is_write && !next.id && links_.map_age() > map_age_max) links_.ask(line->node);

  const auto take_reply = [this, line, number](result<std::string> reply) {
    // A call that was not carried out may end under a lock: ours, or its link's.
    if (reply && error_in(reply).code() < errc::busy) return on_reply(line, number, reply);
    later_.post([=, this] { on_reply(line, number, reply); });
  };
  std::string name(is_first ? direct_prefix : behind_prefix);
  name.append(next.id ? identified_prefix : "").append(next.name);
  links_.send(line->node, outgoing_call::for_bytes(
                              std::move(name), next.kind,
                              next.id ? put_write_id(*next.id, next.request) : next.request,
                              next.caller->due(), take_reply));
}

// Once a try may have been made, the write stays with that pool.
void router::identify(open_call& next, std::optional<pool_id> pool) {
  if (next.doubt) return void(next.id.value().is_repeat = true);
  if (!pool) {
    if (next.id) free_slots_.push_back(std::exchange(next.id, std::nullopt)->slot);
    return;
  }
  if (!next.id) {
    if (free_slots_.empty()) free_slots_.push_back(slots_++);
    next.id = {client_, free_slots_.back(), ++last_number_};
    free_slots_.pop_back();
  }
  next.id->pool = *pool;
  next.identified_at = steady_now();
}

router::open_call router::take_call(stream& line, std::uint64_t number) {
  open_call ended = std::move(line.calls.extract(number).mapped());
  if (ended.id) free_slots_.push_back(ended.id->slot);
  return ended;
}

std::optional<cluster_map::entry> router::range_for(const stream& line) const {
  const destination& to = line.to;
  const auto table = to.partition ? links_.map().table(to.table) : nullptr;
  if (!table || (table->is_reference && to.is_eventual && line.tried.empty())) return std::nullopt;
  const auto shard = shard_of(*table, *to.partition);
  if (!shard) return std::nullopt;
  // An entry with no node stands for a range that is between two.
  return links_.map()
      .find_range({{table->id, *shard}, *to.partition})
      .value_or(cluster_map::entry());
}

std::optional<std::string> router::owner_for(const stream& line) const {
  if (!line.to.node.empty()) return line.to.node;
  const auto range = range_for(line);
  return range ? std::optional(range->node) : std::nullopt;
}

std::string router::choose_node(stream& line) {
  const call_target runs_on = line.to.runs_on;
  if (runs_on == call_target::supervisor ||
      (runs_on == call_target::supervisor_if_up && line.tried.empty()))
    return links_.map().supervisor().node;
  if (!line.to.node.empty()) return line.to.node;
  const auto range = range_for(line);
  line.replicated_pool = range && range->is_replicated ? std::optional(range->pool) : std::nullopt;
  if (range) return range->node;
  if (!line.tried.contains(home_)) return home_;
  for (std::string& each : links_.map().nodes()) {
    if (!line.tried.contains(each)) return std::move(each);
  }
  line.tried.clear();
  return home_;
}

bool router::may_pass(stream& line, const open_call& tried, const error& failure,
                      bool is_reply) const {
  if (failure == errc::moved || (failure == errc::unavailable && !is_reply)) return true;
  if (failure == errc::outcome_unknown) return tried.id || line.to.is_repeatable;
  if (!is_reply || !links_.map().has_replicas()) return false;
  // The node may have lost another while it was reading from that.
  return failure == errc::unavailable && is_read(tried.kind) &&
         !std::exchange(line.has_been_read_again, true);
}

void router::on_reply(const stream_ptr& line, std::uint64_t number,
                      const result<std::string>& reply) {
  const error failure = error_in(reply);
  std::unique_lock lock(mutex_);
  --line->in_flight;
  if (open_call& tried = line->calls.at(number); may_pass(*line, tried, failure, bool(reply))) {
    if (failure == errc::outcome_unknown) tried.doubt = failure;
    line->refusal = failure == errc::moved ? failure : error(errc::unavailable, failure.message());
    if (reply && line->to.runs_on != call_target::supervisor && !owner_for(*line))
      line->reason = line->refusal;
    return move_on(line);
  }
  open_call ended = take_call(*line, number);
  line->last_ended = std::max(line->last_ended, number);
  line->pace.reset();
  if (reply && line->tried.contains(home_) && line->to.runs_on == call_target::owner &&
      !line->to.partition)
    home_ = line->node;
  move_on(line);
  lock.unlock();
  if (ended.doubt && !is_verdict(failure)) return ended.caller->fail(ended.doubt);
  reply ? ended.finish(*reply) : ended.caller->fail(failure);
}

void router::move_on(const stream_ptr& line) {
  if (line->in_flight > 0) return;
  if (line->calls.empty()) {
    if (line->is_write) write_streams_.erase(line->to.stream_key());
    return;
  }
  // The first try elsewhere costs no patience, so a search gets to every node.
  const bool is_new_refuser = line->tried.insert(line->node).second;
  const std::optional<std::string> owner = owner_for(*line);
  const bool searches = line->to.runs_on != call_target::supervisor && !owner;
  const bool has_others = line->tried.size() < links_.map().nodes().size();
  auto pause = line->pace.after(links_, line->node, line->refusal.code());
  // The map may have been mended while the last try was under way.
  const bool has_new_owner = owner && !line->tried.contains(*owner);
  if (!pause && (has_new_owner || (searches && is_new_refuser && has_others))) pause.emplace();
  later_.post_after(pause.value_or(std::chrono::milliseconds()),
                    [this, line, gives_up = !pause] { send_again(line, gives_up); });
}

bool router::may_send_again(const stream& line, std::uint64_t number) const {
  const open_call& next = line.calls.at(number);
  // A write must not land on top of a later one that got through on a new connection.
  if (number < line.last_ended || next.caller->due() <= steady_now()) return false;
  if (!next.doubt) return true;
  if (steady_now() >= next.identified_at + write_id::repeated_within) return false;

  const auto range = range_for(line);
  return line.to.is_repeatable ||
         (range && (range->node.empty() || range->pool == next.id.value().pool));
}

void router::send_again(const stream_ptr& line, bool gives_up) {
  std::vector<open_call> lost;
  std::unique_lock lock(mutex_);
  const error last = std::exchange(line->refusal, {});
  const error refusal =
      retry_pace::final_form(line->reason && !owner_for(*line) ? line->reason : last);
  for (auto next = line->calls.begin(); next != line->calls.end();) {
    const std::uint64_t number = (next++)->first;
    if (gives_up || !may_send_again(*line, number)) {
      lost.push_back(take_call(*line, number));
    } else {
      transmit(line, number);
    }
  }
  move_on(line);
  lock.unlock();
  for (const open_call& each : lost) each.caller->fail(each.doubt ? each.doubt : refusal);
}

}  // namespace tablecast::detail
