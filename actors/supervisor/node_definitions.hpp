#pragma once

#include "supervisor/layout_definitions.hpp"
#include "supervisor/lost_ranges.hpp"
#include "supervisor/replica_driver.hpp"

namespace tablecast {

/// Changes how many replicas a pool has, and drains and removes nodes.
class node_definitions final : public node_messages {
 public:
  node_definitions(const node_context& context, coordinator& agreed, catalog_writer& catalog,
                   layout_definitions& layout, replica_driver& replicas, lost_ranges& losses,
                   std::stop_token stopping)
      : context_(context),
        coordinator_(agreed),
        catalog_(catalog),
        layout_(layout),
        replicas_(replicas),
        losses_(losses),
        stopping_(std::move(stopping)) {}

  future<void> handle(set_copies asked) override;
  future<void> handle(review_replicas /*asked*/) override { return replicas_.review(); }
  future<void> handle(drain_node asked) override;
  future<remove_node::reply> handle(remove_node asked) override;

 private:
  /// As the catalog spells it. Throws `errc::not_found`.
  std::string node_called(std::string_view name) const;

  future<void> await_replicas_leaving(std::string node);
  void check_loss_is_accepted(const std::set<pool_id>& lost, const remove_node& asked) const;

  const node_context context_;
  coordinator& coordinator_;
  catalog_writer& catalog_;
  layout_definitions& layout_;
  replica_driver& replicas_;
  lost_ranges& losses_;
  const std::stop_token stopping_;
  range_locks removing_;
};

}  // namespace tablecast
