#include "supervisor/table_definitions.hpp"

#include "rows/sharding.hpp"
#include "supervisor/table_edits.hpp"
#include "validation.hpp"

#include <fmt/format.h>

#include <functional>
#include <utility>

namespace tablecast {
namespace {

table_record existing_table(const catalog_edit& edit, table_id id) {
  if (const auto found = edit.base().find_table(id)) return *found;
  throw exception(dropped_error());
}

}  // namespace

future<std::string> table_definitions::handle(create_table asked) {
  result<void>(check_table_name(asked.table)).value();
  table_id id = no_table;
  bool is_new = false;
  co_await catalog_.commit([&](catalog_edit& edit) {
    const auto known = edit.base().find_table(asked.table);
    is_new = !known;
    if (known) return void(id = known->id);
    table_record table = describe_table(asked.table, asked.layout);
    id = table.id = edit.new_id();
    add_table(edit, std::move(table), asked.layout,
              std::bind_front(&messenger::is_up, &context_.nodes));
  });
  // A caller who is told that the table exists must be able to open it.
  co_await catalog_.await_adoption(id);
  if (is_new) co_return asked.table;
  const error doubt = detail::capture<void>([&] { context_.map.table(asked.table); }).error();
  if (doubt == errc::unavailable) co_return doubt;
  co_return error(errc::table_exists, "table " + excerpt(asked.table) + " already exists");
}

future<void> table_definitions::handle(drop_table asked) {
  const table_id id = context_.map.catalog()->table(asked.table)->id;
  const range_locks::handle turn = co_await catalog_.lock_tables(region::of_table(id));
  const result<void> dropped = co_await catalog_
                                   .commit([&](catalog_edit& edit) {
                                     edit.erase(existing_table(edit, id));
                                     edit.erase_orphans();
                                   })
                                   .outcome();
  // A cluster finds out from its coordinator, but an embedded store only by being reopened.
  if (dropped.error() == errc::outcome_unknown && !context_.nodes.is_in_cluster())
    co_await context_.nodes.ask_here<suspend_table>(asked.table);
  dropped.value();
  co_await catalog_.await_adoption(id);
}

// No shard takes a write until every node knows of it, or a read elsewhere would miss that write.
// The nodes' clocks are passed on in between, so its writes come after all that followers have
// read.
future<std::uint64_t> table_definitions::handle(add_shard asked) {
  std::uint32_t shards = 0;
  bool is_pending = true;
  co_await catalog_.commit([&](catalog_edit& edit) {
    const table_record table = existing_table(edit, asked.table);
    const auto known = shard_of(table, asked.partition_key);
    shards = known ? table.shards : table.shards + 1;
    is_pending = !known || *known >= table.shards - table.pending_shards;
    if (!known)
      add_pending_shard(edit, table, asked.partition_key,
                        std::bind_front(&messenger::is_up, &context_.nodes));
  });
  if (is_pending) {
    co_await catalog_.await_adoption(asked.table);
    co_await catalog_.commit([&](catalog_edit& edit) {
      table_record table = existing_table(edit, asked.table);
      if (table.pending_shards <= table.shards - shards) return;
      table.pending_shards = table.shards - shards;
      edit.put(table);
    });
  }
  co_return context_.map.catalog()->version().sequence;
}

future<void> table_definitions::handle(annotate asked) {
  result<void>(check_name("annotation", asked.name)).value();
  if (asked.text.size() > limits::annotation_bytes_max) {
    throw exception(errc::value_too_large,
                    fmt::format("annotation {} has {} bytes; the limit is {}", asked.name,
                                asked.text.size(), limits::annotation_bytes_max));
  }
  co_await catalog_.commit([&](catalog_edit& edit) {
    const table_id owner = asked.table.empty() ? no_table : edit.base().table(asked.table)->id;
    const annotation_map known = edit.base().annotations(owner);
    if (!asked.text.empty() && !known.contains(asked.name) &&
        known.size() >= limits::annotations_max)
      throw exception(errc::limit_reached,
                      fmt::format("there are already {} annotations", known.size()));
    edit.annotate(owner, asked.name, asked.text);
  });
  co_await catalog_.await_adoption(no_table);
}

}  // namespace tablecast
