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

std::uint64_t fingerprint_of(const transaction_request& request,
                             const std::vector<shard_ref>& shards) {
  std::string bytes;
  writer out(bytes);
  for (std::size_t i = 0; i < shards.size(); ++i) {
    const auto& [table, writes, operations] = request.parts[i];
    for (std::size_t row = 0; row < writes.rows.size(); ++row) {
      if (!operations[row]) continue;
      out(shards[i].table, writes.partition_key, writes.rows[row].row_key);
      if (request.id_kind != request_id_kind::given_in_function) out(writes.rows[row]);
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
    : entity_parts_(shards.size()), operations_(request.operations), id_kind_(request.id_kind) {
  if (request.request_id) {
    fingerprint_ = fingerprint_of(request, shards);
    receipt_row_ =
        claim_key_of(shards[0], request.parts[0].writes.partition_key, *request.request_id);
  }
  parts_.reserve(shards.size() + 1);
  sources_ = std::move(request.parts);
  for (std::size_t i = 0; i < shards.size(); ++i) {
    write_request& writes = sources_[i].writes;
    // Blame and results need only the rows' kinds and keys.
    write_request outline{writes.partition_key, {}};
    for (const row_write& row : writes.rows)
      outline.rows.push_back({row.kind, row.row_key, {}, {}});
    position partition{shards[i], writes.partition_key};
    parts_.push_back({std::move(partition), std::exchange(writes, std::move(outline))});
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
  given_up_.clear();
  std::size_t changes = 0;
  for (std::size_t i = 0; i < entity_parts_; ++i) {
    const position& partition = parts_[i].partition;
    changes += parts_[i].unique_changes.size();
    for (const unique_change& each : parts_[i].unique_changes) {
      if (!each.is_gained) {
        given_up_.emplace(each.index, each.key, entity_key{partition.partition_key, each.row_key});
        continue;
      }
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
  return {now + (id_kind_ == request_id_kind::automatic ? 10min : 24h), receipt_row_};
}

std::vector<etag> transaction_plan::results_of(const std::vector<part_outcome>& outcomes) const {
  if (sources_.empty()) return {outcomes[0].version};
  std::vector<etag> results(operations_);
  for (std::size_t i = 0; i < entity_parts_; ++i)
    sources_[i].record_results(outcomes[i].version, results);
  return results;
}

std::optional<std::vector<etag>> transaction_plan::revise_after_refusal(
    const std::vector<part_outcome>& outcomes) {
  if (receipt_part() && outcomes.back().found) {
    auto receipt = decode<request_receipt>(*outcomes.back().found);
    require(receipt.fingerprint == fingerprint_, "another transaction has had the same request id");
    return std::move(receipt.results);
  }

  // The lowest operation at fault is reported. A stale read has none, and so sorts first.
  error first;
  for (std::size_t i = 0; i < outcomes.size(); ++i) {
    const error& refusal = outcomes[i].refusal;
    if (!refusal || outcomes[i].is_outdated) continue;
    error blamed = has_entities(i) ? blame(i, refusal) : refusal;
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

bool transaction_plan::may_take_key_from(const unique_key& held) const {
  return claims_.at(unique_claim::key_of(held.index, held.key)).wanted == held ||
         given_up_.contains({held.index, held.key, held.entity});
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
  return blame(refused.part, request.blame(row - request.rows.begin(), refusal));
}

error transaction_plan::blame(std::size_t part, const error& refusal) const {
  return sources_.empty() ? refusal : sources_[part].blame(refusal);
}

}  // namespace tablecast
