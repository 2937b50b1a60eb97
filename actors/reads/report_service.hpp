#pragma once

#include "catalog/catalog.hpp"
#include "reads/entity_counter.hpp"

#include <cstdint>
#include <stop_token>
#include <utility>

namespace tablecast {

/// What this node says of its own pools. Thread-safe.
class report_service final : public report_messages {
 public:
  report_service(const node_context& context, const catalog& records, std::stop_token closing)
      : context_(context), records_(records), closing_(std::move(closing)) {}

  future<std::uint64_t> handle(measure_keys asked) override;
  future<survey> handle(describe_layout asked) override;
  future<statistics_by_table> handle(count_entities asked) override;
  future<inspect_pools::reply> handle(inspect_pools asked) override;

 private:
  const node_context context_;
  const catalog& records_;
  const std::stop_token closing_;
  entity_counter counter_;
};

}  // namespace tablecast
