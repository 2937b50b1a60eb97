#include "pool/replica.hpp"

#include "pool/pool_identity.hpp"
#include "wire.hpp"

#include <fmt/format.h>

namespace tablecast {
namespace {

using namespace std::chrono_literals;

constexpr std::string_view snapshot_request_key = "k";

effects::change stored_form_of(const replica_state& state) {
  return {column::system, std::string(replica_state::key), encode(state)};
}

}  // namespace

replica::replica(pool_label label, const std::filesystem::path& directory, pool_context& context,
                 open_mode mode, const std::optional<replica_state>& first)
    : label_(std::move(label)),
      context_(context),
      data_(directory, context.resources, mode, context.durability) {
  check_identity(mode, first);
  if (const auto stored = data_.get(column::system, replica_state::key))
    decode_into(*stored, state_);
  durable_ = state_.applied;  // Opening syncs what it has replayed.
}

void replica::check_identity(open_mode mode, const std::optional<replica_state>& first) {
  const auto stored = data_.get(column::system, identity_key);
  if (!stored && mode == open_mode::create_if_missing) {
    effects beginning = identity_record(label_.identity);
    if (first) beginning.changes.push_back(stored_form_of(*first));
    write({&beginning}, /*sync=*/true);
  } else if (stored != encode(label_.identity)) {
    throw exception(errc::corruption,
                    fmt::format("{} holds something other than this store's pool {}",
                                data_.directory().string(), label_.name));
  }
}

replica_state replica::state() const {
  const std::lock_guard lock(state_mutex_);
  return state_;
}

log_offset replica::durable() const {
  const std::lock_guard lock(state_mutex_);
  return durable_;
}

void replica::write(std::vector<const effects*> batch, bool sync) {
  const std::lock_guard lock(write_mutex_);
  const effects garbage = garbage_.note(batch);
  batch.push_back(&garbage);
  data_.write(batch, sync);
}

void replica::write_with_state(std::vector<const effects*> batch, const replica_state& next,
                               bool sync) {
  const effects stored{{}, {stored_form_of(next)}};
  batch.push_back(&stored);
  write(std::move(batch), sync);

  const std::lock_guard lock(state_mutex_);
  state_ = next;
  if (sync) durable_ = next.applied;
}

void replica::apply(std::vector<const effects*> batch, const log_offset& after) {
  replica_state next = state();
  next.applied = after;
  write_with_state(batch, next, /*sync=*/false);
  if (next.is_complete()) keep_requested_snapshots(batch);
}

void replica::change_state(const replica_state& next, effects changes, bool sync) {
  write_with_state({&changes}, next, sync);
}

void replica::sync() {
  const log_offset applied = state().applied;
  if (applied == durable()) return;
  write({}, /*sync=*/true);
  const std::lock_guard lock(state_mutex_);
  durable_ = applied;
}

effects replica::snapshot_request(std::uint64_t token) {
  return {{}, {{column::system, std::string(snapshot_request_key), encode(token)}}};
}

bool replica::is_snapshot_request(const effects& changes) {
  return changes.changes.size() == 1 && changes.changes[0].in == column::system &&
         changes.changes[0].key == snapshot_request_key;
}

void replica::keep_requested_snapshots(std::span<const effects* const> batch) {
  for (const effects* each : batch) {
    if (!is_snapshot_request(*each)) continue;
    const std::lock_guard lock(state_mutex_);
    snapshots_[each->changes[0].value.value()] = {data_.take_snapshot(), steady_now()};
  }
}

database::snapshot replica::take_requested_snapshot(std::uint64_t token) {
  const std::lock_guard lock(state_mutex_);
  auto found = snapshots_.extract(encode(token));
  return found ? std::move(found.mapped().taken) : nullptr;
}

void replica::reclaim_space(bool is_urgent, std::atomic<bool>& cancel) {
  if (cancel || context_.resources.is_read_only()) return;
  {
    const std::lock_guard lock(state_mutex_);
    std::erase_if(snapshots_, [](auto& each) { return each.second.at + 1min < steady_now(); });
  }
  if (data_.is_nearly_full()) data_.reclaim_all(cancel);

  const bool has_collected = garbage_.collect(is_urgent, [&](const garbage_map::area& each) {
    return !cancel && data_.reclaim(each.in, each.keys, cancel);
  });
  if (has_collected) write({}, /*sync=*/true);  // Any write stores the map.

  constexpr auto idle_after = 5s;
  const std::uint64_t version = data_.version();
  if (std::exchange(seen_version_, version) != version) idle_at_ = steady_now() + idle_after;
  if (steady_now() >= idle_at_ && data_.settle_log()) idle_at_ = time_point::max();
}

}  // namespace tablecast
