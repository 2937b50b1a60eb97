#include "transaction/transaction_plan.hpp"

#include "text.hpp"
#include "validation.hpp"

#include <fmt/format.h>
#include <xxhash.h>

#include <algorithm>
#include <chrono>
#include <utility>

namespace tablecast {
namespace {

/// What the row of a request id holds.
struct request_receipt {
  std::uint64_t fingerprint = 0;
  std::vector<etag> results;

  void serialize(auto& archive) { archive(fingerprint, results); }
};

// What a transaction writes may follow from what it has read, which its first try has changed. So
// then only the keys count.
std::uint64_t fingerprint_of(const transaction_request& request,
                             const std::vector<shard_ref>& shards) {
  const bool has_reads = std::ranges::any_of(
      request.parts,
      [](const transaction_request::part& each) { return !each.operations.front(); });
  std::string bytes;
  writer out(bytes);
  for (std::size_t i = 0; i < shards.size(); ++i) {
    const auto& [table, writes, operations] = request.parts[i];
    for (std::size_t row = 0; row < writes.rows.size(); ++row) {
      if (!operations[row]) continue;
      out(shards[i].table, writes.partition_key, writes.rows[row].row_key);
      if (!has_reads) out(writes.rows[row]);
    }
  }
  return XXH3_64bits(bytes.data(), bytes.size());
}

transaction_part swap_of(position partition, std::string row, std::optional<std::string> expected,
                         std::string value) {
  internal_write swap{internal_write::kind::swap};
  swap.rows.push_back({std::move(row), std::move(value)});
  swap.expected.push_back(std::move(expected));
  return {std::move(partition), std::move(swap)};
}

}  // namespace

transaction_plan::transaction_plan(transaction_request request,
                                   const std::vector<shard_ref>& shards)
    : entity_parts_(shards.size()),
      operations_(request.operations),
      is_id_automatic_(request.is_id_automatic) {
  if (request.request_id) {
    fingerprint_ = fingerprint_of(request, shards);
    receipt_row_ =
        claim_key_of(shards[0], request.parts[0].writes.partition_key, *request.request_id);
  }
  parts_.reserve(shards.size() + 1);
  sources_.reserve(shards.size());
  for (std::size_t i = 0; i < shards.size(); ++i) {
    auto& [table, writes, operations] = request.parts[i];
    position partition{shards[i], writes.partition_key};
    parts_.push_back({std::move(partition), std::move(writes)});
    sources_.push_back({std::move(table), std::move(operations)});
  }
  plan_claims();
}

transaction_plan::transaction_plan(shard_ref shard, slice_write diverted) : entity_parts_(1) {
  position partition{shard, std::get<write_request>(diverted.request).partition_key};
  parts_.push_back(
      {std::move(partition), std::move(diverted.request), std::move(diverted.unique_changes)});
  plan_claims();
}

void transaction_plan::plan_claims() {
  std::map<std::string, claim> earlier = std::exchange(claims_, {});
  std::size_t changes = 0;
  for (std::size_t i = 0; i < entity_parts_; ++i) {
    const position& partition = parts_[i].partition;
    changes += parts_[i].unique_changes.size();
    for (const unique_change& each : parts_[i].unique_changes) {
      if (!each.is_gained) continue;
      claim next{
          {partition.shard.table, each.index, each.key, {partition.partition_key, each.row_key}},
          i};
      std::string row = unique_claim::key_of(each.index, each.key);
      if (const auto known = earlier.extract(row); known && known.mapped().wanted == next.wanted)
        next = known.mapped();
      const auto [first, is_only] = claims_.emplace(std::move(row), next);
      if (is_only) continue;
      const entity_key& other = first->second.wanted.entity;
      throw exception(
          blame(next, {errc::unique_violation,
                       fmt::format("entities {} and {} would have the same key in a unique index",
                                   describe_key(other.partition_key, other.row_key),
                                   describe_key(partition.partition_key, each.row_key))}));
    }
  }
  result<void>(check_unique_count(changes)).value();

  parts_.resize(entity_parts_);
  for (const auto& [row, each] : claims_) {
    parts_.push_back(swap_of({{each.wanted.index, 0}, each.wanted.key}, row, each.expected,
                             unique_claim::encode_new(each.wanted.entity)));
  }
  if (!receipt_row_.empty()) parts_.push_back(swap_of(parts_[0].partition, receipt_row_, {}, ""));
}

transaction_part transaction_plan::receipt_for(const std::vector<part_outcome>& outcomes) const {
  return swap_of(parts_[0].partition, receipt_row_, std::nullopt,
                 encode(request_receipt{fingerprint_, results_of(outcomes)}));
}

request_expiry transaction_plan::receipt_expiry(datetime now) const {
  using namespace std::chrono_literals;
  return {now + (is_id_automatic_ ? 10min : 24h), receipt_row_};
}

std::vector<etag> transaction_plan::results_of(const std::vector<part_outcome>& outcomes) const {
  if (sources_.empty()) return {outcomes[0].version};
  std::vector<etag> results(operations_);
  for (std::size_t i = 0; i < entity_parts_; ++i) {
    record_results(std::get<write_request>(parts_[i].request), sources_[i].operations,
                   outcomes[i].version, results);
  }
  return results;
}

std::optional<std::vector<etag>> transaction_plan::learn(
    const std::vector<part_outcome>& outcomes) {
  if (receipt_part() && outcomes.back().found) {
    auto receipt = decode<request_receipt>(*outcomes.back().found);
    require(receipt.fingerprint == fingerprint_, "another transaction has had the same request id");
    return std::move(receipt.results);
  }

  // A conflict has no operation, and so comes first.
  error first;
  for (std::size_t i = 0; i < outcomes.size(); ++i) {
    const error& refusal = outcomes[i].refusal;
    if (!refusal || outcomes[i].is_outdated) continue;
    error blamed = has_entities(i) ? blame(i, refusal.operation(), refusal) : refusal;
    // An index's table is gone once the index has been dropped, and its keys with it.
    if (!has_entities(i) && refusal == errc::table_not_found) continue;
    if (!first || blamed.operation() < first.operation()) first = std::move(blamed);
  }
  result<void>(first).value();

  for (std::size_t i = entity_parts_; auto& [row, each] : claims_) {
    const part_outcome& outcome = outcomes[i++];
    if (!outcome.is_outdated) continue;
    each.expected = outcome.found;
    each.has_new_rival = outcome.found.has_value();
  }
  for (std::size_t i = 0; i < entity_parts_; ++i) {
    if (!outcomes[i].is_outdated) continue;
    parts_[i].unique_changes = outcomes[i].unique_changes;
    // An entity that was to give a key up may keep it after all, so all is checked again.
    claims_.clear();
  }
  plan_claims();
  return std::nullopt;
}

void transaction_plan::forget_dropped_indexes(const std::function<bool(table_id)>& exists) {
  if (std::ranges::all_of(claims_,
                          [&](const auto& each) { return exists(each.second.wanted.index); }))
    return;
  for (transaction_part& each : parts_)
    std::erase_if(each.unique_changes, [&](const auto& change) { return !exists(change.index); });
  plan_claims();
}

std::vector<unique_key> transaction_plan::unchecked_keys() const {
  std::vector<unique_key> keys;
  for (const auto& [row, each] : claims_) {
    if (each.is_new) keys.push_back(each.wanted);
  }
  return keys;
}

std::vector<unique_key> transaction_plan::unchecked_rivals() const {
  std::vector<unique_key> rivals;
  for (const auto& [row, each] : claims_) {
    if (!each.has_new_rival) continue;
    rivals.emplace_back(each.wanted).entity = unique_claim::decode(each.expected.value()).holder;
  }
  return rivals;
}

void transaction_plan::mark_checked() {
  for (auto& [row, each] : claims_) each.is_new = each.has_new_rival = false;
}

bool transaction_plan::is_no_rival(const unique_key& held) const {
  if (claims_.at(unique_claim::key_of(held.index, held.key)).wanted == held) return true;
  const unique_change loss{held.index, held.key, held.entity.row_key, /*is_gained=*/false};
  return std::ranges::any_of(parts_, [&](const transaction_part& each) {
    return each.partition.partition_key == held.entity.partition_key &&
           std::ranges::count(each.unique_changes, loss) > 0;
  });
}

error transaction_plan::violation_by(const unique_key& rival, const index_shape& index) const {
  const claim& refused = claims_.at(unique_claim::key_of(rival.index, rival.key));
  return blame(refused, {errc::unique_violation,
                         describe_duplicate(index, refused.wanted.entity, rival.entity)});
}

error transaction_plan::blame(const claim& refused, const error& refusal) const {
  const auto& request = std::get<write_request>(parts_[refused.part].request);
  const auto row = std::ranges::find_if(request.rows, [&](const row_write& each) {
    return each.row_key == refused.wanted.entity.row_key && !is_check(each.kind);
  });
  const error in_part = request.blame(row - request.rows.begin(), refusal);
  return blame(refused.part, in_part.operation(), in_part);
}

error transaction_plan::blame(std::size_t part, std::optional<std::size_t> row,
                              const error& refusal) const {
  if (sources_.empty()) return refusal;
  const auto& [table, operations] = sources_[part];
  const std::optional<std::size_t> operation = row ? operations.at(*row) : operations.back();
  if (operation || !row)
    return {refusal.code(), fmt::format("in table {}, {}", table, refusal.message()), operation};
  const auto& request = std::get<write_request>(parts_[part].request);
  return {errc::conflict,
          fmt::format("in table {}, entity {} has changed since it was read", table,
                      describe_key(request.partition_key, request.rows[*row].row_key))};
}

}  // namespace tablecast
