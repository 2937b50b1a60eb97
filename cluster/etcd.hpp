#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

namespace tablecast::cluster {

/// The keys of one cluster in etcd. Any thread may call it. The calls block, and throw
/// `errc::outcome_unknown` if a write may have taken effect. Otherwise they throw
/// `errc::unavailable`, or `limit_reached` for a transaction that is too large.
class etcd {
 public:
  using revision = std::int64_t;
  using lease_id = std::int64_t;

  static constexpr std::size_t operations_max = 128;
  static constexpr std::chrono::seconds lease_time{2};  ///< The shortest that etcd grants.

  struct entry {
    std::string key;
    std::string value;
    revision created = 0;
    lease_id lease = 0;
  };

  /// That the key has this value, or was created at this revision, which is 0 if it is absent.
  struct condition {
    std::string key;
    std::variant<revision, std::string> expected = revision{0};
  };

  struct operation {
    enum class kind : std::uint8_t { get, put, erase };

    kind is = kind::get;
    std::string key;
    std::string end{};  ///< If set, the operation is on all the keys up to this one.
    std::string value{};
    lease_id lease = 0;
    // For a get.
    revision changed_after = 0;
    revision as_of = 0;
    std::int64_t limit = 0;
  };

  static operation get(std::string key) { return {operation::kind::get, std::move(key)}; }
  static operation get_under(const std::string& prefix);
  static operation erase(std::string key) { return {operation::kind::erase, std::move(key)}; }
  static operation erase_under(const std::string& prefix);
  static operation put(std::string key, std::string value, lease_id lease = 0) {
    return {operation::kind::put, std::move(key), "", std::move(value), lease};
  }

  struct transaction {
    std::vector<condition> when{};
    std::vector<operation> then{};
    std::vector<operation> otherwise{};
    /// Whether its conditions make it harmless to carry it out twice. It may then be sent to
    /// several members, and the outcome may be that of a repeat. It is given up sooner than other
    /// calls.
    bool is_repeatable = false;
  };

  struct outcome {
    bool succeeded = false;
    revision at = 0;
    std::vector<std::vector<entry>> found;  ///< For each operation that was carried out.
  };

  struct lease {
    lease_id id = 0;
    std::chrono::seconds ttl{};  ///< What etcd granted, which may be longer than what was asked.
  };

  /// Of the members that vote.
  struct member_count {
    std::size_t all = 0;
    std::size_t answering = 0;
  };

  virtual ~etcd() = default;

  virtual outcome transact(const transaction& asked) = 0;

  virtual lease grant_lease(std::chrono::seconds wanted) = 0;

  /// Renews the lease and returns its TTL. Empty if it has expired.
  virtual std::optional<std::chrono::seconds> keep_alive(lease_id id) = 0;

  /// Does nothing if the lease has expired.
  virtual void revoke(lease_id id) = 0;

  /// The alarms that any member has raised, such as "NOSPACE", each once.
  virtual std::vector<std::string> alarms() = 0;

  /// Asks each member whether it is up and has a leader. A member that none of the client's URLs
  /// reaches counts as not answering: the URLs that members advertise are not tried.
  virtual member_count count_members() = 0;

  /// Frees the space of the values that were replaced or erased before that revision, under every
  /// prefix. It does nothing if that has been done.
  virtual void compact(revision before) = 0;

  /// Makes the calls that are under way, and all later ones, fail at once.
  virtual void close() = 0;
};

}  // namespace tablecast::cluster
