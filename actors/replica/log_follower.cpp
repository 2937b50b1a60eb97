#include "replica/log_follower.hpp"

namespace tablecast {

using namespace std::chrono_literals;

std::unique_ptr<shared_log> log_follower::open_log() const {
  const replica_state state = stored_->state();
  return logs_.open(state.log, state.secret);
}

shared_log::page log_follower::read(shared_log& log) {
  shared_log::page found = log.read(stored_->state().applied);
  outcome_ = found.is;
  if (is_cut_off()) throw exception(errc::unavailable, "the copy has fallen behind the pool's log");
  if (is_log_lost()) throw exception(errc::unavailable, "etcd has lost the pool's log");
  return found;
}

bool log_follower::apply_page(bool is_standby) {
  const shared_log::page found = read(*open_log());
  if (is_standby && !found.records.empty()) {
    // The leader's disk may have more room than this one.
    const std::uint64_t bytes = found.records.back().after.bytes - stored_->state().applied.bytes;
    result<void>(stored_->data().room_for(bytes)).value();
  }
  apply_records(*stored_, found.records);
  return found.has_more;
}

future<void> log_follower::catch_up(std::stop_token stop) {
  for (bool is_behind = true; is_behind;) {
    if (stop.stop_requested()) throw exception(closed_error());
    is_behind = co_await context_.workers.run([&] { return apply_page(/*is_standby=*/false); });
  }
}

// The log holds the writes, so a standby need not be prompt. Reading seldom makes each read count.
future<std::chrono::milliseconds> log_follower::follow(replica_set set, std::stop_token stop) {
  if (!set.log) co_return std::chrono::milliseconds(1min);
  const bool starts_afresh = stored_->state().log != set.log || is_cut_off();
  if (starts_afresh) co_await copy_chunk(set, /*starts_afresh=*/true, stop);

  const bool is_behind = co_await context_.workers.run([&] {
    // The leader trims only what is durable here.
    if (steady_now() >= synced_at_ + 500ms) {
      stored_->sync();
      synced_at_ = steady_now();
    }
    return apply_page(/*is_standby=*/true);
  });

  std::chrono::milliseconds pause = 200ms;
  if (stored_->state().uncopied) {
    if (steady_now() >= next_chunk_at_) co_await copy_chunk(set, /*starts_afresh=*/false, stop);
    pause = std::clamp(ceil<std::chrono::milliseconds>(next_chunk_at_ - steady_now()), 1ms, pause);
  }
  co_return is_behind ? 0ms : pause;
}

future<void> log_follower::copy_chunk(replica_set set, bool starts_afresh, std::stop_token stop) {
  const time_point began = steady_now();
  const replica_cursor from = starts_afresh ? replica_cursor() : stored_->state().uncopied.value();
  replica_chunk chunk =
      co_await context_.nodes.ask<read_replica>(set.leader(), stored_->id(), set.log, from)
          .cancelled_by(stop);
  next_chunk_at_ = began + std::chrono::microseconds(chunk.keys.bytes() * 1'000'000 /
                                                     context_.settings.upkeep.repair_rate);

  co_await context_.workers.run([&] {
    if (starts_afresh) {
      begin_rebuild(*stored_, set.log, chunk);
      outcome_ = shared_log::page::outcome::read;
    }
    store_chunk(*stored_, std::move(chunk));
  });
}

}  // namespace tablecast
