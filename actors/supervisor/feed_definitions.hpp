#pragma once

#include "supervisor/catalog_writer.hpp"

#include <stop_token>
#include <utility>

namespace tablecast {

/// Enables and disables change feeds, declares their consumers, and moves their horizons on.
class feed_definitions final : public feed_messages {
 public:
  feed_definitions(const node_context& context, data_source& source, catalog_writer& catalog,
                   index_runner& indexes, std::stop_token stopping)
      : context_(context),
        source_(source),
        catalog_(catalog),
        indexes_(indexes),
        stopping_(std::move(stopping)) {}

  future<void> handle(set_feed asked) override;
  future<void> handle(ensure_consumer asked) override;
  future<void> handle(drop_consumer asked) override;
  future<void> handle(store_consumer_positions asked) override;
  future<void> handle(release_logs asked) override;

  /// Lets go of the entries that are older than the feed's retention, and that no consumer needs.
  future<void> advance_horizon(range_map::table_ptr table);

 private:
  future<void> store_positions(range_map::table_ptr table);
  future<void> await_indexes(range_map::table_ptr table, time_point until);

  const node_context context_;
  data_source& source_;
  catalog_writer& catalog_;
  index_runner& indexes_;
  const std::stop_token stopping_;
};

}  // namespace tablecast
