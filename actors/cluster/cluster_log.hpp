#pragma once

#include "cluster/switchboard.hpp"

namespace tablecast::cluster {

/// A table's change log, put together from the nodes that have its ranges. A range's entries go
/// with it when it moves, so each node answers for the spans that it has now, and for no others.
/// `peers` has the contracts. Thread-safe.
class cluster_log {
 public:
  cluster_log(node& store, const standing& self, switchboard& board, catalog_mirror& mirror,
              own_card& card);

  log_end end(table_id table);
  std::optional<datetime> last_entry(table_id table, datetime through);
  void close(table_id table, datetime through);
  datetime read(table_id table, datetime after, datetime through, const change_log::visitor& visit);

 private:
  using spans = std::vector<range_span>;

  /// Makes the call of each node, with its spans and then the arguments.
  template <class T, class... Arguments>
  std::vector<T> ask_holders(table_id table, std::uint32_t shards,
                             const peer_call<T(spans, Arguments...)>& call,
                             const Arguments&... arguments);
  std::map<std::string, spans> holders_of(table_id table, std::uint32_t shards);

  /// A shard that is added later has only later entries.
  std::uint32_t shards_through(table_id table, datetime through);

  node& store_;
  const standing& self_;
  switchboard& board_;
  own_card& card_;
};

}  // namespace tablecast::cluster
