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

/// Of one process since it opened the store. In a cluster, of the node that the caller is on or is
/// connected to.
struct store_metrics {
  std::vector<call_metrics> calls;
  std::vector<problem> problems;
};

}  // namespace tablecast
