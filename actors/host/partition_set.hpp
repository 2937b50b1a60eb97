#pragma once

#include "partition/write_path.hpp"

#include <map>
#include <memory>
#include <vector>

namespace tablecast {

/// Keeps a partition actor for each of this node's ranges, restarts any that fails, and publishes
/// where reads and writes go. Calls that overlap must concern different keys, within one table.
class partition_set final : public partition_messages {
 public:
  partition_set(const node_context& context, range_map& routes, write_path& writes,
                pool_context& pools)
      : context_(context),
        routes_(routes),
        writes_(writes),
        locks_(pools.locks),
        intents_(pools.intents) {}

  future<void> handle(write_rows asked) override;
  future<void> handle(restart_partition asked) override;
  future<void> handle(log_range_writes asked) override;
  future<void> handle(hold_range_writes asked) override;

  /// Sends the region's writes to a new actor for each span, which keeps them until `serve`. Ends
  /// when the region's earlier actors have handed all their writes to their pools, and have ended.
  future<void> hold(const region& keys, const std::vector<range_span>& spans);
  bool is_held(const range_span& span) const;

  /// Ends the generations that were serving the region, and starts these, whose spans are held. If
  /// a table is given, it is published with them. Ranges whose pool has left the node are dropped.
  void serve(const region& keys, const std::vector<hosted_range>& ranges,
             const range_map::table_ptr& table = nullptr);

  /// Holds and serves. With no ranges, it lets accepted writes finish, and takes the region away.
  future<void> replace(region keys, std::vector<hosted_range> ranges,
                       range_map::table_ptr table = nullptr);

  /// Serves these ranges of one table, none of which the node serves yet.
  void add(const pool_ptr& home, const write_rules& rules, std::vector<range_descriptor> ranges);

  /// Takes the pool's ranges of the table away at once. Ends when their actors have.
  future<void> withdraw(const pool_ptr& home, table_id table);

  /// Give it a range's stored intents before that is served. It forgets them when the range leaves.
  intent_set& intents() { return intents_; }

  /// Of the index whose rows the table has. It goes with each range that moves.
  fencing_token last_batch(table_id table) const;
  void note_batch(table_id table, const fencing_token& token);

 private:
  /// Tells which of a region's spans are meant.
  using selection = std::function<bool(const range_span&)>;

  future<void> hold_some(const region& keys, const selection& is_replaced,
                         const std::vector<range_span>& spans);
  void serve_some(const region& keys, const selection& is_replaced,
                  const std::vector<hosted_range>& ranges, const range_map::table_ptr& table);
  future<void> send_rows_between_transactions(internal_write work);
  future<void> send_rows(internal_write work, key_locks::handle lock);
  std::shared_ptr<partition_inbox> inbox_of(const range_span& span) const;

  const node_context context_;
  range_map& routes_;
  write_path& writes_;
  key_locks& locks_;
  intent_set& intents_;
  std::map<table_id, fencing_token> last_batches_;
};

}  // namespace tablecast
