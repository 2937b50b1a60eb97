#include "rows/write_draft.hpp"

#include "filter_node.hpp"
#include "patching.hpp"
#include "record.hpp"
#include "rows/view_totals.hpp"
#include "text.hpp"
#include "validation.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace tablecast {
namespace {

bool meets(const filter& condition, std::string_view partition_key, std::string_view row_key,
           std::optional<std::string_view> current) {
  record body{etag::any().timestamp(), {}};
  if (current) body.decode(*current);
  return matches(condition, partition_key, row_key, body);
}

error check_condition(std::string_view partition_key, const row_write& row,
                      std::optional<std::string_view> current) {
  const auto refuse = [&](errc code, std::string_view problem) {
    return error(code,
                 fmt::format("entity {} {}", describe_key(partition_key, row.row_key), problem));
  };
  switch (row.kind) {
    case write_kind::insert_or_replace:
    case write_kind::insert_or_merge:
    case write_kind::insert_or_update: break;
    case write_kind::insert:
    case write_kind::check_absent:
      if (current) return refuse(errc::already_exists, "already exists");
      break;
    case write_kind::replace:
    case write_kind::merge:
    case write_kind::erase:
    case write_kind::update:
    case write_kind::check:
      if (!current) return refuse(errc::not_found, "does not exist");
      if (!row.expected.is_any() && row.expected.timestamp() != timestamp_of(*current))
        return refuse(errc::etag_mismatch, "has been written since its ETag was read");
  }
  if (row.condition && !meets(*row.condition, partition_key, row.row_key, current))
    return refuse(errc::condition_failed, "does not match " + excerpt(to_string(*row.condition)));
  return {};
}

/// Gives the row the record that its steps make of the current one.
error apply_patch(row_write& row, std::string_view partition_key,
                  std::optional<std::string_view> current) {
  entity target = current ? entity_of({}, *current) : entity();
  if (const error refusal = apply_steps(row.steps, target)) {
    return {refusal.code(),
            fmt::format("in entity {}, {}", describe_key(partition_key, row.row_key),
                        refusal.message())};
  }
  const record patched = record::of(target);
  if (const auto size = check_entity(partition_key, row.row_key, patched); !size)
    return {size.error().code(), "after the patch, " + size.error().message()};
  row.record = patched.encode();
  return {};
}

error merge_into(row_write& row, std::string_view partition_key, std::string_view current) {
  record before;
  before.decode(current);
  record changes;
  changes.decode(row.record);
  const record merged = before.merged_with(changes);
  if (const auto size = check_entity(partition_key, row.row_key, merged); !size) {
    return {size.error().code(), "after the merge, " + size.error().message()};
  }
  row.record = merged.encode();
  return {};
}

/// Each row makes one change, but for a check, which makes none.
std::size_t row_of_change(const write_request& request, std::size_t change) {
  for (std::size_t row = 0;; ++row) {
    if (!is_check(request.rows.at(row).kind) && change-- == 0) return row;
  }
}

}  // namespace

error refusal_by_empty_partition(const write_request& request) {
  for (std::size_t i = 0; i < request.rows.size(); ++i) {
    if (const error refusal = check_condition(request.partition_key, request.rows[i], {})) {
      return request.blame(i, refusal);
    }
  }
  return {};
}

error write_draft::add(slice_write& work, const intent* finished) {
  auto* internal = std::get_if<internal_write>(&work.request);
  if (internal == nullptr) {
    if (work.step && work.step->is_store_transaction) transaction_ = work.step->transaction;
    const error refusal = add(std::get<write_request>(work.request), work.rows);
    return refusal ? refusal : check_unique_changes(work);
  }
  switch (internal->is) {
    case internal_write::kind::reindex: return reindex(*internal);
    case internal_write::kind::tally: return tally(*internal);
    case internal_write::kind::swap: return swap(*internal, work.rows, work.step.get());
    case internal_write::kind::apply_intent:
      if (finished != nullptr) apply(*finished);
      return {};
    case internal_write::kind::discard_intent: return {};
    default: return add(*internal);
  }
}

error write_draft::check_unique_changes(slice_write& work) const {
  std::vector<unique_change> changes;
  entity_key key;
  for (const auto& shape : range_.rules.unique_indexes) {
    for (std::size_t i = 0; i < own_changes_; ++i) {
      decode_row_key(effects_.changes[i].key, key);
      const bool was_alive = replaced_[i] && !has_expired(*replaced_[i]);
      add_unique_changes(changes, *shape, key, was_alive ? replaced_[i] : std::nullopt,
                         effects_.changes[i].value);
    }
  }
  // The keys that it gives up matter only if an entity of another part may take them.
  const bool is_alone = !work.step || !work.step->is_store_transaction;
  if (is_alone && std::ranges::none_of(changes, &unique_change::is_gained)) changes.clear();
  result<void>(check_unique_count(changes.size())).value();
  std::vector<unique_change>& planned = work.step ? work.step->unique_changes : work.unique_changes;
  if (changes == planned) return {};
  planned = std::move(changes);
  return work.step ? work.step->refuse_as_outdated() : error();
}

error write_draft::swap(internal_write& work, std::span<database::row_lookup> stored,
                        transaction_step* step) {
  for (std::size_t i = 0; i < work.rows.size(); ++i) {
    if (stored[i].row == work.expected.at(i)) {
      effects_.changes.push_back(
          {column::rows, std::move(work.rows[i].key), std::move(work.rows[i].value)});
    } else if (step != nullptr) {
      step->found = std::move(stored[i].row);
      return step->refuse_as_outdated();
    }
  }
  own_changes_ = effects_.changes.size();
  return {};
}

// The table's rules may have changed since the intent was made, so its derived rows are made now.
void write_draft::apply(const intent& committed) {
  stamp_.timestamp = committed.timestamp;
  transaction_ = committed.transaction;
  for (const auto& [key, after] : committed.rows)
    change(key, needs_before() ? latest(key) : std::nullopt, after);
  std::ignore = update_local_indexes(/*is_committed=*/true);
}

error write_draft::add(write_request& request, std::span<database::row_lookup> stored) {
  if (!range_.span().contains(request.partition_key)) {
    throw std::logic_error("a write was routed to the wrong range");
  }
  effects_.changes.reserve(request.rows.size() + 1);
  if (request.returned) request.returned->records.clear();
  for (std::size_t i = 0; i < request.rows.size(); ++i) {
    if (const error refusal = add_row(request, request.rows[i], stored[i]))
      return request.blame(i, refusal);
  }
  const auto [culprit, refusal] = update_local_indexes();
  return refusal ? request.blame(row_of_change(request, culprit), refusal) : error();
}

error write_draft::add(internal_write& work) {
  if (expiry_ != nullptr) expiry_->require_confirmed_time();
  for (auto& [key, value] : work.rows) {
    if (work.is == internal_write::kind::put) {
      effects_.changes.push_back({column::rows, std::move(key), std::move(value)});
    } else if (auto stored = latest(key); stored && has_expired(*stored)) {
      change(std::move(key), std::move(stored), std::nullopt);
    }
  }
  return update_local_indexes().second;
}

error write_draft::add_row(const write_request& request, row_write& row,
                           database::row_lookup& stored) {
  const std::string_view partition_key = request.partition_key;
  std::optional<std::string_view> current;
  if (stored.row && !has_expired(*stored.row)) current = *stored.row;
  if (error refusal = check_condition(partition_key, row, current)) return refusal;

  if (is_check(row.kind)) {
    if (request.returned) request.returned->records.emplace_back(current);
    checked_rows_.push_back(std::move(stored.key));
    return {};
  }
  if (error refusal = is_patch(row.kind) ? apply_patch(row, partition_key, current) : error())
    return refusal;
  if (current && (row.kind == write_kind::merge || row.kind == write_kind::insert_or_merge)) {
    if (error refusal = merge_into(row, partition_key, *current)) return refusal;
  }
  std::optional<std::string> written;
  if (row.kind != write_kind::erase)
    stamp_record(written.emplace(std::move(row.record)), stamp_.timestamp);
  if (request.returned) request.returned->records.push_back(written);
  change(std::move(stored.key), std::move(stored.row), std::move(written));
  return {};
}

void write_draft::change(std::string key, std::optional<std::string> before,
                         std::optional<std::string> after) {
  if (before && !after) effects_.deleted_bytes += before->size();
  if (needs_before()) replaced_.push_back(std::move(before));
  effects_.changes.push_back({column::rows, std::move(key), std::move(after)});
  ++own_changes_;
}

// An entity that has lost its unique key must not come back when the clock is corrected.
local_index_update write_draft::start_local_update() {
  return {range_.span().shard, [this](std::string_view key) { return latest(key); },
          [this](std::string_view stored) {
            if (expiry_ != nullptr) expiry_->require_confirmed_time();
            return has_expired(stored);
          }};
}

std::pair<std::size_t, error> write_draft::update_local_indexes(bool is_committed) {
  if (range_.rules.local_indexes.empty()) return {};
  std::vector<entity_key> keys(replaced_.size());
  for (std::size_t i = 0; i < keys.size(); ++i) decode_row_key(effects_.changes[i].key, keys[i]);

  local_index_update update = start_local_update();
  for (const local_index& index : range_.rules.local_indexes) {
    const index_shape& shape = *index.shape;
    for (std::size_t i = 0; i < keys.size(); ++i) update.remove_rows(shape, keys[i], replaced_[i]);
    for (std::size_t i = 0; i < keys.size(); ++i) {
      error refusal = update.add_rows(shape, keys[i], effects_.changes[i].value);
      if (is_committed) continue;
      if (!refusal) refusal = check_unindexed(index, keys[i], i);
      if (refusal) return {i, std::move(refusal)};
    }
  }
  std::move(update).append_to(effects_);
  return {};
}

error write_draft::check_unindexed(const local_index& index, const entity_key& key,
                                   std::size_t change) {
  if (!index.shape->definition().unique || !unindexed_.has_any(index)) return {};
  const auto unique_keys = [&](const entity_key& owner, const std::optional<std::string>& stored) {
    return index.shape->unique_keys_of(owner,
                                       stored && has_expired(*stored) ? std::nullopt : stored);
  };
  std::vector<std::string> gained;
  std::ranges::set_difference(unique_keys(key, effects_.changes[change].value),
                              unique_keys(key, replaced_[change]), std::back_inserter(gained));
  entity_key holder;
  for (const std::string& row : unindexed_.candidates(range_, index, key.partition_key, gained)) {
    // The entities of this write are checked against each other by their new rows.
    if (std::ranges::count(effects_.changes, row, &effects::change::key) > 0) continue;
    decode_row_key(row, holder);
    if (std::ranges::find_first_of(gained, unique_keys(holder, latest(row))) != gained.end())
      return unique_violation(*index.shape, key, holder);
  }
  return {};
}

error write_draft::reindex(const internal_write& work) {
  local_index_update update = start_local_update();
  entity_key key;
  for (const auto& [shape, backfill_from] : range_.rules.local_indexes) {
    if (shape->index().id != work.index) continue;
    for (const internal_write::row& row : work.rows) {
      decode_row_key(row.key, key);
      if (error refusal = update.add_rows(*shape, key, latest(row.key))) return refusal;
    }
  }
  std::move(update).append_to(effects_);
  return {};
}

// Totals change by the difference between the stored member and the new one, so a replay adds
// nothing twice.
error write_draft::tally(internal_write& work) {
  for (auto next = work.rows.begin(); next != work.rows.end();) {
    std::string totals_key = row_key_of(range_.span().shard, partition_in(next->key), "");
    group_totals totals(latest(totals_key));
    for (; next != work.rows.end() && next->key.starts_with(totals_key); ++next) {
      if (is_member_row(std::string_view(next->key).substr(totals_key.size())))
        totals.replace(latest(next->key), next->value);
      effects_.changes.push_back({column::rows, std::move(next->key), std::move(next->value)});
    }
    effects_.changes.push_back({column::rows, std::move(totals_key), totals.encode()});
  }
  return {};
}

effects write_draft::finish() && {
  if (range_.rules.logs_derived_rows) replaced_.resize(effects_.changes.size());
  if (range_.rules.log && !replaced_.empty()) {
    log_entry entry{stamp_.position, {}};
    entry.rows.reserve(replaced_.size());
    for (std::size_t i = 0; i < replaced_.size(); ++i) {
      entry.rows.push_back({effects_.changes[i].key, replaced_[i], effects_.changes[i].value,
                            stamp_.timestamp, transaction_});
    }
    effects_.changes.push_back(range_.rules.log->stored_form(entry));
  }
  return std::move(effects_);
}

void write_draft::finish_as(intent& made) && {
  for (effects::change& each : std::span(effects_.changes).first(own_changes_))
    made.rows.emplace_back(std::move(each.key), std::move(each.value));
  made.checked_rows = std::move(checked_rows_);
}

bool write_draft::has_expired(std::string_view stored) const {
  if (expiry_ == nullptr) return false;
  record body;
  body.decode(stored);
  return expiry_->has_expired(body);
}

std::optional<std::string> write_draft::latest(std::string_view key) {
  std::array<database::row_lookup, 1> wanted = {{{std::string(key)}}};
  has_read_queued_rows_ |= range_.home->commits().find_queued(wanted);
  range_.home->data().look_up(wanted, read_tier::any);
  return std::move(wanted[0].row);
}

}  // namespace tablecast
