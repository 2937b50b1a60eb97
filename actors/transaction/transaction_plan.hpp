#pragma once

#include "index/unique_keys.hpp"
#include "pool/transaction_records.hpp"
#include "protocol/transaction_messages.hpp"

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <tuple>
#include <vector>

namespace tablecast {

/// The parts that a transaction's next attempt is to write, and the meaning of what comes back.
///
/// The entities' parts come first. Then come the claims of the unique keys that those gain, and
/// last the receipt of a request id. Which keys they gain depends on what is stored, so the plan
/// starts with none, and each attempt that finds it outdated corrects it.
class transaction_plan {
 public:
  /// `shards` has the shard of each of the request's parts.
  transaction_plan(transaction_request request, const std::vector<shard_ref>& shards);

  /// For a write to one partition. Its errors stay as they are, and the feed shows no transaction.
  transaction_plan(shard_ref shard, slice_write diverted);

  const std::vector<transaction_part>& parts() const { return parts_; }
  bool has_entities(std::size_t part) const { return part < entity_parts_; }
  bool has_claims() const { return !claims_.empty(); }
  bool is_store_transaction() const { return !sources_.empty(); }

  std::optional<std::size_t> receipt_part() const {
    return receipt_row_.empty() ? std::nullopt : std::optional(parts_.size() - 1);
  }

  /// That part, with the results of the others to store.
  transaction_part receipt_for(const std::vector<part_outcome>& outcomes) const;
  request_expiry receipt_expiry(datetime now) const;

  /// The ETag of each operation, or the one of a diverted write.
  std::vector<etag> results_of(const std::vector<part_outcome>& outcomes) const;

  /// For an attempt that did not commit. Returns the results of an earlier try with the request id,
  /// if there was one. Otherwise it throws the refusal that ends the transaction, or else corrects
  /// the plan.
  std::optional<std::vector<etag>> revise_after_refusal(const std::vector<part_outcome>& outcomes);

  void forget_dropped_indexes(const std::function<bool(table_id)>& exists);

  // A rival is another entity that may have a key which the transaction is to claim. Before each
  // attempt, `rival_search` looks at what the next two have learnt since `mark_checked`.

  /// The keys that are to be claimed. An index that is being built may lack other claims to them.
  std::vector<unique_key> unchecked_keys() const;

  /// The holders of the claims that are to be taken over.
  std::vector<unique_key> unchecked_rivals() const;
  void mark_checked();

  /// Whether the entity gives the key up in this transaction, or is the one that is to gain it.
  bool may_take_key_from(const unique_key& held) const;

  /// The refusal, given that this rival does have the key.
  error violation_by(const unique_key& rival, const index_shape& index) const;

 private:
  struct claim {
    unique_key wanted;
    std::size_t part = 0;  ///< The one that has the entity.
    std::optional<std::string> expected{};
    bool is_new = true;
    bool has_new_rival = false;
  };

  void plan_claims();
  error blame(std::size_t part, const error& refusal) const;
  error blame(const claim& refused, const error& refusal) const;

  std::vector<transaction_part> parts_;
  std::size_t entity_parts_ = 0;
  std::vector<transaction_request::part> sources_;                    // Empty for a diverted write.
  std::set<std::tuple<table_id, std::string, entity_key>> given_up_;  // Index, key and entity.
  std::size_t operations_ = 0;
  std::map<std::string, claim> claims_;  // By their stored keys, and in the order of their parts.

  std::string receipt_row_;
  std::uint64_t fingerprint_ = 0;
  request_id_kind id_kind_ = request_id_kind::given;
};

}  // namespace tablecast
