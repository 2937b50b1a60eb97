#pragma once

#include "faults/breach.hpp"
#include "faults/deployment.hpp"

#include <atomic>
#include <chrono>
#include <functional>
#include <random>

namespace tablecast::testing {

/// What one thread of a workload works with.
struct worker {
  std::size_t draw(std::size_t choices) { return dice() % choices; }

  const deployment& site;
  std::unique_ptr<client> rows;
  std::mt19937_64 dice;
};

/// Work with an invariant that a lost, repeated or half-done write would break. It knows nothing of
/// faults. Its calls throw a `breach`, or let through the `tablecast::exception` of a failed call.
class workload {
 public:
  struct manner {
    std::string_view name;
    std::size_t threads = 2;
    std::chrono::milliseconds rest{};  ///< Between two steps of a thread.
  };

  explicit workload(manner given) : is(given) {}
  virtual ~workload() = default;

  virtual void set_up(worker& /*self*/) {}

  /// Thread-safe.
  virtual void step(worker& self) = 0;

  /// No step is under way, though a write whose outcome was unknown may still land.
  virtual void check(worker& /*self*/) {}

  /// Checks a store that was restored from a backup, which may be from any moment.
  virtual void check_restored(const store& /*copy*/) {}

  const manner is;

  /// Rises just before each backfill, backup or drop, so that a fault can aim at one.
  std::atomic<std::uint64_t> long_calls = 0;
};

/// Every entity of the shared table has the Int32 `n`, which the indexes and the view are of.
inline std::int32_t number_in(const entity& row) { return row["n"].as<std::int32_t>(); }

inline error outcome_of_call(const std::function<void()>& call) {
  return detail::capture<void>(call).error();
}

// On the shared table. Every PartitionKey is a workload's name and a digit.
std::unique_ptr<workload> transfers();
std::unique_ptr<workload> ring();
std::unique_ptr<workload> appends();
std::unique_ptr<workload> registers();

// On both tables.
std::unique_ptr<workload> wire_transfers();
std::unique_ptr<workload> write_skew();
std::unique_ptr<workload> unique_claims();

/// The entities that `wire_transfers` locks.
std::vector<table_key> wired_accounts();

// Beside them.
std::unique_ptr<workload> reshaping();
std::unique_ptr<workload> backfills();
std::unique_ptr<workload> backups();
std::unique_ptr<workload> drops();

inline constexpr std::size_t partitions_each = 3;

inline std::string partition_of(std::string_view workload_name, std::size_t number) {
  return fmt::format("{}{}", workload_name, number);
}

}  // namespace tablecast::testing
