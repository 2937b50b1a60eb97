#include "supervisor/catalog_writer.hpp"
#include "catalog/lineage.hpp"

#include <fmt/format.h>

#include <chrono>
#include <optional>

namespace tablecast {

void catalog_writer::check_may_write() const {
  const std::set<std::string> members = context_.map.catalog()->members();
  if (!context_.nodes.is_supervisor() ||
      (!members.empty() && !members.contains(context_.nodes.name())))
    throw exception(errc::moved, "this node is not the supervisor");
  if (context_.nodes.membership()->coordinator_failure)
    throw exception(errc::unavailable, "definitions cannot change while etcd is out of reach");
}

// Nothing has been stored yet, so even an unexpected failure leaves no doubt about the outcome.
std::vector<effects::change> catalog_writer::prepare(const change& make) const try {
  catalog_edit edit(context_.map.catalog());
  make(edit);
  if (edit.changes().empty()) return {};
  check_may_write();
  context_.on_work(actor_kind::supervisor);
  return edit.changes();
} catch (const std::exception&) {
  const error failure = current_failure();
  if (failure != errc::outcome_unknown) throw;
  throw exception(errc::unavailable, "the change was not made: " + failure.message());
}

future<void> catalog_writer::commit(change make) {
  constexpr int tries_max = 3;
  const range_locks::handle turn = co_await commits_.acquire();
  for (int tries = 0; tries < tries_max; ++tries) {
    std::vector<effects::change> changes = prepare(make);
    if (changes.empty()) co_return;
    const bool is_committed = co_await try_commit(std::move(changes));
    if (is_committed) co_return;
    co_await synchronize_in_turn();
  }
  throw exception(errc::unavailable, "the catalog keeps changing");
}

future<bool> catalog_writer::try_commit(std::vector<effects::change> changes) {
  if (context_.nodes.is_in_cluster() && !has_marked_term_)
    changes.insert(changes.begin(),
                   mark_of_term(term_, context_.map.catalog()->version().sequence));

  bool is_first = true;
  for (std::vector<effects::change>& part : coordinator_.split(std::move(changes))) {
    const catalog_version before = context_.map.catalog()->version();
    catalog_update update{before.sequence,
                          {before.sequence + 1, before.definitions, context_.clock.next_position()},
                          std::move(part),
                          before.clock};
    if (changes_definitions(update.changes)) update.reaches.definitions = update.reaches.sequence;

    const auto live =
        co_await context_.workers.run([&] { return coordinator_.commit(term_, before, update); })
            .outcome();
    if (is_first && !live.value()) co_return false;
    check_after_storing(
        live && !*live ? error(errc::unavailable, "the catalog has changed") : live.error(),
        "a part of the change is stored");
    live_at_last_commit_ = **live;
    last_commit_ = steady_now();
    has_marked_term_ = true;
    is_first = false;

    const result<void> stored =
        co_await context_.nodes.ask_here<store_catalog_update>(std::move(update)).outcome();
    check_after_storing(stored, "the change is stored in etcd");
  }
  co_return true;
}

future<void> catalog_writer::synchronize() {
  const range_locks::handle turn = co_await commits_.acquire();
  co_await synchronize_in_turn();
}

future<void> catalog_writer::synchronize_in_turn() {
  messenger& nodes = context_.nodes;
  const std::optional<catalog_version> agreed =
      co_await context_.workers.run([&] { return coordinator_.stored_version(); });
  if (agreed && agreed->sequence >= context_.map.catalog()->version().sequence) {
    co_await nodes.ask_here<adopt_catalog>(nodes.name(), agreed->sequence);
    co_return;
  }

  // The coordinator is new, or has been restored from a snapshot. Any node may have the latest
  // copy.
  const std::uint64_t own = context_.map.catalog()->version().sequence;
  for (const std::string& member :
       own == 0 ? std::set<std::string>() : context_.map.catalog()->members()) {
    if (given_up_.contains(member)) continue;
    auto later =
        co_await nodes.ask<get_catalog_updates>(member, context_.map.catalog()->version().sequence)
            .outcome();
    if (!later) {
      throw exception(
          errc::unavailable,
          fmt::format("etcd has gone back to an earlier catalog, and node {} may have a later "
                      "one than the supervisor: {}",
                      member, later.error().message()));
    }
    for (catalog_update& each : *later)
      co_await nodes.ask_here<store_catalog_update>(std::move(each));
  }

  catalog_update whole;
  co_await context_.workers.run([&] {
    whole = records_.contents();
    const std::uint64_t sequence = whole.reaches.sequence + 1;
    whole.reaches = {sequence, sequence, context_.clock.next_position()};
    coordinator_.replace(term_, whole);
  });
  if (agreed)
    context_.log.write({log_level::warning, "etcd",
                        "it had gone back to an earlier catalog, and has been given the latest"});
  co_await nodes.ask_here<store_catalog_update>(std::move(whole));
}

future<void> catalog_writer::change_table(table_id table,
                                          std::function<bool(catalog_edit&, table_record&)> make) {
  const range_locks::handle turn = co_await lock_tables(region::of_table(table));
  co_await commit([&](catalog_edit& edit) {
    const auto current = edit.base().find_table(table);
    if (!current) throw exception(dropped_error());
    table_record changed = *current;
    if (!make(edit, changed)) return;
    edit.put(changed);
    edit.erase_orphans();
  });
  // Also if nothing has changed, since an earlier call may have ended before every node had it.
  co_await await_adoption(table);
}

future<void> catalog_writer::await_adoption(table_id table) {
  messenger& nodes = context_.nodes;
  const auto status = nodes.membership();
  std::set<std::string> peers = nodes.peers();
  peers.insert(live_at_last_commit_.begin(), live_at_last_commit_.end());
  peers.erase(nodes.name());

  // A node has its lease from the coordinator, or from the heartbeats that this one has accepted.
  std::vector<future<void>> adoptions;
  for (const std::string& each : peers) {
    time_point renewed_at =
        status->promised_at.contains(each) ? status->promised_at.at(each) : time_point();
    if (live_at_last_commit_.contains(each)) renewed_at = std::max(renewed_at, last_commit_);
    if (status->live_nodes.contains(each)) renewed_at = steady_now();
    adoptions.push_back(await_node(each, table, renewed_at + definitions_lease));
  }

  const std::uint64_t sequence = context_.map.catalog()->version().sequence;
  const result<datetime> own = co_await nodes.ask_here<adopt_catalog>(nodes.name(), sequence, table)
                                   .cancelled_by(stopping_)
                                   .outcome();
  indexes_.reconcile();
  const result<void> others = co_await when_all(adoptions).outcome();
  check_after_storing(own ? others : own.error(),
                      "the change is stored, but not every node follows it yet");
}

future<void> catalog_writer::await_node(std::string node, table_id table, time_point lease_end) {
  messenger& nodes = context_.nodes;
  const std::uint64_t sequence = context_.map.catalog()->version().sequence;
  while (steady_now() < lease_end) {
    // After that, the node refuses the table's calls until it follows the change.
    const future<datetime> asked = nodes.ask<adopt_catalog>(node, nodes.name(), sequence, table);
    const result<datetime> adopted =
        co_await asked.expiring_at(lease_end).cancelled_by(stopping_).outcome();
    if (adopted) {
      context_.clock.skip_past(*adopted);
      co_return;
    }
    co_await pause_for(std::chrono::milliseconds(50), stopping_);
  }
}

}  // namespace tablecast
