#pragma once

#include <tablecast/entity.hpp>

#include "support/child_process.hpp"

#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>

struct _mongoc_client_pool_t;  // NOLINT(bugprone-reserved-identifier,readability-identifier-naming)

namespace tablecast::bench {

/// Three mongod processes on loopback, with their default settings. Writes wait for a majority and
/// for the journal, and reads are of the primary. Failures are exceptions.
class mongodb_replica_set {
 public:
  /// Whether the PATH has mongod.
  static bool is_installed();

  /// Returns once it takes writes.
  explicit mongodb_replica_set(std::filesystem::path directory);

  /// Each makes the document at once. Any thread may call the result.
  std::function<void()> insert(const entity& row) const;
  std::function<void()> get(const entity& row) const;

  /// Returns what starts it again.
  std::function<void()> kill_primary();

  /// Returns once a write has reached all three.
  void await_all_members() const;

 private:
  void start(std::uint16_t port);

  const std::filesystem::path directory_;
  std::map<std::uint16_t, std::optional<examples::child_process>> members_;  ///< By port.
  std::shared_ptr<_mongoc_client_pool_t> clients_;
};

}  // namespace tablecast::bench
