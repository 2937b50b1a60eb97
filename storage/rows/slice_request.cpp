#include "rows/slice_request.hpp"

#include <tablecast/limits.hpp>

#include <fmt/format.h>

#include <algorithm>

namespace tablecast {

void add_locks(lock_keys& keys, shard_ref shard, const write_request& request,
               bool locks_partition) {
  keys.push_back(lock_key::of(partition_start_key(shard, request.partition_key),
                              locks_partition ? lock_mode::write : lock_mode::intention));
  for (const row_write& row : request.rows) {
    keys.push_back(lock_key::of(row_key_of(shard, request.partition_key, row.row_key),
                                is_check(row.kind) ? lock_mode::check : lock_mode::write));
  }
}

void add_locks(lock_keys& keys, const internal_write& work) {
  if (!work.needs_locks()) return;
  for (const internal_write::row& row : work.rows) {
    keys.push_back(lock_key::of(partition_start_key(shard_in(row.key), partition_in(row.key)),
                                lock_mode::intention));
    keys.push_back(lock_key::of(row.key, lock_mode::write));
  }
}

void add_locks(lock_keys& keys, shard_ref shard, const slice_request& request,
               bool locks_partition) {
  const auto* sent = std::get_if<write_request>(&request);
  sent != nullptr ? add_locks(keys, shard, *sent, locks_partition)
                  : add_locks(keys, std::get<internal_write>(request));
}

commit join_staged(const std::vector<std::shared_ptr<transaction_step>>& steps) {
  commit whole;
  std::vector<std::function<void(const error&)>> ends;
  for (const auto& step : steps) {
    commit part = std::exchange(step->staged, std::nullopt).value();
    if (part.done) ends.push_back(std::exchange(part.done, nullptr));
    if (!whole.owner) {
      whole = std::move(part);
      continue;
    }
    whole.changes.append(std::move(part.changes));
    whole.basis = std::min(whole.basis, part.basis);
    if (part.owner != whole.owner) whole.other_owners.push_back(std::move(part.owner));
  }
  if (ends.empty()) return whole;
  whole.done = [all = std::make_shared<decltype(ends)>(std::move(ends))](const error& failure) {
    for (const auto& each : *all) each(failure);
  };
  return whole;
}

const std::string* intent_finished_by(const slice_request& request) {
  using enum internal_write::kind;
  const auto* work = std::get_if<internal_write>(&request);
  const bool finishes = work != nullptr && (work->is == apply_intent || work->is == discard_intent);
  return finishes ? &work->rows.at(0).key : nullptr;
}

void add_unique_changes(std::vector<unique_change>& changes, const index_shape& shape,
                        const entity_key& key, std::optional<std::string_view> before,
                        std::optional<std::string_view> after) {
  const std::vector<std::string> had = shape.unique_keys_of(key, before);
  const std::vector<std::string> has = shape.unique_keys_of(key, after);
  const auto add_missing = [&](const auto& from, const auto& others, bool is_gained) {
    for (const std::string& each : from) {
      if (!std::ranges::binary_search(others, each))
        changes.push_back({shape.index().id, each, key.row_key, is_gained});
    }
  };
  add_missing(had, has, /*is_gained=*/false);
  add_missing(has, had, /*is_gained=*/true);
}

error check_unique_count(std::size_t changes) {
  if (changes <= limits::unique_keys_max) return {};
  return {errc::too_many_operations,
          fmt::format("the write would change {} keys of unique indexes; the limit is {}", changes,
                      limits::unique_keys_max)};
}

}  // namespace tablecast
