#pragma once

#include "index/follower.hpp"
#include "protocol/node_context.hpp"

#include <memory>
#include <optional>
#include <stop_token>
#include <utility>
#include <vector>

namespace tablecast {

/// Keeps this node's copy of a reference table, in a database apart from its pools.
class reference_follower final : public follower {
 public:
  reference_follower(const node_context& context, data_source& source, table_id table,
                     pool_ptr copies)
      : context_(context),
        source_(source),
        table_(context.map.table(table)),
        copies_(std::move(copies)) {}

  /// Withdraws the copy.
  ~reference_follower() override { offer(nullptr); }

  future<bool> step(std::stop_token stop) override;
  std::optional<datetime> position() const override { return position_; }
  void note_outcome(const error& outcome) override;

  /// Each batch stores its position, and the table's feed keeps the log.
  future<void> checkpoint() override { return ready_future(); }

  /// The tables of which the database has anything. It reads the disk.
  static std::vector<table_id> tables_in(const pool& copies);
  static effects erasure_of_copy(table_id table);

 private:
  // These block.
  bool advance(const std::stop_token& stop);
  void copy_afresh(const std::stop_token& stop);
  datetime replay(datetime after, datetime through, bool is_whole);

  void serve_copy();
  void offer(std::shared_ptr<const served_range> whole);

  const node_context context_;
  data_source& source_;
  const range_map::table_ptr table_;
  const pool_ptr copies_;
  std::optional<datetime> position_;  // Empty until the copy is whole.
};

}  // namespace tablecast
