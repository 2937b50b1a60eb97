#include "supervisor/index_definitions.hpp"

#include "rows/index_rows.hpp"
#include "validation.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace tablecast {

// False if the table lacks it, or has it from a struct whose defaults or enumerators were
// different. Throws if it has another, or one that has failed.
bool index_definitions::has_index(const table_record& table, const index_record& wanted) const {
  const index_record* known = find_index(table, wanted.name);
  if (known == nullptr) return false;
  if (!are_written_alike(*known, wanted)) {
    throw exception(errc::already_exists,
                    fmt::format("table {} has {} {} with another definition; replace it, drop it "
                                "first, or choose a new name",
                                table.name, known->is_view ? "a view" : "an index", wanted.name));
  }
  const auto served = context_.map.find_table(table.id);
  if (const auto live = served ? served->find_index(known->id) : nullptr;
      live && live->state() == index_state::failed) {
    throw exception(errc::unique_violation,
                    fmt::format("index {} has failed: {}; mend the entities, and rebuild it",
                                wanted.name, live->problem().message()));
  }
  return have_same_definition(*known, wanted);
}

future<table_id> index_definitions::add(table_id table, index_record index, bool may_exist) {
  table_id id = no_table;
  co_await catalog_.change_table(table, [&](catalog_edit& edit, table_record& changed) {
    if (may_exist && has_index(changed, index)) return false;
    if (const index_record* known = find_index(changed, index.name)) {
      if (!may_exist) {
        throw exception(errc::already_exists,
                        fmt::format("table {} already has {}; drop it first, or choose a new name",
                                    changed.name, index.name));
      }
      remove_index(edit, changed, known->id, now());
    }
    id = add_to(edit, changed, index);
    return true;
  });
  co_return id;
}

table_id index_definitions::add_to(catalog_edit& edit, table_record& table,
                                   const index_record& index) const {
  check_new_index(edit.base(), table, index);
  for (const auto& range : context_.map.ranges_in(region::of_table(table.id)))
    result<void>(range->home->room_for(0)).value();
  return add_index(edit, table, index, now(), is_up_);
}

future<table_id> index_definitions::add_replacement(table_id table, index_record index) {
  table_id id = no_table;
  co_await catalog_.change_table(table, [&](catalog_edit& edit, table_record& changed) {
    const index_record* pending = find_replacement(changed, index.name);
    const bool supersedes_another = pending != nullptr;
    if (supersedes_another) {
      id = pending->id;
      if (have_same_definition(*pending, index)) return false;
      remove_index(edit, changed, id, now());
    }
    const index_record* current = find_index(changed, index.name);
    require(current == nullptr || current->is_view == index.is_view,
            "an index and a view cannot replace each other; drop " + index.name + " first");
    if (current != nullptr && have_same_definition(*current, index)) {
      id = current->id;
      return supersedes_another;
    }
    index.is_replacement = current != nullptr;
    if (current != nullptr) index.name = current->name;
    id = add_to(edit, changed, index);
    return true;
  });
  co_return id;
}

future<void> index_definitions::finish_replacement(table_id table, table_id index) {
  // Other nodes know only the progress that is stored, and must not find it still being built.
  co_await runner_.store_checkpoints(table);
  co_await catalog_.change_table(table, [&](catalog_edit& edit, table_record& changed) {
    return promote_replacement(edit, changed, index, now());
  });
}

future<void> index_definitions::drop(table_id table, table_id index) {
  return catalog_.change_table(table, [this, index](catalog_edit& edit, table_record& changed) {
    const index_record removed = remove_index(edit, changed, index, now());
    const index_record* pending = find_replacement(changed, removed.name);
    if (pending != nullptr) remove_index(edit, changed, pending->id, now());
    return true;
  });
}

future<table_id> index_definitions::rebuild(table_id table, table_id index) {
  table_id id = no_table;
  co_await catalog_.change_table(table, [&](catalog_edit& edit, table_record& changed) {
    id = add_index(edit, changed, remove_index(edit, changed, index, now()), now(), is_up_);
    return true;
  });
  co_return id;
}

future<void> index_definitions::forget_dropped(table_id table, table_id index) {
  co_await runner_.store_checkpoints(table);  // Which syncs the erasures.
  co_await catalog_.change_table(table, [&](catalog_edit& edit, table_record& changed) {
    const auto is_erased = [&](const index_record& each) {
      return each.id == index && each.is_dropped &&
             !edit.base().progress().at(index)->backfill_from;
    };
    return std::erase_if(changed.indexes, is_erased) > 0;
  });
}

// The index is stored by now, so only a unique violation is a clean refusal.
future<void> index_definitions::await_backfill(table_id table, table_id index) {
  const auto served = context_.map.find_table(table);
  const auto live = served ? served->find_index(index) : nullptr;
  if (!live || live->record().is_dropped)
    throw exception(errc::outcome_unknown, "the index has just been dropped or rebuilt");

  const auto is_built = [&] {
    if (live->has_reached({})) return true;
    result<void>(live->problem()).value();
    return false;
  };
  const result<bool> built =
      co_await live->changes().wait_until(time_point::max(), stopping_, is_built).outcome();
  if (built.error() == errc::unique_violation) built.value();
  check_after_storing(built, live->record().name + " is declared, but its backfill has not ended");

  // Other nodes know only what is stored, and a full disk would not let a backfill be repeated.
  result<void> stored = co_await runner_.store_checkpoints(table).outcome();
  if (stored) stored = co_await catalog_.await_adoption(table).outcome();
  context_.log.note_outcome("store the progress of an index", stored);
}

future<void> index_definitions::handle(ensure_index asked) {
  const index_record index = describe_index(asked.name, asked.definition, asked.is_view);
  const auto table = context_.map.catalog()->table(asked.table);
  // Programs call this at each start, which must not wait for a backup.
  if (has_index(*table, index)) {
    co_await catalog_.await_adoption(table->id);
  } else {
    co_await add(table->id, index, /*may_exist=*/true);
  }
}

future<void> index_definitions::handle(create_index asked) {
  const index_record index = describe_index(asked.name, asked.definition, asked.is_view);
  const table_id table = context_.map.catalog()->table(asked.table)->id;
  const table_id id = co_await add(table, index, /*may_exist=*/false);
  co_await await_or_drop(table, id);
}

future<void> index_definitions::handle(replace_index asked) {
  const index_record index = describe_index(asked.name, asked.definition, asked.is_view);
  const auto before = context_.map.catalog()->table(asked.table);
  const table_id table = before->id;
  const table_id id = co_await add_replacement(table, index);
  // One that this call has not made is not this call's to drop.
  const index_record* known = find_index(*before, index.name);
  if (known != nullptr && known->id == id) co_return co_await await_backfill(table, id);
  // The upkeep would finish this too, and does after a restart.
  co_await await_or_drop(table, id);
  const result<void> finished = co_await finish_replacement(table, id).outcome();
  check_after_storing(finished, index.name + " is built, but has yet to replace the old one");
}

future<void> index_definitions::await_or_drop(table_id table, table_id id) {
  const result<void> built = co_await await_backfill(table, id).outcome();
  if (built.error() == errc::unique_violation) {
    const result<void> dropped = co_await drop(table, id).outcome();
    check_after_storing(dropped, "the index has a duplicate, but is still declared");
  }
  built.value();
}

future<void> index_definitions::handle(drop_index asked) {
  const auto table = context_.map.catalog()->table(asked.table);
  return drop(table->id, index_of(*table, asked.name).id);
}

future<void> index_definitions::handle(rebuild_index asked) {
  const auto table = context_.map.catalog()->table(asked.table);
  const table_id id = co_await rebuild(table->id, index_of(*table, asked.name).id);
  co_await await_backfill(table->id, id);
}

future<void> index_definitions::handle(store_progress asked) {
  co_await catalog_.commit([&](catalog_edit& edit) {
    const auto table = edit.base().find_table(asked.table);
    const auto is_same = [&](const index_record& each) {
      return each.id == asked.index.id && each.is_dropped == asked.index.is_dropped;
    };
    if (table && std::ranges::any_of(table->indexes, is_same)) edit.put(asked.progress);
  });
}

}  // namespace tablecast
