#pragma once

#include <tablecast/deadline.hpp>
#include <tablecast/feed.hpp>
#include <tablecast/index.hpp>
#include <tablecast/pending.hpp>
#include <tablecast/result.hpp>

#include <chrono>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace tablecast {

namespace detail {
class backend;
}

/// The calls of `table` and `async_table` that declare what the store does with a table's writes:
/// indexes, views, the change feed and expiry. All are stored, and all work on a live table.
///
/// Indexes and views share one set of names, of letters, digits, `-` and `_`, whose case is
/// ignored. The calls that take a name serve both, and fail with `errc::index_not_found`.
template <template <class> class Reply>
class basic_table_rules {
 public:
  basic_table_rules(std::shared_ptr<detail::backend> backend, std::string name)
      : backend_(std::move(backend)), name_(std::move(name)) {}

  const std::string& name() const { return name_; }

  /// For a service's start-up: each declares it unless it exists, and does not wait for the
  /// backfill, which resumes after a restart. Fails with `errc::already_exists` if the name has
  /// another definition, and with `errc::unique_violation` if the index has failed. If only the
  /// defaults or enumerators of a struct in `where` differ, it is rebuilt.
  ///
  /// A unique index refuses duplicates from the moment that it is declared.
  Reply<void> ensure_index(std::string_view index, const index_options& definition,
                           deadline due = {}) const;
  Reply<void> ensure_view(std::string_view view, const view_options& definition,
                          deadline due = {}) const;

  /// These wait for the backfill, and fail with `errc::already_exists` if the name is taken. A
  /// unique index that the entities violate is dropped again, and gives `errc::unique_violation`.
  Reply<void> create_index(std::string_view index, const index_options& definition,
                           deadline due = deadline::never()) const;
  Reply<void> create_view(std::string_view view, const view_options& definition,
                          deadline due = deadline::never()) const;

  /// These give the name this definition, whether or not it has another. The old one serves reads,
  /// and refuses duplicates if it is unique, until the new one is built; that goes on after a
  /// restart. They wait for the change. After `errc::unique_violation`, the old one stays.
  Reply<void> replace_index(std::string_view index, const index_options& definition,
                            deadline due = deadline::never()) const;
  Reply<void> replace_view(std::string_view view, const view_options& definition,
                           deadline due = deadline::never()) const;

  Reply<void> drop_index(std::string_view index, deadline due = {}) const;

  /// Builds it again from the table, and waits for that. Meanwhile it is as a new one.
  Reply<void> rebuild_index(std::string_view index, deadline due = deadline::never()) const;

  /// Compares it with the table, row by row, while writes go on.
  Reply<index_check> verify_index(std::string_view index, deadline due = deadline::never()) const;

  /// With the views, and each one's progress and lag.
  Reply<std::vector<index_info>> list_indexes(deadline due = {}) const;

  /// Waits, as a read does, until it is built and has applied every write that has returned,
  /// such as that with this ETag. Eventual reads then see those too.
  Reply<void> wait_for_index(std::string_view index, etag written = {}, deadline due = {}) const;

  /// Keeps the table's changes from now on, each for at least `retention`. Calling it again changes
  /// only the retention.
  Reply<void> enable_feed(std::chrono::milliseconds retention = std::chrono::hours(24),
                          deadline due = {}) const;

  /// Stops keeping changes, and drops the consumers. The changes are erased in the background.
  Reply<void> disable_feed(deadline due = {}) const;

  /// Has the store keep a position in the feed under this name, and the changes that follow it. For
  /// one that exists, it changes only `lag_max`. Read with `feed_query::consumer`, and move on with
  /// `transaction::advance`. Names are as those of indexes.
  Reply<void> ensure_consumer(std::string_view consumer,
                              const consumer_options& settings = consumer_options(),
                              deadline due = {}) const;

  /// Fails with `errc::not_found`.
  Reply<void> drop_consumer(std::string_view consumer, deadline due = {}) const;

  Reply<std::vector<consumer_info>> list_consumers(deadline due = {}) const;

  /// An expired entity is absent at once for reads and conditions. It is deleted later, and only
  /// then do views and the feed see it go. What has expired stays so when the rule changes,
  /// and this returns once it has been deleted.
  Reply<void> set_expiry(const expiry_rule& rule, deadline due = deadline::never()) const;

 protected:
  const std::shared_ptr<detail::backend>& backend() const { return backend_; }

 private:
  std::shared_ptr<detail::backend> backend_;
  std::string name_;
};

extern template class basic_table_rules<result>;
extern template class basic_table_rules<pending>;

}  // namespace tablecast
