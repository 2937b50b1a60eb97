#pragma once

#include <tablecast/metrics.hpp>

#include <cereal/types/array.hpp>

#include <array>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace tablecast {

/// Names a shared log.
struct log_address {
  std::uint64_t id = 0;             ///< Random. 0 means that there is no such log.
  std::vector<std::string> etcd{};  ///< Empty for the etcd that coordinates the cluster.

  explicit operator bool() const { return id != 0; }
  bool operator==(const log_address&) const = default;
  void serialize(auto& archive) { archive(id, etcd); }
};

/// Encrypts the records of one shared log. Only the pool's replicas have it, and the catalog must
/// not, since that is kept where the log is.
using log_key = std::array<std::uint64_t, 4>;

/// A place between two records of a shared log.
struct log_offset {
  std::uint64_t records = 0;  ///< How many come before it.
  std::uint64_t bytes = 0;    ///< Their size.
  /// Tells who wrote the last of them, since a restored etcd gives their numbers again.
  std::uint64_t writer = 0;

  bool operator==(const log_offset&) const = default;
  void serialize(auto& archive) { archive(records, bytes, writer); }
};

/// The commit log of a replicated pool, which every node can read and one can append to. The calls
/// block, and throw `errc::unavailable` if they get no answer. `fence` and `append` must not
/// overlap.
class shared_log {
 public:
  struct record {
    std::string bytes;
    log_offset after;
  };

  struct page {
    enum class outcome : std::uint8_t {
      read,
      cut_off,  ///< The records that follow the offset have been trimmed, or it is not of this log.
      lost,     ///< The log is gone, or has gone back to before the offset.
    };

    outcome is = outcome::read;
    std::vector<record> records{};
    bool has_more = false;
  };

  struct extent {
    log_offset begin;
    log_offset end;
  };

  virtual ~shared_log() = default;

  /// Some of the records that follow the offset. There is at least one, unless the log ends there.
  virtual page read(const log_offset& after) = 0;

  /// Makes this object the only one that can append. Throws `errc::moved` if that has been done in
  /// a later epoch.
  virtual extent fence(std::uint64_t epoch, bool may_create) = 0;

  /// Returns once the record would survive the loss of any machine. Throws `errc::moved` if the log
  /// has been fenced again, and `outcome_unknown` if a reader may find the record. After any
  /// failure, it must be fenced before the next append.
  virtual log_offset append(std::string_view bytes) = 0;

  /// Gives up the records before the offset.
  virtual void trim(const log_offset& first_needed) = 0;

  virtual void erase() = 0;
};

/// Where a cluster's shared logs are. Thread-safe.
class log_store {
 public:
  virtual ~log_store() = default;

  /// It does not block. The result must not outlive this. Only its records need the key.
  virtual std::unique_ptr<shared_log> open(const log_address& log, const log_key& key) = 0;

  /// Gives back the space of trimmed records, and returns what an operator should mend. It blocks.
  /// Call it every second or two.
  virtual std::vector<problem> maintain() = 0;
};

}  // namespace tablecast
