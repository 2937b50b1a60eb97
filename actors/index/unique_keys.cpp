#include "index/unique_keys.hpp"

#include "index/row_writer.hpp"
#include "rows/sharding.hpp"
#include "stored_rows.hpp"
#include "text.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>
#include <utility>

namespace tablecast {
namespace {

constexpr std::size_t duplicates_named_max = 10;

void refuse_any(std::vector<std::string> duplicates) {
  if (duplicates.empty()) return;
  if (duplicates.size() > duplicates_named_max) {
    duplicates.resize(duplicates_named_max);
    duplicates.emplace_back("and more");
  }
  throw exception(errc::unique_violation, fmt::format("{}", fmt::join(duplicates, "; ")));
}

/// Collects swaps in the order of their rows. Of two for one row, the first counts.
class swaps {
 public:
  void add(const unique_key& claimed, std::optional<std::string> expected,
           std::optional<std::string> value) {
    rows_.try_emplace(unique_claim::key_of(claimed.index, claimed.key), std::move(expected),
                      std::move(value));
  }

  internal_write to_write(bool is_backfill) && {
    internal_write work{.is = internal_write::kind::swap, .is_backfill = is_backfill};
    for (auto& [row, values] : rows_) {
      work.expected.push_back(std::move(values.first));
      work.rows.push_back({row, std::move(values.second)});
    }
    return work;
  }

 private:
  std::map<std::string, std::pair<std::optional<std::string>, std::optional<std::string>>> rows_;
};

}  // namespace

std::string describe_duplicate(const index_shape& index, const entity_key& entity,
                               const entity_key& holder) {
  return fmt::format("entity {} has the same {} as entity {}, and index {} is unique",
                     describe_key(entity.partition_key, entity.row_key),
                     fmt::join(index.definition().on, " and "),
                     describe_key(holder.partition_key, holder.row_key), index.index().name);
}

void unique_keys::write(const internal_write& work) const {
  if (work.rows.empty()) return;
  messenger& nodes = context_.nodes;
  nodes
      .with_retries<void>(
          [&] { return write_to_owners(context_, nodes.cluster().supervisor().term, work); })
      .get();
}

unique_keys::stored_claims unique_keys::read_claims(const std::vector<unique_key>& keys) const {
  std::vector<std::string> rows;
  rows.reserve(keys.size());
  for (const unique_key& each : keys) rows.push_back(unique_claim::key_of(each.index, each.key));
  return read_stored(source_, rows);
}

std::optional<std::string> unique_keys::read_final_claim(const unique_key& key) const {
  return read_between_transactions(source_, unique_claim::key_of(key.index, key.key), [this] {
    if (stop_.stop_requested()) throw exception(closed_error());
    if (steady_now() >= due_) throw exception(errc::timed_out, "a transaction holds a unique key");
  });
}

// The read waits for the transaction that made a claim, if that has yet to apply the entity's part.
found_entities unique_keys::read_entities(const std::vector<entity_key>& keys) const {
  const auto read = [&] {
    return std::move(source_.get_many({{table_, keys}}, expired_rows::show, due_, stop_).front());
  };
  found_entities found = read();
  const range_map::table_ptr table = context_.map.table(table_);
  if (!table->expiry.is_set()) return found;

  const expiry_cutoff cutoff = table->live_expiry->cutoff_now();
  internal_write expired{internal_write::kind::expire};
  for (const std::optional<entity>& each : found) {
    if (!each || !cutoff.has_expired(record::of(*each))) continue;
    const shard_ref shard{table_, shard_of(*table, each->partition_key).value()};
    expired.rows.push_back({row_key_of(shard, each->partition_key, each->row_key)});
  }
  if (expired.rows.empty()) return found;
  std::ranges::sort(expired.rows, {}, &internal_write::row::key);
  write(expired);
  return read();
}

std::vector<bool> unique_keys::are_held(const std::vector<unique_key>& keys) const {
  std::map<entity_key, std::vector<std::size_t>> by_entity;
  for (std::size_t i = 0; i < keys.size(); ++i) by_entity[keys[i].entity].push_back(i);

  constexpr std::size_t batch_max = 32;  // Each may be large.
  std::vector<bool> held(keys.size());
  for (auto next = by_entity.begin(); next != by_entity.end();) {
    std::vector<entity_key> batch;
    for (; next != by_entity.end() && batch.size() < batch_max; ++next)
      batch.push_back(next->first);
    const found_entities found = read_entities(batch);
    for (std::size_t i = 0; i < batch.size(); ++i) {
      if (!found[i]) continue;
      const auto has = index_->unique_keys_of(batch[i], record::of(*found[i]).encode());
      for (const std::size_t each : by_entity.at(batch[i]))
        held[each] = std::ranges::binary_search(has, keys[each].key);
    }
  }
  // Otherwise a power cut could undo the write that gave a key up, after another has taken it.
  if (std::ranges::count(held, false) > 0) source_.end_of_log(table_, /*must_sync=*/true).get();
  return held;
}

std::vector<unique_key> unique_keys::search(const std::vector<unique_key>& keys,
                                            std::string from) const {
  std::set<std::string_view> wanted;
  for (const unique_key& each : keys) wanted.insert(each.key);
  std::vector<unique_key> found;
  entity_key entity;
  const auto examine = [&](std::string_view row, std::string_view stored) {
    if (!decode_row_key(row, entity)) return true;
    for (std::string& key : index_->unique_keys_of(entity, stored)) {
      if (wanted.contains(key))
        found.push_back({table_, index_->index().id, std::move(key), entity});
    }
    return true;
  };
  for (std::optional<std::string> next = std::move(from); next;) {
    if (stop_.stop_requested()) throw exception(closed_error());
    if (steady_now() >= due_) {
      throw exception(errc::timed_out,
                      fmt::format("the deadline passed while the entities that index {} has yet to "
                                  "reach were searched for the same key",
                                  index_->index().name));
    }
    next = walk_table_step(source_, *next, examine);
  }
  return found;
}

void unique_keys::claim(std::vector<unique_key> keys) const {
  stored_claims expected(keys.size());
  while (!keys.empty()) {
    swaps claims;
    for (std::size_t i = 0; i < keys.size(); ++i)
      claims.add(keys[i], expected[i], unique_claim::encode_new(keys[i].entity));
    write(std::move(claims).to_write(/*is_backfill=*/true));

    std::vector<unique_key> refused;
    std::vector<unique_key> holders;
    const stored_claims read = read_claims(keys);
    stored_claims found;
    for (std::size_t i = 0; i < keys.size(); ++i) {
      const entity_key holder = read[i] ? unique_claim::decode(*read[i]).holder : keys[i].entity;
      if (read[i] && holder == keys[i].entity) continue;
      refused.push_back(keys[i]);
      holders.emplace_back(keys[i]).entity = holder;
      found.push_back(read[i]);
    }

    const std::vector<bool> holder_has_key = are_held(holders);
    const std::vector<bool> entity_has_key = are_held(refused);
    std::vector<std::string> duplicates;
    keys.clear();
    expected.clear();
    for (std::size_t i = 0; i < refused.size(); ++i) {
      if (!entity_has_key[i]) continue;
      // If the claim did not change across both reads, the two had the key at the same time.
      if (found[i] && holder_has_key[i] &&
          (duplicates.size() > duplicates_named_max || read_final_claim(refused[i]) == found[i]))
        duplicates.push_back(describe_duplicate(*index_, refused[i].entity, holders[i].entity));
      keys.push_back(std::move(refused[i]));
      expected.push_back(std::move(found[i]));
    }
    refuse_any(std::move(duplicates));
  }
}

void unique_keys::release(std::vector<unique_key> keys) const {
  const stored_claims read = read_claims(keys);
  std::vector<unique_key> claimed;
  stored_claims found;
  for (std::size_t i = 0; i < keys.size(); ++i) {
    if (!read[i] || unique_claim::decode(*read[i]).holder != keys[i].entity) continue;
    claimed.push_back(std::move(keys[i]));
    found.push_back(read[i]);
  }
  const std::vector<bool> is_held = are_held(claimed);
  swaps erasures;
  for (std::size_t i = 0; i < claimed.size(); ++i) {
    if (!is_held[i]) erasures.add(claimed[i], std::move(found[i]), std::nullopt);
  }
  write(std::move(erasures).to_write(/*is_backfill=*/false));
}

}  // namespace tablecast
