#pragma once

#include <tablecast/backup.hpp>

#include "range.hpp"

namespace tablecast {

struct node;

/// What one node's pools hold, or several nodes'.
struct pool_findings {
  std::vector<placed_range> ranges;
  std::uint64_t entities = 0;
  std::vector<std::string> faults;

  void operator+=(const pool_findings& more);
  void serialize(auto& archive) { archive(ranges, entities, faults); }
};

/// Reads the stored descriptors of this node's pools, and if asked, every file and row.
pool_findings inspect_pools(const node& store, bool reads_everything);

/// As `admin::check`. Both block, and failures are exceptions.
check_report check_store(node& store);

}  // namespace tablecast
