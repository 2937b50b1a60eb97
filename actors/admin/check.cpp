#include "admin/check.hpp"

#include "index/index_reports.hpp"
#include "recovery.hpp"
#include "sharding.hpp"
#include "supervisor/node.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <thread>

namespace tablecast {
namespace {

using namespace std::chrono_literals;

/// Returns the failure if it is damage, and throws any other.
error damage_in(const std::function<void()>& work) {
  const error failure = detail::capture<void>(work).error();
  if (failure && failure != errc::corruption && failure != errc::io_error) throw exception(failure);
  return failure;
}

/// Goes through one snapshot of a pool's rows.
class row_inspection {
 public:
  row_inspection(const node& store, const pool& home, pool_findings& found)
      : store_(store), home_(home), found_(found), snapshot_(home.data().take_snapshot()) {
    for (const range_descriptor& each : home.stored_ranges(region::everything(), snapshot_))
      owned_.push_back(each.span.extent().keys());
    for (const move_record& each : home.stored_moves(snapshot_))
      moving_.push_back(each.range.span.extent().keys());
  }

  void run() {
    home_.data().scan(column::rows, {"", end_of_keys}, direction::ascending, snapshot_,
                      [&](std::string_view key, std::string_view stored) {
                        store_.check_not_closing();
                        if (const error damage = damage_in([&] { inspect(key, stored); }))
                          note(key, "cannot be read: " + damage.message());
                        return true;
                      });
    if (faults_ > listed_max)
      found_.faults.push_back(
          fmt::format("pool {} has {} more such rows", home_.name(), faults_ - listed_max));
  }

 private:
  static constexpr std::size_t listed_max = 10;

  void inspect(std::string_view key, std::string_view stored) {
    const shard_ref shard = shard_in(key);
    if (!table_ || table_->id != shard.table) table_ = store_.map.find_table(shard.table);
    while (!owned_.empty() && owned_.front().high <= key) owned_.pop_front();
    if (owned_.empty() || key < owned_.front().low) {
      const auto holds = [&](const key_interval& each) {
        return each.low <= key && key < each.high;
      };
      if (std::ranges::none_of(moving_, holds)) note(key, "lies outside the pool's ranges");
      return;
    }
    if (!table_ || table_->owner || !decode_row_key(key, decoded_)) return;
    ++found_.entities;
    body_.decode(stored);
    if (shard_of(*table_, decoded_.partition_key) != shard.shard)
      note(key, fmt::format("lies in shard {}, which is not its own", shard.shard));
  }

  void note(std::string_view key, const std::string& fault) {
    if (++faults_ > listed_max) return;
    entity_key row;
    std::ignore = detail::capture<bool>([&] { return decode_row_key(key, row); });
    found_.faults.push_back(fmt::format(
        "pool {}: entity {} of {} {}", home_.name(), describe_key(row.partition_key, row.row_key),
        table_ ? "table " + table_->name : "a table that is gone", fault));
  }

  const node& store_;
  const pool& home_;
  pool_findings& found_;
  const database::snapshot snapshot_;
  std::deque<key_interval> owned_;
  std::vector<key_interval> moving_;
  range_map::table_ptr table_;
  entity_key decoded_;
  record body_;
  std::size_t faults_ = 0;
};

pool_findings inspect_everywhere(const node& store, bool reads_everything) {
  return store.peers ? store.peers->inspect_pools(reads_everything)
                     : inspect_pools(store, reads_everything);
}

std::set<std::string> coverage_faults(const node& store) {
  const std::vector<range_map::table_ptr> tables = store.map.tables();
  std::map<table_id, std::vector<range_span>> spans;
  for (const placed_range& each : inspect_everywhere(store, /*reads_everything=*/false).ranges)
    spans[each.span().shard.table].push_back(each.span());
  std::set<std::string> faults;
  for (const auto& table : tables) {
    std::ranges::sort(spans[table->id]);
    if (auto fault = coverage_fault(*table, spans[table->id])) faults.insert(std::move(*fault));
  }
  return faults;
}

/// The pools are read one after another, so a move looks like a fault, though not for long.
std::set<std::string> lasting_coverage_faults(const node& store) {
  constexpr int looks = 10;
  std::set<std::string> faults = coverage_faults(store);
  for (int look = 1; look < looks && !faults.empty(); ++look) {
    std::this_thread::sleep_for(look * 20ms);
    const std::set<std::string> again = coverage_faults(store);
    std::erase_if(faults, [&](const std::string& each) { return !again.contains(each); });
  }
  return faults;
}

void check_index(node& store, const served_table& table, const live_index& index,
                 check_report& report) {
  const std::string subject =
      fmt::format("{} {} of table {}: ", index.record().is_view ? "view" : "index",
                  index.record().name, table.name);
  const auto found =
      detail::capture<index_check>([&] { return verify_index(store, table, index); });
  store.check_not_closing();
  const auto current = store.map.find_table(table.id);
  if (!current || current->find_index(index.record().name).get() != &index) return;
  ++report.indexes;
  if (!found) return report.faults.push_back(subject + found.error().message());
  for (const std::string& each : found->examples) report.faults.push_back(subject + each);
  if (found->faults > found->examples.size())
    report.faults.push_back(
        fmt::format("{}{} more faults", subject, found->faults - found->examples.size()));
}

}  // namespace

void pool_findings::operator+=(const pool_findings& more) {
  ranges.insert(ranges.end(), more.ranges.begin(), more.ranges.end());
  entities += more.entities;
  faults.insert(faults.end(), more.faults.begin(), more.faults.end());
}

pool_findings inspect_pools(const node& store, bool reads_everything) {
  pool_findings found;
  const auto attempt = [&](const std::string& subject, const std::function<void()>& work) {
    if (const error damage = damage_in(work))
      found.faults.push_back(subject + ": " + damage.message());
  };
  if (reads_everything) attempt("the catalog", [&] { store.catalog.verify_checksums(); });
  for (const pool_ptr& home : store.pools.all()) {
    attempt("pool " + home->name(), [&] {
      for (range_descriptor& each : home->stored_ranges())
        found.ranges.push_back({std::move(each), home->id()});
      if (!reads_everything) return;
      home->data().verify_checksums();
      row_inspection(store, *home, found).run();
    });
  }
  return found;
}

check_report check_store(node& store) {
  pool_findings found = inspect_everywhere(store, /*reads_everything=*/true);
  check_report report{.entities = found.entities, .faults = std::move(found.faults)};
  for (const std::string& each : lasting_coverage_faults(store)) report.faults.push_back(each);
  report.ranges = found.ranges.size();
  for (const auto& table : store.map.tables()) {
    if (!table->owner) ++report.tables;
    for (const auto& index : table->live_indexes) {
      if (!index->record().is_dropped) check_index(store, *table, *index, report);
    }
  }
  for (const std::string& each : report.faults) store.log({log_level::error, "check", each});
  return report;
}

}  // namespace tablecast
