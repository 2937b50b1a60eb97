#include "host/partition_set.hpp"

#include <algorithm>
#include <cstddef>
#include <iterator>
#include <optional>
#include <string>
#include <utility>

namespace tablecast {
namespace {

/// One row in a few stands for those after it, which spares decoding every key.
void count_load(load_meter& meter, const std::vector<internal_write::row>& rows) {
  constexpr std::size_t stride = 8;
  for (std::size_t i = 0; i < rows.size(); i += stride) {
    const std::size_t count = std::min(stride, rows.size() - i);
    const std::size_t bytes = rows[i].key.size() + (rows[i].value ? rows[i].value->size() : 0);
    meter.record(partition_in(rows[i].key), count, count * bytes);
  }
}

bool is_any(const range_span& /*span*/) { return true; }

/// Selects whatever overlaps one of the spans, which are in order.
auto overlapping(std::vector<range_span> spans) {
  return [spans = std::move(spans)](const range_span& span) {
    const auto after = std::ranges::lower_bound(spans, span.extent().high, {}, &range_span::first);
    return after != spans.begin() && after[-1].extent().overlaps(span.extent());
  };
}

/// Returns those that are selected, and puts the others in their places among the successors.
template <class Pointer>
std::vector<Pointer> keep_others(const auto& is_selected, const std::vector<Pointer>& present,
                                 std::vector<Pointer>& successors) {
  std::vector<Pointer> selected;
  for (const Pointer& each : present)
    (is_selected(each->span()) ? selected : successors).push_back(each);
  if (selected.size() < present.size())
    std::ranges::sort(successors, {}, [](const Pointer& each) { return each->span(); });
  return selected;
}

}  // namespace

future<void> partition_set::hold(const region& keys, const std::vector<range_span>& spans) {
  return hold_some(keys, is_any, spans);
}

future<void> partition_set::hold_some(const region& keys, const selection& is_replaced,
                                      const std::vector<range_span>& spans) {
  std::vector<std::shared_ptr<partition_inbox>> successors;
  successors.reserve(spans.size());
  const auto divert = [&nodes = context_.nodes](shard_ref shard, std::shared_ptr<write_job> job,
                                                key_locks::handle turn) {
    // The job answers its own caller.
    std::ignore = nodes.ask_here<divert_write>(shard, std::move(job), std::move(turn));
  };
  for (const range_span& span : spans) {
    const auto report_failure = [&nodes = context_.nodes, &log = context_.log, span] {
      log.watch("restart a partition actor", nodes.ask_here<restart_partition>(span));
    };
    successors.push_back(spawn_partition_actor(context_.actors, context_.workers, span,
                                               context_.on_work, divert, report_failure));
  }

  const auto before = writes_.inboxes().get();
  const auto replaced = keep_others(is_replaced, before->in(keys), successors);
  writes_.inboxes().set(before->with(keys, successors));
  std::vector<future<void>> ends;
  for (const auto& each : replaced) ends.push_back(each->retire());
  return when_all(ends);
}

std::shared_ptr<partition_inbox> partition_set::inbox_of(const range_span& span) const {
  auto found = writes_.inboxes().get()->find({span.shard, span.start});
  return found && found->span() == span ? found : nullptr;
}

bool partition_set::is_held(const range_span& span) const {
  const auto inbox = inbox_of(span);
  return inbox && !inbox->has_started();
}

void partition_set::serve(const region& keys, const std::vector<hosted_range>& ranges,
                          const range_map::table_ptr& table) {
  std::vector<hosted_range> led;
  for (const hosted_range& range : ranges) {
    if (context_.map.find_pool(range.home->id()) == range.home) {
      led.push_back(range);
    } else {
      context_.log.watch("end a partition actor", hold(range.span().extent(), {}));
    }
  }
  serve_some(keys, is_any, led, table);
}

void partition_set::add(const pool_ptr& home, const write_rules& rules,
                        std::vector<range_descriptor> ranges) {
  std::ranges::sort(ranges, {}, &range_descriptor::span);
  std::vector<range_span> spans;
  std::vector<hosted_range> hosted;
  for (const range_descriptor& range : ranges) {
    spans.push_back(range.span);
    hosted.push_back({range, home, rules});
  }
  // A move from this node to that pool may still be holding writes, which are then sent again.
  const region keys = region::of_table(spans.at(0).shard.table);
  const selection is_replaced = overlapping(spans);
  context_.log.watch("end a partition actor", hold_some(keys, is_replaced, spans));
  serve_some(keys, is_replaced, hosted, nullptr);
}

future<void> partition_set::withdraw(const pool_ptr& home, table_id table) {
  const region keys = region::of_table(table);
  std::vector<range_span> spans;
  for (const auto& range : context_.map.ranges_in(keys)) {
    if (range->home == home) spans.push_back(range->span());
  }
  const selection is_replaced = overlapping(std::move(spans));
  serve_some(keys, is_replaced, {}, nullptr);
  return hold_some(keys, is_replaced, {});
}

// In this order, a read that finds its generation ended also finds the new one on the map, and a
// read that does not has missed no write of the new one.
void partition_set::serve_some(const region& keys, const selection& is_replaced,
                               const std::vector<hosted_range>& ranges,
                               const range_map::table_ptr& table) {
  std::vector<range_map::range_ptr> served;
  const auto replaced = keep_others(is_replaced, context_.map.ranges_in(keys), served);
  std::map<range_span, range_map::range_ptr> retired;
  for (const auto& range : replaced) retired.emplace(range->span(), range);

  // A range that keeps its span keeps its account and its meter.
  for (const hosted_range& range : ranges) {
    const auto next = std::make_shared<served_range>(range);
    if (const auto same = retired.extract(range.span())) {
      next->account = same.mapped()->account;
      next->meter = same.mapped()->meter;
    }
    served.push_back(next);
  }
  if (served.size() > ranges.size()) std::ranges::sort(served, {}, &served_range::span);

  routes_.update([&](routing_table& routes) {
    if (table) routes.put(table);
    routes.ranges = routes.ranges.with(keys, served);
    ++routes.ranges_version;
    for (const auto& [span, range] : retired) {
      if (!routes.tables.contains(span.shard.table)) continue;
      const usage done = range->meter->totals();
      routes.retired_usage[span.shard.table].operations += done.operations;
      routes.retired_usage[span.shard.table].written_bytes += done.written_bytes;
    }
  });
  for (const auto& range : replaced) range->home->commits().end(*range->generation);
  for (const auto& range : replaced) {
    intents_.erase_if(range->span().extent(), [&](const position& partition) {
      return !context_.map.current()->ranges.find({partition.shard, partition.partition_key});
    });
  }
  for (const hosted_range& range : ranges) inbox_of(range.span())->start(range);
}

future<void> partition_set::replace(region keys, std::vector<hosted_range> ranges,
                                    range_map::table_ptr table) {
  std::vector<range_span> spans;
  spans.reserve(ranges.size());
  for (const hosted_range& range : ranges) spans.push_back(range.span());
  co_await hold(keys, spans);
  serve(keys, ranges, table);
}

// A successor needs no barrier: the pool's queue shows it the writes still in flight.
future<void> partition_set::handle(restart_partition asked) {
  const auto failed = inbox_of(asked.span);
  if (!failed || !failed->has_failed()) return ready_future();
  context_.log.write(
      {log_level::warning, "restart", "restarted a partition actor that had failed"});

  const region keys = asked.span.extent();
  const future<void> held = hold(keys, {asked.span});
  if (failed->has_started()) {
    const auto previous = context_.map.range_at(asked.span.shard, asked.span.start);
    serve(keys, {{previous->descriptor, previous->home, previous->rules}});
  }
  return held;
}

future<void> partition_set::handle(log_range_writes asked) {
  const auto current = context_.map.range_at(asked.span.shard, asked.span.start);
  hosted_range logged{current->descriptor, current->home, current->rules};
  logged.rules.log = context_.map.table(asked.span.shard.table)->log;
  logged.rules.logs_derived_rows = true;
  return replace(asked.span.extent(), {logged});
}

future<void> partition_set::handle(hold_range_writes asked) {
  return hold(asked.span.extent(), {asked.span});
}

fencing_token partition_set::last_batch(table_id table) const {
  return last_batches_.contains(table) ? last_batches_.at(table) : fencing_token();
}

void partition_set::note_batch(table_id table, const fencing_token& token) {
  if (token > last_batch(table)) last_batches_[table] = token;
}

future<void> partition_set::handle(write_rows asked) {
  internal_write& work = asked.work;
  if (asked.token.term < context_.nodes.cluster().supervisor().term)
    throw exception(errc::in_use, "another node has become the supervisor");
  // The other kinds look at the rows as they are by then, so that their order does not matter.
  if (const table_id table = asked.subject(); table == work.index) {
    if (asked.token < last_batch(table))
      throw exception(errc::in_use, "a later batch has been written");
    note_batch(table, asked.token);
  }

  if (!work.needs_locks()) {
    co_await send_rows(std::move(work), nullptr);
  } else {
    co_await send_rows_between_transactions(std::move(work));
  }
  if (asked.must_sync) co_await sync_pools(context_.map.pools());
}

// Locks would make other writes wait, so it takes them only once it has met a transaction's.
future<void> partition_set::send_rows_between_transactions(internal_write work) {
  const result<void> tried = co_await send_rows(work, nullptr).outcome();
  if (tried.error() != errc::busy) co_return tried.value();
  lock_keys keys;
  add_locks(keys, work);
  const key_locks::handle lock = locks_.request(std::move(keys));
  co_await lock->granted().ready_by(steady_now() + std::chrono::seconds(3));
  if (!lock->is_granted()) throw exception(errc::unavailable, "a transaction holds a row");
  co_await send_rows(std::move(work), lock);
}

future<void> partition_set::send_rows(internal_write work, key_locks::handle lock) {
  std::vector<future<void>> parts;
  const result<void> sent = detail::capture<void>([&] {
    for (auto first = work.rows.begin(); first != work.rows.end();) {
      const std::string partition = partition_in(first->key);
      const range_place place{shard_in(first->key), partition};
      const auto inbox = writes_.inbox_at(place);
      const auto end = std::ranges::lower_bound(
          first, work.rows.end(), inbox->span().extent().high.key(), {}, &internal_write::row::key);
      internal_write part = work.without_rows();
      for (; first != end; ++first) work.move_row_to(part, first - work.rows.begin());
      if (work.is == internal_write::kind::put || work.is == internal_write::kind::tally)
        count_load(*context_.map.range_at(place.shard, partition)->meter, part.rows);

      const promise<void> written;
      auto job = std::make_shared<write_job>(slice_write{std::move(part), lock}, written);
      inbox->send(job);
      parts.push_back(written.get_future());
    }
  });
  co_await when_all(parts);
  sent.value();
}

}  // namespace tablecast
