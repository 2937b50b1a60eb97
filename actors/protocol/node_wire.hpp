// The Cereal forms of what only nodes send to each other.
#pragma once

#include "catalog/catalog.hpp"
#include "catalog/records.hpp"
#include "protocol/survey.hpp"
#include "rows/range_reader.hpp"
#include "rows/slice.hpp"
#include "wire_calls.hpp"

#include <cereal/types/deque.hpp>
#include <cereal/types/set.hpp>
#include <cereal/types/utility.hpp>
#include <cereal/types/variant.hpp>

namespace tablecast {

void serialize(auto& archive, key_interval& keys) { archive(keys.low, keys.high); }
void serialize(auto& archive, region& keys) { archive(keys.low, keys.high); }

void serialize(auto& archive, effects::erasure& erased) { archive(erased.in, erased.keys); }
void serialize(auto& archive, effects& batch) { archive(batch.erasures, batch.changes); }

void serialize(auto& archive, internal_write::row& row) { archive(row.key, row.value); }
void serialize(auto& archive, internal_write& work) {
  archive(work.is, work.rows, work.index, work.is_backfill, work.expected);
}

// Transactions. A part that goes to another node has no receipt, consumer or returned rows.

void serialize(auto& archive, row_write& row) {
  archive(row.kind, row.row_key, row.expected, row.record, row.steps, row.condition);
}

void serialize(auto& archive, write_request& request) {
  archive(request.partition_key, request.rows, request.is_transaction);
}

void serialize(auto& archive, unique_change& change) {
  archive(change.index, change.key, change.row_key, change.is_gained);
}

// Scans.

void serialize(auto& archive, seek& keys) { archive(keys.low, keys.high); }
void serialize(auto& archive, found_entity& row) { archive(row.found, row.stored_bytes); }

void serialize(auto& archive, scan_spec& spec) {
  archive(spec.where, spec.select, spec.count_only);
}

void serialize(auto& archive, scan_quota& quota) {
  archive(quota.work, quota.entities, quota.bytes, quota.must_advance);
}

void serialize(auto& archive, scan_progress& done) {
  archive(done.work, done.examined, done.matched, done.bytes, done.is_out_of_bytes,
          done.last_partition);
}

// Surveys, without what the supervisor adds from the definitions.

void serialize(auto& archive, load_meter::reading& load) {
  archive(load.operations_per_second, load.written_bytes_per_second, load.keys);
}

void serialize(auto& archive, range_report& range) {
  archive(range.span, range.pool, range.stored_bytes, range.queued_bytes, range.load,
          range.first_partition, range.last_partition, range.middle_partition, range.start_is_fixed,
          range.totals);
}

void serialize(auto& archive, pool_report& pool) {
  archive(pool.id, pool.name, pool.is_open, pool.capacity, pool.directory);
}

void serialize(auto& archive, survey& seen) { archive(seen.ranges, seen.pools); }

void serialize(auto& archive, decision& decided) {
  archive(decided.kind, decided.span, decided.reason, decided.cuts, decided.target);
}

}  // namespace tablecast
