#include "supervisor/lost_ranges.hpp"

#include "backup/backup_reader.hpp"
#include "catalog/coverage.hpp"
#include "protocol/consumers.hpp"
#include "reads/check.hpp"

#include <fmt/format.h>

namespace tablecast {

using namespace std::chrono_literals;

std::vector<std::string> lost_ranges::describe_ranges_in(const std::set<pool_id>& pools) const {
  if (pools.empty()) return {};
  const catalog_ptr catalog = context_.map.catalog();
  std::vector<range_span> elsewhere;
  for (const cluster_map::entry& each : context_.nodes.cluster().ranges_in(region::everything())) {
    if (!pools.contains(each.pool)) elsewhere.push_back(each.span());
  }

  std::vector<std::string> named;
  for (const range_span& gap : gaps_between(*catalog, elsewhere)) {
    const auto table = catalog->find_table(gap.shard.table);
    if (!table->owner) named.push_back(table->name + " " + describe(*table, gap));
  }
  return named;
}

future<void> lost_ranges::check_backup(removal_options settings) const {
  if (settings.restore_from.empty()) co_return;
  const backup_step guard{backup_step::kind::check, settings.restore_from.string()};
  co_await context_.nodes.ask_here<backup_step>(guard);

  const backup_manifest manifest = co_await context_.workers.run(
      [&] { return backup_directory(settings.restore_from).read(settings.backup); });
  for (const pool_record& each : context_.map.catalog()->pools()) {
    if (std::ranges::count(manifest.pools, each.identity, &backup_manifest::pool_entry::identity) >
        0)
      co_return;
  }
  throw exception(errc::invalid_argument, "that backup is of another store");
}

// The pools are read at different moments, so a range that moves can be missed, but not each time.
future<std::vector<range_span>> lost_ranges::find_gaps() const {
  constexpr int looks = 5;
  const catalog_ptr catalog = context_.map.catalog();
  std::vector<range_span> spans;
  for (int look = 0; look < looks; ++look) {
    co_await pause_for(look * 20ms, stopping_);
    const inspect_pools::reply found =
        co_await inspect_everywhere(context_, /*reads_everything=*/false);
    for (const placed_range& each : found.ranges) spans.push_back(each.span());
    for (const placed_range& each : found.handed) {
      const pool_record* target = catalog->find_pool(each.pool);
      if (target != nullptr && !catalog->replicas(*target).is_lost()) spans.push_back(each.span());
    }
  }
  co_return gaps_between(*catalog, std::move(spans));
}

// The log has nothing of what the table loses or regains, so nobody may go on from it.
future<void> lost_ranges::restart_followers(table_id table) {
  const auto record = context_.map.catalog()->find_table(table);
  if (!record) co_return;
  if (record->owner) {
    co_await indexes_.rebuild(*record->owner, table);
    co_return;
  }

  for (const index_record& index : record->indexes) {
    if (!index.is_dropped) co_await indexes_.rebuild(table, index.id);
  }
  co_await catalog_.change_table(table, [&](catalog_edit& /*edit*/, table_record& changed) {
    if (changed.feed) changed.feed->horizon = context_.clock.next_position();
    return changed.feed.has_value();
  });
}

std::vector<incoming_move> lost_ranges::plan_moves(const std::vector<range_span>& gaps,
                                                   pool_id lost) const {
  const catalog_ptr catalog = context_.map.catalog();
  std::vector<pool_record> open = catalog->pools();
  std::erase_if(open,
                [&](auto& each) { return !each.is_open() || catalog->replicas(each).is_lost(); });

  std::vector<incoming_move> moves;
  for (const range_span& gap : gaps) {
    const auto table = catalog->find_table(gap.shard.table);
    if (!table) continue;
    std::vector<std::string> ends = catalog->boundaries(*table);
    std::erase_if(ends, [&](const std::string& key) { return key <= gap.start || key >= gap.end; });
    ends.push_back(gap.end);

    for (std::string start = gap.start; const std::string& end : ends) {
      const range_span span{gap.shard, std::exchange(start, end), end};
      const pool_id next = open.at(moves.size() % std::max<std::size_t>(open.size(), 1)).id;
      moves.push_back(
          {catalog->pin_of(*table, span).value_or(next),
           {context_.clock.next_position(), move_record::side::incoming, {span}, lost}});
    }
  }
  return moves;
}

positions_by_consumer lost_ranges::copy_from_backup(
    const removal_options& settings, const std::vector<incoming_move>& moves,
    const std::set<std::uint64_t>& lost_identities) const {
  const catalog_ptr catalog = context_.map.catalog();
  std::map<range_span, const incoming_move*> wanted;
  std::vector<range_span> spans;
  for (const incoming_move& each : moves) {
    const auto table = catalog->find_table(each.table());
    if (!table || table->owner) continue;
    wanted[spans.emplace_back(each.record.range.span)] = &each;
  }

  messenger& nodes = context_.nodes;
  return backup_reader(settings.restore_from, settings.backup, directory_ / "restoring")
      .read_entities(spans, lost_identities, [&](const range_span& span, effects batch) {
        const incoming_move& move = *wanted.at(span);
        nodes.ask<copy_rows>(nodes.node_of(move.target), move, std::move(batch), false)
            .cancelled_by(stopping_)
            .get();
      });
}

// A consumer must go on from where it stood at the writes that come back.
future<void> lost_ranges::restore_positions(positions_by_consumer restored) {
  for (const range_map::table_ptr& table : context_.map.tables()) {
    if (!table->feed) continue;
    co_await catalog_.change_table(table->id, [&](catalog_edit& /*edit*/, table_record& changed) {
      return raise_positions(changed, restored);
    });
  }
}

future<std::vector<lost_range>> lost_ranges::replace(removal_options settings) {
  std::vector<pool_record> lost = context_.map.catalog()->pools();
  std::erase_if(lost,
                [&](auto& each) { return !context_.map.catalog()->replicas(each).is_lost(); });
  std::set<std::uint64_t> identities;
  for (const pool_record& each : lost) identities.insert(each.identity);

  // Those that follow a table then wait at its gaps, so that none is ever seen to be wrong.
  std::vector<range_span> gaps = co_await find_gaps();
  std::set<table_id> tables;
  for (const range_span& gap : gaps) tables.insert(gap.shard.table);
  for (const table_id each : tables) co_await restart_followers(each);
  gaps = co_await find_gaps();

  messenger& nodes = context_.nodes;
  const std::vector<incoming_move> moves = plan_moves(gaps, lost.at(0).id);
  for (const incoming_move& each : moves) {
    co_await nodes.with_retries<void>(
        [&] { return nodes.ask<begin_move>(nodes.node_of(each.target), each); });
  }
  if (!settings.restore_from.empty()) {
    const auto copying =
        context_.workers.run([&] { return copy_from_backup(settings, moves, identities); });
    positions_by_consumer restored = co_await copying;
    co_await restore_positions(std::move(restored));
  }

  std::vector<lost_range> replaced;
  for (const incoming_move& each : moves) {
    co_await nodes.ask<adopt_range>(nodes.node_of(each.target), each,
                                    context_.clock.state().encode(), fencing_token());
    const range_span& span = each.record.range.span;
    if (const auto table = context_.map.catalog()->find_table(each.table());
        table && !table->owner) {
      replaced.push_back({table->name, span.shard.shard, span.start,
                          span.end == end_of_keys ? std::nullopt : std::optional(span.end)});
    }
  }

  for (const pool_record& each : lost) {
    const log_address log = context_.map.catalog()->replicas(each).log;
    if (!log) continue;
    const result<void> erased =
        co_await context_.workers.run([&] { logs_->open(log, {})->erase(); }).outcome();
    context_.log.note_outcome("erase the log of a lost pool", erased);
  }
  co_await catalog_.commit([&](catalog_edit& edit) {
    for (const pool_record& each : lost) edit.erase(each);
  });
  co_await catalog_.await_adoption(no_table);
  co_return replaced;
}

}  // namespace tablecast
