#include "host/handovers.hpp"

#include "host/log_trimming.hpp"
#include "move/move_actor.hpp"

#include <chrono>
#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

namespace tablecast {

using namespace std::chrono_literals;

future<void> handovers::load() {
  for (const pool_ptr& home : context_.map.pools()) {
    const std::vector<move_record> stored =
        co_await context_.workers.run([&] { return home->stored_moves(); });
    for (const move_record& each : stored) moves_.add(home->id(), each);
  }
}

future<void> handovers::erase_leftovers(pool_id home, move_record move) {
  const pool_ptr led = context_.map.find_pool(home);
  if (!led || !moves_.contains(home, move)) return ready_future();
  return led->apply_eventually(moves_.erase(home, move));
}

// The source.

future<void> handovers::move(range_locks::handle turn, hosted_range source, pool_record target) {
  const range_map::table_ptr table = context_.map.table(source.span().shard.table);
  const region keys = source.span().extent();
  const std::string target_node = context_.nodes.node_of(target.id);
  const auto check_target = [&] {
    if (!context_.map.catalog()->replicas(target).is_led_by(target_node))
      throw exception(errc::moved, "the target pool is changing leaders; try again");
  };
  check_target();
  const move_record handed{context_.clock.next_position(), move_record::side::handed,
                           source.descriptor, target.id};
  under_way_.insert(handed.epoch);
  const std::shared_ptr<void> forget(nullptr,
                                     [&](void* /*none*/) { under_way_.erase(handed.epoch); });

  const move_plan plan{source, table->log, handed, target_node, turn->cancellation()};
  const address<move_actor_messages> mover = spawn_move_actor(context_, plan);
  const result<void> committed = co_await mover.ask(run_move()).outcome();
  co_await mover.stop();
  if (!committed) {
    co_await roll_back(source, handed, target_node);
    co_await trim_unneeded(context_, table);
    turn->check_wanted();
    check_target();
    committed.value();
  }

  // In an embedded store, the target takes over the reads and the held writes in one step. In a
  // cluster it may be on another node by now, wherever it was.
  moves_.add(source.home->id(), handed);
  const bool may_leave_node = context_.nodes.is_in_cluster();
  if (may_leave_node) {
    partitions_.serve(keys, {});
    table->log->mark();
  }
  result<void> finished =
      co_await ask_to_adopt(source.home->id(), handed, turn->cancellation()).outcome();
  // The held writes are sent back only now, when the map says where they are to go.
  if (may_leave_node && partitions_.is_held(source.span()))
    co_await partitions_.replace(keys, std::vector<hosted_range>());
  // Until the adoption is on disk, the source's record is the proof of who has the range.
  if (finished) finished = co_await erase_leftovers(source.home->id(), handed).outcome();
  context_.log.note_outcome("finish a move that is committed", finished);
  co_await trim_unneeded(context_, table);
}

future<void> handovers::roll_back(hosted_range source, move_record handed,
                                  std::string target_node) {
  std::vector<hosted_range> as_before;
  as_before.push_back({source.descriptor, source.home, source.rules});
  const region keys = source.span().extent();
  if (partitions_.is_held(source.span())) {
    partitions_.serve(keys, as_before);
  } else {
    co_await partitions_.replace(keys, as_before);
  }

  // While the source owes the undoing of its record, the target's copy may yet be the one that
  // counts.
  const result<void> undone = co_await source.home->apply().outcome();
  if (!context_.log.note_outcome("undo a move", undone)) co_return;
  const future<void> discarded = context_.nodes.ask<discard_move>(
      target_node, move_plan::target_side_of(handed, source.home->id()));
  if (target_node == context_.nodes.name()) co_await discarded.ready_by(time_point::max());
  context_.log.watch("discard the copy of a range", discarded);
}

// A pool is removed only once it has no record of a move. Rows are erased on the strength of this,
// so it is the catalog that says it, and not another node's error.
future<void> handovers::ask_to_adopt(pool_id source, move_record handed,
                                     std::stop_token cancellation) {
  const incoming_move incoming = move_plan::target_side_of(handed, source);
  const catalog_ptr catalog = context_.map.catalog();
  const pool_record* record = catalog->find_pool(incoming.target);
  if (record == nullptr || catalog->replicas(*record).is_lost()) co_return;

  // The range is off this node's map by now, so the clock is past all that was said of it here.
  stamp_clock& clock = context_.clock;
  clock.skip_past(clock.current_position());
  messenger& nodes = context_.nodes;
  // An adoption on this node may be using the held writes, and so is always waited for.
  const std::string node = nodes.node_of(incoming.target);
  const std::stop_token stop = node == nodes.name() ? std::stop_token() : cancellation;
  const auto target = co_await nodes
                          .ask<adopt_range>(node, incoming, clock.state().encode(),
                                            partitions_.last_batch(incoming.table()))
                          .cancelled_by(stop);
  if (target) nodes.cluster().learn(std::vector{*target});
}

future<bool> handovers::handle(is_move_wanted asked) {
  const pool_id source = asked.move.record.other_pool.value();
  const auto is_wanted = [&] {
    return under_way_.contains(asked.move.record.epoch) ||
           moves_.contains(source, asked.move.record);
  };
  // The source may still owe the erasure of its record.
  if (!is_wanted()) co_await context_.map.pool(source)->confirm_leadership();
  co_return is_wanted();
}

// The target.

future<void> handovers::handle(begin_move asked) {
  const incoming_move& move = asked.move;
  const range_span& span = move.record.range.span;
  const range_locks::handle turn = co_await moves_.arrivals.acquire(move.keys());
  context_.on_work(actor_kind::host);
  // A try that the source gave up on must not erase what it has copied since the next one.
  if (moves_.contains(move.target, move.record)) co_return;

  const auto refuse = [] {
    throw exception(errc::moved, "an earlier move of the range has not ended; try again");
  };
  const bool has_keys = context_.map.find_range({span.shard, span.start}) ||
                        !context_.map.ranges_in(move.keys()).empty();
  if ((has_keys && !is_own(move.record.other_pool.value())) || moves_.pools_resigning > 0) refuse();

  // The source has the keys, so an earlier move of them to here cannot have been handed over.
  for (const auto& [home, other] : std::vector(moves_.entries)) {
    if (!other.range.span.extent().overlaps(move.keys())) continue;
    if (other.state == move_record::side::handed || other.epoch > move.record.epoch) refuse();
    const incoming_move earlier{home, other};
    co_await erase_arrival(earlier);
  }

  if (!context_.map.catalog()->may_hold(*context_.map.table(move.table()), span, move.target))
    throw exception(errc::in_use, "the target pool may no longer hold the range");
  const pool_ptr home = context_.map.pool(move.target);
  effects announcement = moves_.erase(move.target, move.record);
  put_move(announcement, move.record);
  moves_.add(move.target, move.record);
  const result<void> stored = co_await home->apply(std::move(announcement)).outcome();
  if (!stored) context_.log.watch("undo a move", erase_leftovers(move.target, move.record));
  stored.value();
}

future<void> handovers::handle(copy_rows asked) {
  const range_locks::handle turn = co_await moves_.arrivals.acquire(asked.move.keys());
  context_.on_work(actor_kind::host);
  if (!moves_.contains(asked.move.target, asked.move.record))
    throw exception(errc::moved, "the target has given the move up");

  // RocksDB offers nothing to wait on. The limit lets a target that is always behind, or has
  // failed, be written to all the same.
  const pool_ptr home = context_.map.pool(asked.move.target);
  for (auto waited = 0ms; !asked.is_urgent && waited < 200ms && home->data().is_behind();
       waited += 2ms)
    co_await pause_for(2ms, turn->cancellation());
  result<void>(home->room_for(asked.batch.bytes())).value();
  co_await home->apply(std::move(asked.batch));
}

// Only the source's word erases the record unadopted, so if it is gone, this has been done before.
future<adopt_range::reply> handovers::handle(adopt_range asked) {
  const incoming_move& move = asked.move;
  const range_descriptor& range = move.record.range;
  const range_locks::handle turn = co_await moves_.arrivals.acquire(move.keys());
  const pool_ptr home = context_.map.pool(move.target);
  if (!moves_.contains(move.target, move.record)) {
    co_await home->confirm_leadership();
    co_return described();
  }

  const std::vector<intent> intents =
      co_await context_.workers.run([&] { return stored_intents(home->data(), move.keys()); });
  const range_map::table_ptr table = context_.map.table(move.table());
  if (context_.nodes.is_in_cluster()) {
    context_.clock.exclude(clock_state::decode(asked.clock));
    table->log->mark();
    partitions_.note_batch(table->id, asked.last_batch);
  }
  const std::vector<range_span> spans(1, range.span);
  if (!partitions_.is_held(range.span)) co_await partitions_.hold(move.keys(), spans);

  effects adoption;
  put_descriptor(adoption, range);
  erase_move(adoption, move.record);
  moves_.forget(move.target, move.record);
  const result<void> stored = co_await home->apply_eventually(std::move(adoption)).outcome();
  if (context_.map.find_pool(home->id()) == home)
    partitions_.intents().replace(range.span, intents);
  partitions_.serve(move.keys(), {{range, home, table->rules()}});
  stored.value();
  co_return described();
}

adopt_range::reply handovers::described() const {
  const auto own = context_.describe_node();
  return own ? std::optional(*own) : std::nullopt;
}

future<void> handovers::handle(discard_move asked) {
  const range_locks::handle turn = co_await moves_.arrivals.acquire(asked.move.keys());
  co_await erase_arrival(asked.move);
}

future<void> handovers::erase_arrival(incoming_move move) {
  if (!moves_.contains(move.target, move.record)) co_return;
  // No trim passes the end of this node's log, and the copied entries may lie beyond it.
  const auto table = context_.map.find_table(move.table());
  if (table && context_.nodes.is_in_cluster()) {
    const pool_ptr home = context_.map.pool(move.target);
    const std::optional<datetime> last = co_await context_.workers.run(
        [&] { return table->log->last_entry(std::span(&home, 1), change_log::position_max); });
    if (last) table->log->close_through(*last);
  }
  co_await erase_leftovers(move.target, move.record);
}

// Recovery.

future<void> handovers::resolve(move_registry::entry left) {
  const move_record& move = left.record;
  if (!moves_.contains(left.home, move)) co_return;
  if (move.state == move_record::side::handed) {
    if (under_way_.contains(move.epoch)) co_return;
    co_await ask_to_adopt(left.home, move, std::stop_token());
    co_await erase_leftovers(left.home, move);
    co_return;
  }

  const discard_move discard{{left.home, move}};
  if (const pool_id source = move.other_pool.value();
      context_.map.catalog()->find_pool(source) != nullptr) {
    const bool is_wanted =
        co_await context_.nodes.ask<is_move_wanted>(context_.nodes.node_of(source), discard.move);
    if (is_wanted) co_return;
  }
  co_await handle(discard);
}

future<void> handovers::resolve_within_node() {
  for (const move_registry::entry& each : std::vector(moves_.entries)) {
    const pool_id other = each.record.other_pool.value();
    if (is_own(other) || context_.map.catalog()->find_pool(other) == nullptr)
      co_await resolve(each);
  }
}

future<void> handovers::keep_resolving(std::stop_token stop) {
  while (true) {
    co_await moves_.added.wait_until(time_point::max(), stop, [&] { return has_records(); });
    co_await pause_for(200ms, stop);
    for (const move_registry::entry& each : std::vector(moves_.entries)) {
      const result<void> resolved = co_await resolve(each).outcome();
      context_.log.note_outcome("finish or undo a move", resolved);
    }
  }
}

}  // namespace tablecast
