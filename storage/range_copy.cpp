#include "range_copy.hpp"

#include <thread>

namespace tablecast {
namespace {

using namespace std::chrono_literals;

/// The target's own writes wait behind each batch.
constexpr std::size_t batch_bytes_max = 256 << 10;

}  // namespace

range_copy::range_copy(range_span span, pool_ptr source, pool_ptr target,
                       std::shared_ptr<change_log> log, std::function<void()> check_wanted)
    : span_(std::move(span)),
      source_(std::move(source)),
      target_(std::move(target)),
      log_(std::move(log)),
      check_wanted_(std::move(check_wanted)),
      // Older entries may be an earlier move's, and lack the unlogged writes that came after them.
      replayed_(log_, source_->clock().last()) {}

// Each piece is read afresh, since replaying the log mends whatever changes meanwhile. One long
// scan would pin the source's write buffers and files for the whole move.
void range_copy::copy_snapshot() {
  key_interval rest = span_.extent().keys();
  for (bool has_more = true; has_more;) {
    has_more = false;
    source_->data().scan(column::rows, rest, direction::ascending, {},
                         [&](std::string_view key, std::string_view stored) {
                           add(key, stored);
                           has_more = batch_bytes_ >= batch_bytes_max;
                           return !has_more;
                         });
    if (has_more) rest.low = successor(batch_.changes.back().key);
    wait_for_target();
    flush();
  }
}

void range_copy::catch_up() {
  constexpr int futile_rounds_max = 3;
  std::size_t least = std::numeric_limits<std::size_t>::max();
  for (int futile = 0; futile < futile_rounds_max && least > batch_bytes_max;) {
    wait_for_target();
    const std::size_t replayed = replay_through(log_->resolved());
    if (replayed >= least) ++futile;
    least = std::min(least, replayed);
  }
}

void range_copy::finish() { replay_through(source_->clock().last()); }

std::size_t range_copy::replay_through(datetime through) {
  const key_interval keys = span_.extent().keys();
  std::size_t bytes = 0;
  const auto replay = [&](const log_entry& entry) {
    for (const row_change& row : entry.rows) {
      if (row.key < keys.low || row.key >= keys.high) continue;
      bytes += row.key.size() + row.after.value_or("").size();
      add(row.key, row.after);
    }
    if (batch_bytes_ >= batch_bytes_max) flush();
    return true;
  };
  const datetime reached = log_->read({&source_, 1}, replayed_.position(), through, replay);
  flush();
  replayed_.advance_to(reached);
  return bytes;
}

void range_copy::add(std::string_view key, std::optional<std::string_view> stored) {
  batch_.changes.push_back({column::rows, std::string(key), std::optional<std::string>(stored)});
  batch_bytes_ += key.size() + stored.value_or("").size();
}

void range_copy::flush() {
  check_wanted_();
  if (!batch_.empty()) target_->apply(std::exchange(batch_, {}));
  batch_bytes_ = 0;
}

// RocksDB offers nothing to wait on. The limit lets a target that is always behind, or has failed,
// be written to all the same.
void range_copy::wait_for_target() const {
  for (auto waited = 0ms; waited < 200ms && target_->data().is_behind(); waited += 2ms) {
    std::this_thread::sleep_for(2ms);
  }
}

}  // namespace tablecast
