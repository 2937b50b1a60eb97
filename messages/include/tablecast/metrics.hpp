#pragma once

#include <tablecast/result.hpp>

#include <chrono>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace tablecast {

/// The calls of one kind, from their start in the store's process until their outcome.
struct call_metrics {
  struct bucket {
    std::chrono::microseconds at_most{};
    std::uint64_t calls = 0;  ///< Including those of the buckets before it.
  };

  std::string kind;  ///< "write", "get", "query" or "change".
  std::uint64_t calls = 0;
  std::chrono::nanoseconds total_time{};
  std::vector<bucket> latencies{};
  std::map<errc, std::uint64_t> failures{};
};

/// Something that is wrong now, and that somebody may have to mend.
struct problem {
  std::string subject;  ///< Such as "pool archive".
  std::string message;
  bool stops_writes = false;
};

/// The part of a table that one node holds.
struct table_metrics {
  std::string name;
  std::uint64_t ranges = 0;
  std::uint64_t stored_bytes = 0;

  /// These two include what the node did for ranges that were since split, merged or moved away.
  std::uint64_t operations = 0;
  std::uint64_t written_bytes = 0;
};

struct pool_metrics {
  std::string name;
  std::uint64_t capacity = 0;
  std::uint64_t ranges = 0;
  std::uint64_t stored_bytes = 0;
  std::uint64_t queued_bytes = 0;
};

/// Of one process since it opened the store. In a cluster, of the node that the caller is on or is
/// connected to.
struct store_metrics {
  std::vector<call_metrics> calls;
  std::vector<problem> problems;
  std::vector<table_metrics> tables{};
  std::vector<pool_metrics> pools{};  ///< Only the node's own.
  bool is_supervisor = true;          ///< Always true outside a cluster.
};

}  // namespace tablecast
