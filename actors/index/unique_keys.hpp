#pragma once

#include "data_source.hpp"
#include "protocol/node_context.hpp"

#include <optional>
#include <stop_token>
#include <string>
#include <vector>

namespace tablecast {

/// An entity with a key of a unique index that is not local.
struct unique_key {
  table_id table = 0;
  table_id index = 0;
  std::string key;
  entity_key entity;

  bool operator==(const unique_key&) const = default;
};

std::string describe_duplicate(const index_shape& index, const entity_key& entity,
                               const entity_key& holder);

/// Compares the claims of one such index with its table's entities. The calls block, and their
/// failures are exceptions.
///
/// A claim counts only while its holder is stored with the key. To take one over, or to erase it,
/// read it, then see that the holder lacks the key, and then swap it on condition that it is
/// unchanged. A holder that gains the key in between makes a new claim.
class unique_keys {
 public:
  unique_keys(const node_context& context, data_source& source, table_id table,
              std::shared_ptr<const index_shape> index, time_point due, std::stop_token stop)
      : context_(context),
        source_(source),
        table_(table),
        index_(std::move(index)),
        due_(due),
        stop_(std::move(stop)) {}

  /// Whether each entity has its key. One that has expired is deleted first, so that a clock which
  /// is put back cannot bring a duplicate to light.
  std::vector<bool> are_held(const std::vector<unique_key>& keys) const;

  /// The entities, from that stored key on, that have one of the keys.
  std::vector<unique_key> search(const std::vector<unique_key>& keys, std::string from) const;

  /// For the backfill. Throws `errc::unique_violation`, which names the duplicates among them.
  void claim(std::vector<unique_key> keys) const;

  /// Erases the claims that these entities have left behind.
  void release(std::vector<unique_key> keys) const;

 private:
  using stored_claims = std::vector<std::optional<std::string>>;

  found_entities read_entities(const std::vector<entity_key>& keys) const;
  stored_claims read_claims(const std::vector<unique_key>& keys) const;
  std::optional<std::string> read_final_claim(const unique_key& key) const;
  void write(const internal_write& work) const;

  const node_context& context_;
  data_source& source_;
  const table_id table_;
  const std::shared_ptr<const index_shape> index_;
  const time_point due_;
  const std::stop_token stop_;
};

}  // namespace tablecast
