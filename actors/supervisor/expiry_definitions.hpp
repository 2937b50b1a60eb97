#pragma once

#include "supervisor/catalog_writer.hpp"

#include <cstdint>
#include <optional>
#include <stop_token>
#include <utility>

namespace tablecast {

/// Changes tables' rules of expiry, and deletes what they have expired.
class expiry_definitions final : public expiry_messages {
 public:
  expiry_definitions(const node_context& context, data_source& source, cluster_surveys& surveys,
                     catalog_writer& catalog, std::uint64_t term, std::stop_token stopping)
      : context_(context),
        source_(source),
        surveys_(surveys),
        catalog_(catalog),
        term_(term),
        stopping_(std::move(stopping)) {}

  future<void> handle(set_expiry asked) override;
  future<double> handle(sweep_expired asked) override;

  /// Deletes what the table's previous rule had expired, if it has one, and then forgets that rule.
  future<void> finish_change(table_id table);

  /// If a clock that was ahead has ended the previous rule in the future, ends it now.
  future<void> correct_end_of_rule(range_map::table_ptr table);

 private:
  future<bool> replace_rule(table_id table, expiry_rule rule);
  future<void> replace_previous(table_id table, ended_rule previous,
                                std::optional<ended_rule> next);
  future<double> sweep(table_id table, expiry_policy policy, datetime until);
  future<void> warn_of_unusable_property(table_id table);

  const node_context context_;
  data_source& source_;
  cluster_surveys& surveys_;
  catalog_writer& catalog_;
  const std::uint64_t term_;
  const std::stop_token stopping_;
};

}  // namespace tablecast
