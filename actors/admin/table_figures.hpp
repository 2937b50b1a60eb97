#pragma once

#include <tablecast/status.hpp>

#include "pool.hpp"
#include "table_record.hpp"

#include <chrono>
#include <map>
#include <mutex>

namespace tablecast {

struct node;

/// What a node knows of a table, beyond what its present ranges show.
struct table_figures {
  std::uint64_t entities = 0;
  bool is_exact = true;
  // Of the ranges that have since been split, merged or moved away.
  std::uint64_t operations = 0;
  std::uint64_t written_bytes = 0;

  /// A type other than DateTime that the expiry rule's property has in a sampled entity, or null.
  value_type unusable_expiry = value_type::null;

  void operator+=(const table_figures& more);
  void serialize(auto& archive) {
    archive(entities, is_exact, operations, written_bytes, unusable_expiry);
  }
};

/// Empty unless some of the table's entities will never expire because of their property's type.
std::optional<advice> advise_on_expiry(const table_record& table, const table_figures& figures);

using figures_by_table = std::map<table_id, table_figures>;

/// From every node.
figures_by_table sample_tables(const node& store);

/// Counts a table's first entities in each pool, and estimates the rest by their bytes. Keeping an
/// exact count would cost every write a read. Thread-safe.
class table_census {
 public:
  figures_by_table take(const node& store);

 private:
  struct count {
    table_figures found;
    std::string expiry_property;
    std::uint64_t pool_version = 0;
    std::chrono::steady_clock::time_point taken_at;
  };

  std::mutex mutex_;
  std::map<std::pair<pool_id, table_id>, count> recent_;
};

}  // namespace tablecast
