#pragma once

#include <tablecast/backup.hpp>
#include <tablecast/deadline.hpp>
#include <tablecast/layout.hpp>
#include <tablecast/metrics.hpp>
#include <tablecast/pending.hpp>
#include <tablecast/result.hpp>
#include <tablecast/status.hpp>

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace tablecast {

namespace detail {
class backend;
}

/// The calls that show and change where a store keeps its data. `Reply` is `result` for `admin`,
/// whose calls block, and `pending` for `async_admin`. A handle is cheap to copy, and any thread
/// may use it.
///
/// Reads and writes go on during every change, and see it only as a short wait. A call that may
/// move data returns when the data has moved, and so has no deadline by default. A name that
/// matches no pool or map gives `errc::not_found`.
template <template <class> class Reply>
class basic_admin {
 public:
  explicit basic_admin(std::shared_ptr<detail::backend> backend) : backend_(std::move(backend)) {}

  Reply<store_status> status(deadline due = {}) const;

  /// The events whose numbers exceed `after`, oldest first. They outlive a restart.
  Reply<std::vector<event>> events(std::uint64_t after = 0, deadline due = {}) const;

  /// Latencies, failures, and what is wrong now. It is quick, and asks no other node.
  Reply<store_metrics> metrics(deadline due = {}) const;

  // Maintenance.

  /// Adds a backup of the whole store to a directory of backups, while it goes on serving. Only the
  /// files that are not there yet are copied. The path is one on the server, or on every node. Each
  /// partition is of one moment during the call, and the indexes agree with the tables.
  Reply<backup_info> backup(const std::filesystem::path& directory,
                            const backup_options& settings = backup_options(),
                            deadline due = deadline::never()) const;

  /// Reads everything, while writes go on: the files' checksums, whether each key is in exactly one
  /// range and each entity in its own, and whether indexes and views match their tables. Damage is
  /// in the report, and is no error.
  Reply<check_report> check(deadline due = deadline::never()) const;

  // Ranges. Those of an index or a view are under the name TABLE.INDEX, with hexadecimal keys.

  /// By shard, then by key.
  Reply<std::vector<range_info>> ranges(std::string_view table, deadline due = {}) const;

  /// Starts a new range at the key, copying nothing. The supervisor leaves this boundary alone.
  /// Fails with `errc::already_exists`.
  Reply<void> split(std::string_view table, const range_key& at,
                    deadline due = deadline::never()) const;

  /// Joins the range that starts at the key to the one before it. If they are on different pools,
  /// the smaller moves first. Fails with `errc::not_found`, or `in_use` if a lookup map needs the
  /// boundary.
  Reply<void> merge(std::string_view table, const range_key& at,
                    deadline due = deadline::never()) const;

  /// Moves the range that holds the key. The supervisor may move it again; only a lookup map pins.
  /// Fails with `errc::in_use` if a map pins it elsewhere.
  Reply<void> move(std::string_view table, const range_key& inside, std::string_view pool,
                   deadline due = deadline::never()) const;

  // Pools. A store always keeps one that is neither drained nor reserved, or says `errc::in_use`.

  /// Its directory must be absent or empty. The supervisor then gives it its share.
  Reply<void> add_pool(const pool_options& settings, deadline due = {}) const;

  /// Gives each open pool its share of every hashed table now, and finishes any moves that lookup
  /// maps and drained pools are still waiting for.
  Reply<void> rebalance(deadline due = deadline::never()) const;

  /// Moves out all that no lookup map sends to the pool, and keeps it out; or ends that.
  Reply<void> reserve_pool(std::string_view name, bool reserved = true,
                           deadline due = deadline::never()) const;

  /// Moves out every range and keeps the pool empty; or ends that. It resumes after a restart.
  /// Fails with `errc::in_use` while a lookup map names the pool.
  Reply<void> drain_pool(std::string_view name, bool drained = true,
                         deadline due = deadline::never()) const;

  /// Forgets a drained pool and deletes its files. Fails with `errc::in_use`.
  Reply<void> remove_pool(std::string_view name, deadline due = deadline::never()) const;

  // A cluster's nodes. docs/cluster.md says what the cluster does by itself.

  /// Has the cluster keep this many copies of each pool, on different nodes. They are built or
  /// deleted afterwards, which `status` shows.
  Reply<void> set_copies(std::uint32_t copies, deadline due = {}) const;

  /// Drains the node's own pools, and moves its copies of pools to other nodes; or ends that.
  Reply<void> drain_node(std::string_view name, bool drained = true,
                         deadline due = deadline::never()) const;

  /// Forgets a node that is gone for good, and frees its name. Its directory is refused from then
  /// on. Returns the ranges of which it had the only copy. Fails with `errc::in_use` while it is
  /// up, or, naming them, if there are such ranges and `settings` say nothing of them.
  Reply<std::vector<lost_range>> remove_node(std::string_view name,
                                             const removal_options& settings = removal_options(),
                                             deadline due = deadline::never()) const;

  /// Gives the cluster to an etcd that has lost its data. The nodes then fill it from their copies,
  /// once each is up or removed. Fails with `errc::invalid_argument` if etcd has another cluster.
  Reply<void> refound(deadline due = {}) const;

  // Lookup maps. An edit creates the map if it is absent, is stored whole (in a cluster, in
  // parts), and then moves the data of every table that uses the map. It resumes after a restart.

  /// Pins each shard key to its pool.
  Reply<void> assign(std::string_view map, const std::vector<assignment>& edits,
                     deadline due = deadline::never()) const;

  /// Pins all the keys that have no entry. An empty `pool` leaves them to the supervisor.
  Reply<void> assign_default(std::string_view map, std::string_view pool,
                             deadline due = deadline::never()) const;

  Reply<lookup_map> get_map(std::string_view name, deadline due = {}) const;

  /// In alphabetical order.
  Reply<std::vector<std::string>> list_maps(deadline due = {}) const;

  // Annotations. An empty `table` means the store itself.

  /// Stores up to 64 KiB under a name of letters, digits, `-` and `_`. Empty text erases it, as
  /// does dropping its table.
  Reply<void> annotate(std::string_view table, std::string_view name, std::string_view text,
                       deadline due = {}) const;

  Reply<annotation_map> annotations(std::string_view table, deadline due = {}) const;

 protected:
  const std::shared_ptr<detail::backend>& backend() const { return backend_; }

 private:
  std::shared_ptr<detail::backend> backend_;
};

extern template class basic_admin<result>;
extern template class basic_admin<pending>;

using async_admin = basic_admin<pending>;

/// From `store::admin`. See `basic_admin`.
class admin : public basic_admin<result> {
 public:
  using basic_admin::basic_admin;

  async_admin async() const { return async_admin(backend()); }
};

}  // namespace tablecast
