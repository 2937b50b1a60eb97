#include "reads/cluster_source.hpp"

#include "protocol/consumers.hpp"
#include "reads/log_merger.hpp"

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <map>

namespace tablecast {

using namespace std::chrono_literals;

std::optional<range_span> cluster_source::find_remote(const range_place& place) const {
  const auto found = nodes_.cluster().find_range(place);
  return found ? std::optional(found->span()) : std::nullopt;
}

std::vector<range_span> cluster_source::spans_of(table_id table) {
  std::vector<range_span> spans;
  for (const auto& range : map.ranges_in(region::of_table(table))) spans.push_back(range->span());
  if (map.has_whole(table)) return spans;

  nodes_.refresh_map().expiring_at(steady_now() + 3s).get();
  for (const cluster_map::entry& range : nodes_.cluster().ranges_in(region::of_table(table))) {
    if (range.node != node) spans.push_back(range.span());
  }
  std::ranges::sort(spans);
  return spans;
}

std::vector<cluster_source::holder> cluster_source::holders_of(table_id table) const {
  const position end = region::of_shards(table, 0, map.table(table)->shards).high;
  const std::vector<region> own = map.current()->ranges.coverage(table);
  std::map<std::string, std::vector<region>> others;
  auto next_own = own.begin();
  for (position next{{table, 0}, ""}; next < end;) {
    if (next_own != own.end() && next_own->low <= next) {
      next = (next_own++)->high;
      continue;
    }
    const cluster_map::entry owner = nodes_.owner_of({next.shard, next.partition_key});
    std::vector<region>& held = others[owner.node];
    if (held.empty() || held.back().high != next) held.push_back({next, next});
    next = owner.span().after_last();
    if (next_own != own.end()) next = std::min(next, next_own->low);
    held.back().high = next;
  }

  std::vector<holder> holders;
  holders.reserve(others.size() + 1);
  for (auto& [name, held] : others) holders.emplace_back(name, log_part{table, std::move(held)});
  if (!own.empty()) holders.emplace_back(node, log_part{table, own});
  return holders;
}

template <class Reply>
future<std::vector<std::pair<log_part, Reply>>> cluster_source::ask_holders(
    table_id table, std::function<future<Reply>(const holder&)> send) {
  for (retry_pace pace(/*awaits_supervisor=*/false);;) {
    error failure;
    try {
      const std::vector<holder> holders = holders_of(table);
      std::vector<future<Reply>> replies;
      replies.reserve(holders.size());
      for (const holder& each : holders) replies.push_back(send(each));

      std::vector<std::pair<log_part, Reply>> answers;
      for (std::size_t i = 0; i < holders.size(); ++i) {
        Reply answer = co_await replies[i];
        answers.emplace_back(holders[i].second, std::move(answer));
      }
      co_return answers;
    } catch (const exception& refusal) {
      failure = refusal.error();
    }
    co_await nodes_.pause_before_retry(&pace, failure);
  }
}

// A table that is all here needs no messages, and every query through an index asks this twice.
future<log_end> cluster_source::end_of_log(table_id table, bool must_sync) {
  const auto log = map.table(table)->log;
  const log_end own{log->last_written(), log->last_begun()};
  return !must_sync && map.has_whole(table) ? future<log_end>(own)
                                            : end_on_all_nodes(table, must_sync);
}

future<log_end> cluster_source::end_on_all_nodes(table_id table, bool must_sync) {
  const auto send = [&](const holder& each) {
    return nodes_.ask<get_log_end>(each.first, each.second, must_sync);
  };
  const auto ends = co_await ask_holders<log_end>(table, send);
  log_end latest{};
  for (const auto& [part, each] : ends)
    latest = {std::max(latest.written, each.written), std::max(latest.begun, each.begun)};
  co_return latest;
}

future<std::vector<consumer_record>> cluster_source::locate_consumers(
    std::vector<consumer_record> stored) {
  return tablecast::locate_consumers(nodes_, map, std::move(stored));
}

// A shard that is added later takes its first write only after this node's clock has been passed
// on.
future<datetime> cluster_source::close_log(table_id table, datetime through) {
  const auto log = map.table(table)->log;
  if (through <= log->last_begun() && map.has_whole(table)) {
    log->close_through(through);
    const datetime reached = std::min(through, log->resolved());
    const result<void> secured = co_await own_log_.secure_position(table, reached).outcome();
    if (secured.error() != errc::moved && map.has_whole(table)) {
      secured.value();
      co_return reached;
    }
  }
  clock.skip_past(through);
  const auto send = [&](const holder& each) {
    return nodes_.ask<read_log_entries>(each.first, each.second, through, through,
                                        log_read::resolved);
  };
  const auto pieces = co_await ask_holders<read_log_entries::reply>(table, send);
  for (const auto& [part, piece] : pieces) through = std::min(through, piece.reached);
  co_return through;
}

datetime cluster_source::read_log(table_id table, datetime after, datetime through, log_read how,
                                  const change_log::visitor& visit) {
  if (through <= after) return after;
  if (how == log_read::resolved) clock.skip_past(through);
  if (const auto reached = read_own_log(table, after, through, how, visit)) return *reached;

  const auto send = [&](const holder& each) {
    return nodes_.ask<read_log_entries>(each.first, each.second, after, through, how,
                                        each.first == node);
  };
  while (after < through) {
    const auto pieces = ask_holders<read_log_entries::reply>(table, send).get();
    const datetime reached = merge_log_pieces(pieces, through, visit);
    const bool is_whole = std::ranges::any_of(
        pieces, [&](const auto& each) { return each.second.reached == reached; });
    if (reached <= after || !is_whole) return std::max(after, reached);
    after = reached;
  }
  return after;
}

// This saves copying the entries into pieces, of which a reader often wants only the start.
std::optional<datetime> cluster_source::read_own_log(table_id table, datetime after,
                                                     datetime through, log_read how,
                                                     const change_log::visitor& visit) const {
  const auto log = map.table(table)->log;
  if (!map.has_whole(table)) return std::nullopt;
  if (how == log_read::resolved) {
    through = std::min(through, log->resolved());
    const result<void> secured = own_log_.secure_position(table, through).wait();
    if (secured.error() == errc::moved) return std::nullopt;
    secured.value();
  }

  // The pools are listed after `through` was found, or a new one could be left out.
  const auto routes = map.current();
  if (!routes->has_whole(table)) return std::nullopt;
  log_merger merger(visit);
  bool has_entries = false;
  log->read_stored(routes->all_pools(), after, through,
                   [&](datetime position, std::string& stored) {
                     has_entries = true;
                     return merger.add(position, std::move(stored), nullptr);
                   });
  const datetime reached = merger.finish(std::max(after, through));
  if (how == log_read::resolved && has_entries) own_log_.sync_buffered_writes().get();
  return reached;
}

future<void> cluster_source::watch_log(table_id table, datetime after, time_point until,
                                       std::stop_token stop) {
  future<void> change = map.table(table)->log->watch(after);
  if (!map.has_whole(table)) {
    // If a node has later entries, it is an earlier write on another that holds the reader up.
    const log_end end = co_await end_on_all_nodes(table, /*must_sync=*/false);
    if (end.written > after) co_await close_log(table, end.written);
    std::vector<future<void>> changes;
    const result<void> asked = detail::capture<void>([&] {
      for (const auto& [name, part] : holders_of(table))
        changes.push_back(nodes_.ask<watch_log_entries>(name, part, after));
    });
    // After a failure the reader looks again, and reports it if it lasts.
    if (!asked) co_return;
    change = end.written > after ? when_all(changes) : when_any(changes);
    until = std::min(until, steady_now() + watch_log_entries::traits.timeout);
  }
  co_await change.ready_by(until, stop);
  if (stop.stop_requested()) throw exception(closed_error());
}

future<std::optional<datetime>> cluster_source::await_index(table_id table, table_id index,
                                                            datetime position, time_point until,
                                                            std::stop_token stop) {
  while (true) {
    const auto left = ceil<std::chrono::milliseconds>(until - steady_now());
    const auto wait = std::clamp<std::chrono::milliseconds>(left, 0ms, 100ms);
    const std::string supervisor = nodes_.cluster().supervisor().node;
    const auto reached =
        co_await nodes_.ask<await_index_position>(supervisor, table, index, position, wait)
            .cancelled_by(stop)
            .outcome();
    if (reached.error() == errc::in_use)
      throw exception(errc::unavailable, reached.error().message());

    const bool awaits_election = reached.error() == errc::moved ||
                                 (reached.error() == errc::unavailable && supervisor != node);
    if (!awaits_election && reached.value()) co_return reached;
    if (awaits_election) {
      const auto own = map.table(table)->find_index(index);
      if (!own) throw exception(errc::unavailable, "the index has just been dropped or rebuilt");
      own->check_sound();
    }
    // In whole milliseconds, the last pauses would be none, and the loop would spin.
    co_await pause_for(awaits_election ? std::chrono::microseconds(wait) / 4 : 0us, stop);
    if (steady_now() >= until) co_return std::optional<datetime>();
  }
}

}  // namespace tablecast
