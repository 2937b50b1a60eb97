#pragma once

#include "range.hpp"
#include "table_record.hpp"
#include "text.hpp"
#include "wire.hpp"

#include <cereal/types/map.hpp>

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

namespace tablecast {

/// What a node says of itself. A range takes its node's clock along when it moves, so of two cards
/// that claim the same keys, the later is right.
struct node_card {
  std::string name;
  std::string address;
  datetime as_of;
  std::vector<placed_range> ranges;
};

/// One election of a supervisor.
struct reign {
  std::uint64_t term = 0;  ///< The revision at which etcd recorded it.
  std::string node{};
};

/// The part of a table's record that says which shard a key is in.
struct table_route : table_record {};

/// The reply to the call `layout`.
struct cluster_layout {
  std::string teller{};
  std::vector<node_card> nodes{};
  reign supervisor{};
  std::uint64_t definitions = 0;  ///< The version of `tables`.
  std::vector<table_route> tables{};
};

inline constexpr std::string_view layout_call = "layout";

void serialize(auto& archive, node_card& card) {
  archive(card.name, card.address, card.as_of, card.ranges);
}

void serialize(auto& archive, reign& elected) { archive(elected.term, elected.node); }

void serialize(auto& archive, table_route& table) {
  shard_key_rule& rule = table.shard_key;
  archive(table.id, table.name, table.strategy, rule.taken, rule.delimiter, rule.length,
          table.shards, table.suffix_shards, table.is_reference);
  if (table.strategy == sharding::hash && table.shards == 0)
    throw_malformed("a table has no shard");
}

void serialize(auto& archive, cluster_layout& layout) {
  archive(layout.teller, layout.nodes, layout.supervisor, layout.definitions, layout.tables);
}

/// Where a cluster's ranges are, as last heard. It may be stale, since a node serves only what its
/// own pools say that it has. Thread-safe.
class cluster_map {
 public:
  struct entry : placed_range {
    std::string node;
  };

  /// Each keeps whatever is newer.
  void learn(const cluster_layout& told);
  void learn(const std::vector<node_card>& cards);
  void learn(const reign& elected);

  cluster_layout layout() const;
  reign supervisor() const;
  std::vector<std::string> nodes() const;
  std::shared_ptr<const node_card> card_of(std::string_view node) const;
  std::shared_ptr<const table_route> table(std::string_view name) const;

  /// Empty while the range is between two nodes.
  std::optional<entry> find_range(const range_place& place) const;

  /// Those that start inside the region, in key order.
  std::vector<entry> ranges_in(const region& keys) const;

 private:
  void rebuild_ranges();

  mutable std::mutex mutex_;
  std::map<std::string, std::shared_ptr<const node_card>, std::less<>> cards_;
  std::map<position, entry, std::less<>> ranges_;
  reign supervisor_;
  std::uint64_t definitions_ = 0;
  std::map<std::string, std::shared_ptr<const table_route>, less_ignoring_case> tables_;
};

}  // namespace tablecast
