#include "pool/replication.hpp"

#include "future.hpp"
#include "pool/pool_identity.hpp"
#include "wire.hpp"

#include <xxhash.h>

namespace tablecast {
namespace {

constexpr std::uint8_t record_version = 1;

/// Each replica has its own position in its commit log, state, and map of garbage.
const std::array<effects::erasure, 4>& shared_keys() {
  static const std::array<effects::erasure, 4> intervals = {{{column::system, {"a", "g"}},
                                                             {column::system, {"h", "\xff"}},
                                                             {column::rows, {"", "\xff"}},
                                                             {column::log, {"", "\xff"}}}};
  return intervals;
}

effects take_effects(reader& in) {
  effects taken;
  std::uint64_t deleted_bytes = 0;
  in(deleted_bytes);
  taken.deleted_bytes = deleted_bytes;
  taken.erasures.resize(in.take_length());
  for (effects::erasure& each : taken.erasures) in(each.in, each.keys.low, each.keys.high);
  taken.changes.resize(in.take_length());
  for (effects::change& each : taken.changes) in(each.in, each.key, each.value);
  return taken;
}

}  // namespace

std::string encode_record(std::span<const effects* const> batch) {
  constexpr std::size_t framing_bytes = 16;
  std::size_t expected_bytes = 0;
  for (const effects* each : batch)
    expected_bytes += each->bytes() + (framing_bytes * (each->changes.size() + 1));

  std::string bytes;
  bytes.reserve(expected_bytes);
  writer out(bytes);
  out(record_version);
  for (const effects* each : batch) {
    out(std::uint64_t{each->deleted_bytes});
    out.put_length(each->erasures.size());
    for (const auto& [in, keys] : each->erasures) out(in, keys.low, keys.high);
    out.put_length(each->changes.size());
    for (const auto& [in, key, value] : each->changes) out(in, key, value);
  }
  return bytes;
}

void apply_records(replica& target, std::span<const shared_log::record> records) {
  constexpr std::size_t batch_bytes_max = 2 << 20;
  std::deque<effects> decoded;
  std::vector<const effects*> batch;
  std::size_t bytes = 0;
  for (const shared_log::record& each : records) {
    reader in(each.bytes);
    in.take_version(record_version);
    bool ends_batch = (bytes += each.bytes.size()) >= batch_bytes_max || &each == &records.back();
    while (!in.at_end()) {
      batch.push_back(&decoded.emplace_back(take_effects(in)));
      ends_batch = ends_batch || replica::is_snapshot_request(decoded.back());
    }
    if (!ends_batch) continue;
    target.apply(std::exchange(batch, {}), each.after);
    decoded.clear();
    bytes = 0;
  }
}

replica_chunk read_chunk(const replica& source, const log_address& log,
                         const replica_cursor& from) {
  constexpr std::size_t chunk_bytes = 1 << 20;
  const database::snapshot at = source.data().take_snapshot();
  const auto states = source.data().system_records<replica_state>(replica_state::key[0], at);
  if (states.empty() || states[0].log != log || !states[0].is_complete())
    throw exception(errc::unavailable, "the pool's leader has yet to take it over");

  replica_chunk chunk{states[0].secret, states[0].applied, {}, from};
  for (std::size_t bytes = 0; chunk.rest && bytes < chunk_bytes;) {
    replica_cursor& next = *chunk.rest;
    const effects::erasure& interval = shared_keys().at(next.interval);
    source.data().scan(
        interval.in, {std::max(next.key, interval.keys.low), interval.keys.high},
        direction::ascending, at, [&](std::string_view key, std::string_view value) {
          chunk.keys.changes.push_back({interval.in, std::string(key), std::string(value)});
          return (bytes += key.size() + value.size()) < chunk_bytes;
        });
    if (bytes >= chunk_bytes) {
      next.key = successor(chunk.keys.changes.back().key);
    } else if (next.key.clear(); ++next.interval == shared_keys().size()) {
      chunk.rest.reset();
    }
  }
  return chunk;
}

void begin_rebuild(replica& target, const log_address& log, const replica_chunk& first) {
  effects erasure = identity_record(target.label().identity);
  erasure.erasures.assign(shared_keys().begin(), shared_keys().end());
  target.change_state({log, first.secret, first.as_of, replica_cursor()}, std::move(erasure),
                      /*sync=*/true);
}

// Each record stores whole values, so applying it to keys that already have it does no harm.
void store_chunk(replica& target, replica_chunk next) {
  replica_state state = target.state();
  if (next.as_of.records < state.applied.records) return;
  result<void>(target.data().room_for(next.keys.bytes())).value();
  state.uncopied = std::move(next.rest);
  state.consistent_at = std::max(state.consistent_at, next.as_of.records);
  target.change_state(state, std::move(next.keys), /*sync=*/!state.uncopied);
}

std::uint64_t digest_of(const replica& source, const database::snapshot& at,
                        const std::stop_token& stop) {
  std::uint64_t digest = 0;
  for (const auto& [in, keys] : shared_keys()) {
    source.data().scan(in, keys, direction::ascending, at,
                       [&](std::string_view key, std::string_view value) {
                         if (stop.stop_requested()) throw exception(closed_error());
                         for (const std::string_view each : {key, value})
                           digest = XXH3_64bits_withSeed(each.data(), each.size(), digest);
                         return true;
                       });
  }
  return digest;
}

}  // namespace tablecast
