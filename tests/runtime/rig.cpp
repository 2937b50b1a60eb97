#include "rig.hpp"

#include "engine.hpp"
#include "supervisor/table_edits.hpp"

#include <algorithm>

namespace tablecast::testing {

store rig::open() {
  if (open_) open_->close();
  const auto read_clocks = [this] {
    if (clock_throws_once.exchange(false)) throw std::runtime_error("the clock is broken");
    const auto [wall, monotonic] = stamp_clock::read_system_clocks();
    const std::chrono::seconds passed = time_passed;
    return clock_reading{wall + passed + clock_error.load(), monotonic + passed};
  };
  const auto on_work = [this](actor_kind working) {
    if (broken.load() == working) throw std::runtime_error("the actor is broken");
  };
  open_ = std::make_shared<detail::engine>(directory.path(), settings,
                                           environment{disk.env(), read_clocks, on_work});
  return store(open_);
}

void rig::crash(bool power_was_cut) {
  disk.die();
  disk.release_syncs();
  if (open_) open_->close();
  disk.revive(power_was_cut);
}

stored_state rig::look_into_pools() const {
  stored_state found;
  const auto look = [&](const node& open) {
    for (const pool_ptr& each : open.context().map.pools()) {
      found.move_records += each->stored_moves().size();
      each->data().scan(column::rows, {"", end_of_keys}, direction::ascending, {},
                        [&](std::string_view key, std::string_view /*stored*/) {
                          decode_row_key(key, found.rows.emplace_back());
                          return true;
                        });
      each->data().scan(column::log, {"", end_of_keys}, direction::ascending, {},
                        [&](std::string_view /*key*/, std::string_view /*stored*/) {
                          ++found.log_entries;
                          return true;
                        });
    }
  };
  with_node(look).value();
  std::ranges::sort(found.rows);
  return found;
}

result<void> rig::with_node(const std::function<void(const node&)>& use) const {
  return open_->inspect<void>(use);
}

future<void> rig::write_internally(internal_write work) const {
  return ask<write_rows>(fencing_token{/*term=*/1}, std::move(work));
}

table_id rig::id_of(std::string_view table) const {
  return open_
      ->inspect<table_id>([&](const node& open) { return open.context().map.table(table)->id; })
      .value();
}

void rig::edit_table(std::string_view table,
                     const std::function<void(catalog_edit&, table_record&)>& change) const {
  const auto latest = [&] {
    return open_
        ->inspect<catalog_ptr>([](const node& open) { return open.context().map.catalog(); })
        .value();
  };
  // An update is passed over if the supervisor has just stored an index's progress.
  std::uint64_t next = 0;
  BOOST_REQUIRE(eventually([&] {
    const catalog_ptr before = latest();
    catalog_edit edit(before);
    table_record changed = *before->table(table);
    change(edit, changed);
    edit.put(changed);

    next = before->version().sequence + 1;
    ask<store_catalog_update>(
        catalog_update{next - 1, {next, next}, edit.changes(), before->version().clock})
        .get();
    return latest()->version().definitions == next;
  }));
  ask<adopt_catalog>("", next, id_of(table)).get();
}

void rig::declare_index(std::string_view table, std::string_view name,
                        const index_options& definition, bool is_view) const {
  starting_point now;
  with_node([&](const node& open) {
    now = {open.context().clock.next_position(), open.context().clock.now()};
  }).value();
  edit_table(table, [&](catalog_edit& edit, table_record& changed) {
    add_index(edit, changed, describe_index(name, definition, is_view), now,
              [](const std::string& /*node*/) { return true; });
  });
}

entity sized_entity(std::string partition_key, std::string row_key, std::size_t bytes) {
  return {std::move(partition_key), std::move(row_key), {{"text", std::string(bytes, 'x')}}};
}

}  // namespace tablecast::testing
