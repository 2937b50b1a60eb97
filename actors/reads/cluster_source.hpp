#pragma once

#include "reads/log_service.hpp"
#include "reads/multi_get_service.hpp"
#include "reads/remote_snapshots.hpp"

#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <utility>
#include <vector>

namespace tablecast {

/// Reads a table's ranges and change log, on whichever nodes they are.
class cluster_source final : public data_source {
 public:
  cluster_source(const node_context& context, const log_service& own_log, key_locks& locks,
                 std::stop_token closing)
      : data_source(context.settings, context.nodes.name(), context.map, context.clock,
                    context.workers, context.log),
        nodes_(context.nodes),
        own_log_(own_log),
        snapshots_(context),
        multi_gets_(context, *this, locks, std::move(closing)) {}

  // The cursors hold remote snapshots.
  ~cluster_source() override { cursors.close_all(); }

  std::unique_ptr<range_snapshot> open_remote(const range_place& place,
                                              expired_rows expired) override {
    return snapshots_.open(place, expired);
  }
  std::vector<found_entities> get_many(const std::vector<keys_in_table>& wanted,
                                       expired_rows expired, time_point due,
                                       const std::stop_token& stop) override {
    return multi_gets_.get_many(wanted, expired, due, stop);
  }
  std::optional<range_span> find_remote(const range_place& place) const override;
  std::vector<range_span> spans_of(table_id table) override;

  using data_source::end_of_log;
  future<log_end> end_of_log(table_id table, bool must_sync) override;
  datetime read_log(table_id table, datetime after, datetime through, log_read how,
                    const change_log::visitor& visit) override;
  future<std::vector<consumer_record>> locate_consumers(
      std::vector<consumer_record> stored) override;
  future<datetime> close_log(table_id table, datetime through) override;
  future<void> watch_log(table_id table, datetime after, time_point until,
                         std::stop_token stop) override;
  future<std::optional<datetime>> await_index(table_id table, table_id index, datetime position,
                                              time_point until, std::stop_token stop) override;

  void renew_snapshots() { snapshots_.renew(); }
  multi_get_service& multi_gets() { return multi_gets_; }

 private:
  using holder = std::pair<std::string, log_part>;

  /// The nodes that have the table's ranges, this one last. Throws `errc::moved` if a range is
  /// between two.
  std::vector<holder> holders_of(table_id table) const;

  /// `send` is called with each holder.
  template <class Reply>
  future<std::vector<std::pair<log_part, Reply>>> ask_holders(
      table_id table, std::function<future<Reply>(const holder&)> send);

  future<log_end> end_on_all_nodes(table_id table, bool must_sync);
  /// Empty if the table is not all here.
  std::optional<datetime> read_own_log(table_id table, datetime after, datetime through,
                                       log_read how, const change_log::visitor& visit) const;

  messenger& nodes_;
  const log_service& own_log_;
  remote_snapshots snapshots_;
  multi_get_service multi_gets_;
};

}  // namespace tablecast
