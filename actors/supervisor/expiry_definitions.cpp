#include "supervisor/expiry_definitions.hpp"

#include "index/row_writer.hpp"
#include "partition/write_path.hpp"
#include "reads/entity_counter.hpp"
#include "stored_rows.hpp"

#include <memory>
#include <string>
#include <string_view>

namespace tablecast {

// Yields false if both the rule and a previous one are set, since a table keeps only one that has
// ended.
future<bool> expiry_definitions::replace_rule(table_id table, expiry_rule rule) {
  const range_locks::handle turn = co_await catalog_.lock_tables(region::of_table(table));
  co_await catalog_.await_adoption(table);
  const range_map::table_ptr before = context_.map.table(table);
  if (before->expiry.rule == rule) co_return true;
  if (before->expiry.rule.is_set() && before->expiry.previous) co_return false;

  // Ended before the change is stored, so that the record covers all that reads have seen expire.
  expiry_policy next{rule, before->expiry.previous};
  if (before->expiry.rule.is_set()) next.previous = before->live_expiry->end_rule();
  const result<void> committed =
      co_await catalog_
          .commit([&](catalog_edit& edit) {
            const auto current = edit.base().find_table(table);
            if (!current) throw exception(dropped_error());
            if (current->expiry != before->expiry)
              throw exception(errc::unavailable, "the rule has just changed");
            table_record changed = *current;
            changed.expiry = next;
            edit.put(changed);
          })
          .outcome();
  if (!committed) before->live_expiry->adopt(context_.map.table(table)->expiry);
  committed.value();
  co_await catalog_.await_adoption(table);
  co_return true;
}

future<void> expiry_definitions::replace_previous(table_id table, ended_rule previous,
                                                  std::optional<ended_rule> next) {
  return catalog_.change_table(table, [=](catalog_edit& /*edit*/, table_record& changed) {
    return std::exchange(changed.expiry.previous, next) == previous;
  });
}

// Has the slices delete what the policy has expired by that time. Yields the share that is kept.
future<double> expiry_definitions::sweep(table_id table, expiry_policy policy, datetime until) {
  expiry_cutoff cutoff{std::make_shared<expiry_policy>(policy), {}, &context_.clock};
  std::uint64_t examined = 0;
  std::uint64_t expired = 0;
  entity_key key;
  record body;
  internal_write work{internal_write::kind::expire};
  const auto note = [&](std::string_view row, std::string_view stored) {
    if (!decode_row_key(row, key)) return true;
    ++examined;
    body.decode(stored);
    if (cutoff.expires_at(body) <= until) work.rows.push_back({std::string(row)});
    return true;
  };

  for (std::optional<std::string> from = first_key_of(table); from && policy.is_set();) {
    if (stopping_.stop_requested()) throw exception(closed_error());
    cutoff.now = context_.clock.now();
    work.rows.clear();
    from = co_await context_.workers.run([&] { return walk_table_step(source_, *from, note); });
    expired += work.rows.size();
    if (work.rows.empty()) continue;
    co_await wait_for_index_room(context_.map.table(table), time_point::max(), stopping_);
    co_await context_.nodes.with_retries<void>(
        [&] { return write_to_owners(context_, term_, work); });
  }
  co_return expired == 0 ? 1.0
                         : static_cast<double>(examined - expired) / static_cast<double>(examined);
}

future<void> expiry_definitions::warn_of_unusable_property(table_id table) {
  const range_map::table_ptr served = context_.map.table(table);
  if (served->expiry.rule.property.empty()) co_return;
  statistics_by_table figures = co_await surveys_.statistics();
  if (const auto advised = advise_on_expiry(*served, figures[table]))
    context_.log.write({log_level::warning, "expiry", advised->message, {{"table", served->name}}});
}

future<void> expiry_definitions::handle(set_expiry asked) {
  asked.rule.check().value();
  const auto known = context_.map.catalog()->table(asked.table);
  if (known->expiry.rule == asked.rule) {
    co_await catalog_.await_adoption(known->id);
    co_return;
  }
  while (true) {
    const bool is_replaced = co_await replace_rule(known->id, asked.rule);
    if (is_replaced) break;
    co_await finish_change(known->id);
  }

  // While a leap of the clock is on probation, or a node is down, the upkeep does the deleting
  // later.
  result<void> finished = co_await finish_change(known->id).outcome();
  if (finished || finished.error() == errc::in_use || finished.error() == errc::unavailable)
    finished = co_await warn_of_unusable_property(known->id).outcome();
  check_after_storing(finished,
                      "the rule is set, and what the previous one expired will be deleted later");
}

future<void> expiry_definitions::finish_change(table_id table) {
  const std::optional<ended_rule> previous = context_.map.table(table)->expiry.previous;
  if (!previous) co_return;
  // Another node may have ended the rule later. Each slice deletes only what it hides.
  const expiry_policy ended{previous->rule};
  co_await sweep(table, ended, context_.clock.now() + clock_state::far_ahead);
  co_await sync_pools(context_.map.pools());
  co_await replace_previous(table, *previous, std::nullopt);
}

future<void> expiry_definitions::correct_end_of_rule(range_map::table_ptr table) {
  const std::optional<ended_rule>& previous = table->expiry.previous;
  if (!previous) return ready_future();
  const datetime now = context_.clock.now();
  if (previous->ended_at <= now + clock_state::tolerance) return ready_future();
  return replace_previous(table->id, *previous, ended_rule{previous->rule, now});
}

future<double> expiry_definitions::handle(sweep_expired asked) {
  return sweep(asked.table, context_.map.table(asked.table)->expiry,
               context_.clock.confirmed_time());
}

}  // namespace tablecast
