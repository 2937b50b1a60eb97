#pragma once

#include "supervisor/catalog_writer.hpp"

#include <functional>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace tablecast {

/// Changes pools and lookup maps, and has the nodes bring their ranges to where those want them.
class layout_definitions final : public layout_messages {
 public:
  layout_definitions(const node_context& context, cluster_surveys& surveys, catalog_writer& catalog,
                     std::stop_token stopping)
      : context_(context), surveys_(surveys), catalog_(catalog), stopping_(std::move(stopping)) {}

  future<void> handle(add_pool asked) override;
  future<void> handle(configure_pools asked) override;
  future<void> handle(reserve_pool asked) override;
  future<void> handle(drain_pool asked) override;
  future<void> handle(remove_pool asked) override;
  future<void> handle(rebalance asked) override;
  future<void> handle(assign_keys asked) override;
  future<void> handle(assign_default asked) override;

  /// Finishes the removals that were cut short.
  future<void> finish_removals();

 private:
  /// Gives the entries, from a function that gives the id for a pool's name.
  using entry_maker = std::function<std::vector<lookup_entry>(
      const std::function<std::optional<pool_id>(std::string_view)>&)>;

  future<void> change_pool(std::string name,
                           std::function<void(const catalog_snapshot&, pool_record&)> change);
  future<void> edit_map(std::string map, entry_maker make);
  future<void> destroy(pool_record pool);
  future<bool> give_back(pool_options settings);
  future<void> await_placement(std::string map);
  future<void> reconcile_everywhere(std::string map);
  future<void> ask_nodes_to_reconcile(std::string map);
  bool may_have_misplaced(const std::string& node, std::string_view map) const;
  void check_new(const pool_options& settings) const;

  const node_context context_;
  cluster_surveys& surveys_;
  catalog_writer& catalog_;
  const std::stop_token stopping_;
  range_locks adding_;  // Also for removing.
};

/// Has the node carry it out on which the survey saw its range.
future<void> send_decision(const node_context& context, const survey& seen, const decision& decided,
                           bool may_wait);

}  // namespace tablecast
