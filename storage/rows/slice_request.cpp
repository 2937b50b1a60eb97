#include "rows/slice_request.hpp"

#include <tablecast/limits.hpp>

#include <fmt/format.h>

#include <algorithm>

namespace tablecast {

void add_locks(lock_keys& keys, shard_ref shard, const slice_request& request,
               bool locks_partition) {
  const auto add_partition = [&](shard_ref in, std::string_view partition_key) {
    keys.push_back(lock_key::of(partition_start_key(in, partition_key),
                                locks_partition ? lock_mode::write : lock_mode::intention));
  };
  if (const auto* sent = std::get_if<write_request>(&request)) {
    add_partition(shard, sent->partition_key);
    for (const row_write& row : sent->rows) {
      keys.push_back(lock_key::of(row_key_of(shard, sent->partition_key, row.row_key),
                                  is_check(row.kind) ? lock_mode::check : lock_mode::write));
    }
  } else if (const auto& work = std::get<internal_write>(request); work.needs_locks()) {
    for (const internal_write::row& row : work.rows) {
      add_partition(shard_in(row.key), partition_in(row.key));
      keys.push_back(lock_key::of(row.key, lock_mode::write));
    }
  }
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
