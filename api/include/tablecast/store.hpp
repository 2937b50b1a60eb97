#pragma once

#include <tablecast/admin.hpp>
#include <tablecast/deadline.hpp>
#include <tablecast/layout.hpp>
#include <tablecast/listener.hpp>
#include <tablecast/network.hpp>
#include <tablecast/options.hpp>
#include <tablecast/pending.hpp>
#include <tablecast/result.hpp>
#include <tablecast/store_transaction.hpp>
#include <tablecast/table.hpp>
#include <tablecast/transaction_scope.hpp>

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tablecast {

namespace detail {
struct store_internals;
}

// Default arguments of aggregate types are spelt `type()` in every call that can be awaited: inside
// a `co_await`, g++ 12 destroys the members of a braced one twice.

/// The calls on a store. `Reply` is `result` for `store`, whose calls block, and `pending` for
/// `async_store`. A handle is cheap to copy, and any thread may use it.
///
/// A table's name is 3 to 63 letters and digits, and starts with a letter. Case is kept, but
/// ignored when names are compared.
template <template <class> class Reply>
class basic_store {
 public:
  explicit basic_store(std::shared_ptr<detail::backend> backend) : backend_(std::move(backend)) {}

  /// Fails with `errc::table_exists`.
  Reply<table> create_table(std::string_view name, const table_options& layout = table_options(),
                            deadline due = {}) const;

  /// Creates the table unless it exists, in which case `layout` is ignored.
  Reply<table> ensure_table(std::string_view name, const table_options& layout = table_options(),
                            deadline due = {}) const;

  /// Fails with `errc::table_not_found`.
  Reply<table> open_table(std::string_view name, deadline due = {}) const;

  /// In alphabetical order.
  Reply<std::vector<std::string>> list_tables(deadline due = {}) const;

  /// Takes the same short time for any size, and frees the name at once. The disk space comes back
  /// in the background.
  Reply<void> drop_table(std::string_view name, deadline due = {}) const;

  /// Applies all of the transaction or none. It is serializable with all other transactions, and
  /// with every call on one partition. Returns the ETag that each operation leaves: `etag::any()`
  /// for a check or a delete. When one operation is at fault, `error::operation` gives its index.
  ///
  /// It waits for the transactions that hold its entities, in order of arrival. It may overtake the
  /// caller's earlier calls that have yet to end, and they may overtake it.
  Reply<std::vector<etag>> commit(const store_transaction& whole, deadline due = {}) const {
    return send(whole, /*is_from_function=*/false, due);
  }

  /// As `table::get_many`, for entities of any tables. It never shows part of a transaction.
  Reply<std::vector<std::optional<entity>>> get_many(const std::vector<table_key>& keys,
                                                     deadline due = {}) const;

 protected:
  const std::shared_ptr<detail::backend>& backend() const { return backend_; }
  Reply<std::vector<etag>> send(const store_transaction& whole, bool is_from_function,
                                const deadline& due) const;

 private:
  std::shared_ptr<detail::backend> backend_;
};

extern template class basic_store<result>;
extern template class basic_store<pending>;

using async_store = basic_store<pending>;

/// A set of tables. It stays open until `close`, or until its last handle and table are gone.
/// In a forked child, its calls fail with `errc::closed`.
class store : public basic_store<result> {
 public:
  using basic_store::basic_store;

  /// Opens the store in a directory, and recovers it if it was not closed. Only one `store` at a
  /// time can hold a directory. Fails with `errc::locked`, `store_not_found`,
  /// `incompatible_format`, `corruption`, `io_error`, `disk_full` or `invalid_argument`; or with
  /// `in_use` if it is a copy that would share a pool with the original.
  static result<store> open(const std::filesystem::path& directory, const options& settings = {});

  /// For tests: a new, empty store that touches no file, and is gone once it closes. All else is as
  /// on a disk, but that it cannot be backed up. `memory_budget` does not bound its data.
  static result<store> open_in_memory(const options& settings = {});

  /// Reaches the store that listens at "tcp://HOST:PORT". Every call then works as it does on an
  /// embedded store, and may also end as `errc::unavailable` or `forbidden`. A lost connection is
  /// made again by the next call. Reads that were in flight are sent again; writes end as
  /// `errc::outcome_unknown`, unless their pool is replicated and so can tell a repeat.
  ///
  /// For a cluster, list several nodes, as "tcp://HOST:PORT,HOST:PORT". One that answers is enough.
  static result<store> connect(std::string_view address, const connect_options& settings = {});

  /// Makes a store from one of the backups that `admin::backup` has put in a directory, and
  /// verifies every file's checksum. Fails with `errc::already_exists` unless the store's directory
  /// and its pools' are absent or empty, or with `not_found`, `corruption` or `io_error`, and then
  /// leaves them as they were.
  static result<backup_info> restore(const std::filesystem::path& backups,
                                     const std::filesystem::path& directory,
                                     const restore_options& settings = {});

  /// Oldest first. If the description of one is damaged, it fails, and names the others.
  static result<std::vector<backup_info>> list_backups(const std::filesystem::path& backups);

  /// Reads every stored file of every backup in the directory, and changes nothing. Returns the
  /// backups if all are whole. Otherwise fails with `errc::corruption`, and names the damaged ones;
  /// or with `errc::not_found` if what is there is whole, but a node's pools are absent.
  static result<std::vector<backup_info>> verify_backups(const std::filesystem::path& backups);

  /// Tells the closed store in `directory` that its pool `name` is now in `pool_directory`. Fails,
  /// and changes nothing, if that holds something else, or a pool that another store still owns.
  static result<void> relocate_pool(const std::filesystem::path& directory, std::string_view name,
                                    const std::filesystem::path& pool_directory);

  /// Calls `work(transaction_scope&)`, which reads and adds writes, and commits those on condition
  /// that all it has read is unchanged. If not, it pauses and starts again, until the deadline; so
  /// `work` may run more than once, and one run may see entities of different moments.
  ///
  /// `work` may return a `result<void>`, or throw a `tablecast::exception`. Such an error ends the
  /// call with nothing written, provided that what `work` read is still so. A read that fails ends
  /// it too. Returns what `commit` does.
  template <std::invocable<transaction_scope&> Work>
  result<std::vector<etag>> transact(Work work, deadline due = {}) const {
    return transact_with(
        [&](transaction_scope& scope) {
          return detail::capture<void>([&] { return work(scope); });
        },
        due);
  }

  /// Serves this store or node to `connect`, and to CAF's `remote_actor`; see <tablecast/caf.hpp>.
  result<listener> listen(const listen_options& settings = {}) const;

  async_store async() const { return async_store(backend()); }

  /// For ranges, pools, lookup maps and the store's status.
  tablecast::admin admin() const { return tablecast::admin(backend()); }

  /// Refuses new calls with `errc::closed`, answers those that it had accepted, runs their
  /// callbacks, and lets go of the directory or the connection. Any thread may call it, any number
  /// of times. Called from a callback, it leaves the remaining callbacks to run afterwards.
  void close() const;

 private:
  friend struct detail::store_internals;

  result<std::vector<etag>> transact_with(
      const std::function<result<void>(transaction_scope&)>& work, const deadline& limit) const;
};

}  // namespace tablecast
