#pragma once

// How a replica comes by what its pool's leader has written: from the records of the shared log,
// and by copying what that no longer has. The calls block, and failures are exceptions.

#include "pool/replica.hpp"

namespace tablecast {

/// A batch as a record of a shared log.
std::string encode_record(std::span<const effects* const> batch);

/// Applies many as one batch, which costs far less.
void apply_records(replica& target, std::span<const shared_log::record> records);

/// Some of the keys of a complete replica.
struct replica_chunk {
  log_key secret{};
  log_offset as_of;
  effects keys;
  std::optional<replica_cursor> rest;
};

/// Throws `errc::unavailable` unless the replica is complete, and follows that log.
replica_chunk read_chunk(const replica& source, const log_address& log, const replica_cursor& from);

/// Empties the replica, which then follows the log from where its first chunk was read.
void begin_rebuild(replica& target, const log_address& log, const replica_chunk& first);

/// The chunk must start at `replica_state::uncopied`. The log goes on being applied between chunks,
/// so a rebuild holds no snapshot, and holds back no trim. A chunk that is older than the records
/// which have been applied is left out.
void store_chunk(replica& target, replica_chunk next);

/// A checksum of all that the replicas of a pool have alike.
std::uint64_t digest_of(const replica& source, const database::snapshot& at,
                        const std::stop_token& stop);

}  // namespace tablecast
