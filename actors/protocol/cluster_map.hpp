#pragma once

#include "pool/range.hpp"
#include "rows/table_record.hpp"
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

/// What a node says of itself. A range takes its node's clock along when it moves, so of two
/// descriptors that claim the same keys, the later is right.
struct node_descriptor {
  std::string name;
  std::string address{};
  datetime as_of{};
  std::vector<placed_range> ranges{};

  /// On the node itself, the version of its routing table that this shows. It is not sent.
  std::optional<std::uint64_t> ranges_version{};
};

/// One election of a supervisor.
struct election {
  std::uint64_t term = 0;
  std::string node{};

  bool operator==(const election&) const = default;
};

/// The part of a table's record that says which shard a key is in.
struct table_route : table_record {};

struct pool_route {
  std::string leader;  ///< Empty between two.
  bool is_replicated = false;

  bool operator==(const pool_route&) const = default;
  void serialize(auto& archive) { archive(leader, is_replicated); }
};

/// The reply to the call `layout`.
struct cluster_layout {
  std::string teller{};
  std::vector<node_descriptor> nodes{};
  election supervisor{};
  std::uint64_t definitions = 0;  ///< The version of `tables` and `pools`.
  std::vector<table_route> tables{};
  std::map<pool_id, pool_route> pools{};  ///< A server of format 1 does not send them.
};

inline constexpr std::string_view layout_call = "layout";

void serialize(auto& archive, node_descriptor& descriptor) {
  archive(descriptor.name, descriptor.address, descriptor.as_of, descriptor.ranges);
}

void serialize(auto& archive, election& elected) { archive(elected.term, elected.node); }

void serialize(auto& archive, table_route& table) {
  shard_key_rule& rule = table.shard_key;
  archive(table.id, table.name, table.strategy, rule.taken, rule.delimiter, rule.length,
          table.shards, table.suffix_shards, table.is_reference);
  if (table.strategy == sharding::hash && table.shards == 0)
    throw_malformed("a table has no shard");
}

void serialize(auto& archive, cluster_layout& layout) {
  archive(layout.teller, layout.nodes, layout.supervisor, layout.definitions, layout.tables);
  if (has_more(archive)) archive(layout.pools);
}

/// Where a cluster's ranges are, as last heard. It may be stale, since a node serves only what its
/// own pools say that it has. Thread-safe.
class cluster_map {
 public:
  struct entry : placed_range {
    std::string node;
    bool is_replicated = false;
  };

  /// Each keeps whatever is newer.
  void learn(const cluster_layout& told);
  void learn(const std::vector<node_descriptor>& descriptors);
  void learn(const election& elected);
  void learn_address(const std::string& node, const std::string& address);

  /// As `learn`, for a node's reply to a question that was asked while the map held `asked_with`
  /// for it. What the node says of itself is then newer even if its date is earlier, as it can be
  /// after a crash with a clock that was ahead.
  void learn_reply(const cluster_layout& told,
                   const std::shared_ptr<const node_descriptor>& asked_with);

  cluster_layout layout() const;
  election supervisor() const;

  /// Whether a pool that is out of reach may soon be served by another node.
  bool has_replicas() const;

  std::vector<std::string> nodes() const;
  std::shared_ptr<const node_descriptor> descriptor_of(std::string_view node) const;
  std::shared_ptr<const table_route> table(std::string_view name) const;

  /// Empty while the range is between two nodes.
  std::optional<entry> find_range(const range_place& place) const;

  /// Those that start inside the region, in key order.
  std::vector<entry> ranges_in(const region& keys) const;

 private:
  void rebuild_ranges();

  mutable std::mutex mutex_;
  std::map<std::string, std::shared_ptr<const node_descriptor>, std::less<>> descriptors_;
  std::map<position, entry, std::less<>> ranges_;
  election supervisor_;
  std::uint64_t definitions_ = 0;
  std::map<pool_id, pool_route> pools_;
  std::map<std::string, std::shared_ptr<const table_route>, less_ignoring_case> tables_;
};

}  // namespace tablecast
