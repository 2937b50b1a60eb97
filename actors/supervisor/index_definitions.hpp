#pragma once

#include "supervisor/catalog_writer.hpp"
#include "supervisor/table_edits.hpp"

#include <functional>
#include <stop_token>
#include <utility>

namespace tablecast {

/// Creates, replaces, drops and rebuilds indexes and views, and stores their progress.
class index_definitions final : public index_messages {
 public:
  index_definitions(const node_context& context, catalog_writer& catalog, index_runner& runner,
                    std::stop_token stopping)
      : context_(context), catalog_(catalog), runner_(runner), stopping_(std::move(stopping)) {}

  future<void> handle(ensure_index asked) override;
  future<void> handle(create_index asked) override;
  future<void> handle(replace_index asked) override;
  future<void> handle(drop_index asked) override;
  future<void> handle(rebuild_index asked) override;
  future<void> handle(store_progress asked) override;

  /// Replaces the index with a new, empty one, and yields that one's id.
  future<table_id> rebuild(table_id table, table_id index);

  /// With any replacement that it has.
  future<void> drop(table_id table, table_id index);

  /// Call once a replacement is built. The index with its name is dropped, and it takes that name.
  future<void> finish_replacement(table_id table, table_id index);

  /// Call once the rows of a dropped local index have been erased.
  future<void> forget_dropped(table_id table, table_id index);

 private:
  /// Yields its id. With `may_exist`, an index that is as wanted is kept.
  future<table_id> add(table_id table, index_record index, bool may_exist);

  /// Yields the id of the index that is as wanted, whether that is the current one or a new one.
  future<table_id> add_replacement(table_id table, index_record index);
  table_id add_to(catalog_edit& edit, table_record& table, const index_record& index) const;

  /// As `await_backfill`, but drops an index that has met a duplicate.
  future<void> await_or_drop(table_id table, table_id id);
  future<void> await_backfill(table_id table, table_id index);
  bool has_index(const table_record& table, const index_record& wanted) const;
  starting_point now() const { return {context_.clock.next_position(), context_.clock.now()}; }

  const node_context context_;
  catalog_writer& catalog_;
  index_runner& runner_;
  const std::stop_token stopping_;
  const liveness is_up_ = std::bind_front(&messenger::is_up, &context_.nodes);
};

}  // namespace tablecast
