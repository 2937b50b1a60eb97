#include "reads/check.hpp"

#include "catalog/coverage.hpp"
#include "verify.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <iterator>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

namespace tablecast {
namespace {

using namespace std::chrono_literals;

future<inspect_pools::reply> inspect_once(node_context context, bool reads_everything) {
  const catalog_ptr catalog = context.map.catalog();
  std::map<pool_id, std::string> leaders = catalog->leaders();
  std::erase_if(leaders,
                [&](auto& each) { return catalog->replicas(catalog->pool(each.first)).is_lost(); });

  inspect_pools::reply all;
  for (const auto& [node, reply] :
       context.nodes.ask_leaders<inspect_pools>(leaders, reads_everything)) {
    inspect_pools::reply found = co_await reply;
    std::ranges::move(found.ranges, std::back_inserter(all.ranges));
    std::ranges::move(found.handed, std::back_inserter(all.handed));
    std::ranges::move(found.faults, std::back_inserter(all.faults));
    all.entities += found.entities;
    for (const pool_id each : found.pools) {
      if (!all.pools.insert(each).second)
        throw exception(errc::moved, "a pool is being taken over");
    }
  }
  for (const auto& [pool, node] : leaders) {
    if (!all.pools.contains(pool) && context.map.catalog()->find_pool(pool) != nullptr)
      throw exception(errc::moved, "no node serves pool " + catalog->pool(pool).settings.name);
  }
  co_return all;
}

std::set<std::string> coverage_faults(const node_context& context) {
  const std::vector<range_map::table_ptr> tables = context.map.tables();
  std::map<table_id, std::vector<range_span>> spans;
  for (const placed_range& each :
       inspect_everywhere(context, /*reads_everything=*/false).get().ranges)
    spans[each.span().shard.table].push_back(each.span());

  std::set<std::string> faults;
  for (const auto& table : tables) {
    std::ranges::sort(spans[table->id]);
    if (auto fault = coverage_fault(*table, spans[table->id])) faults.insert(std::move(*fault));
  }
  return faults;
}

/// The pools are read one after another, so a move looks like a fault, though not for long.
std::set<std::string> lasting_coverage_faults(const node_context& context) {
  constexpr int looks = 10;
  std::set<std::string> faults = coverage_faults(context);
  for (int look = 1; look < looks && !faults.empty(); ++look) {
    sleep_for(look * 20ms);
    const std::set<std::string> again = coverage_faults(context);
    std::erase_if(faults, [&](const std::string& each) { return !again.contains(each); });
  }
  return faults;
}

void check_index(data_source& store, const served_table& table, const live_index& index,
                 const std::stop_token& stop, check_report& report) {
  const std::string subject =
      fmt::format("{} {} of table {}: ", index.record().is_view ? "view" : "index",
                  index.record().name, table.name);
  const auto found =
      detail::capture<index_check>([&] { return verify_index(store, table, index, stop); });
  if (stop.stop_requested()) throw exception(closed_error());
  const auto current = store.map.catalog()->find_table(table.id);
  const index_record* defined = current ? find_index(*current, index.record().name) : nullptr;
  if (defined == nullptr || defined->id != index.record().id) return;

  ++report.indexes;
  if (!found) return report.faults.push_back(subject + found.error().message());
  for (const std::string& each : found->examples) report.faults.push_back(subject + each);
  if (found->faults > found->examples.size())
    report.faults.push_back(
        fmt::format("{}{} more faults", subject, found->faults - found->examples.size()));
}

}  // namespace

future<inspect_pools::reply> inspect_everywhere(const node_context& context,
                                                bool reads_everything) {
  return context.nodes.with_retries<inspect_pools::reply>(
      [&context, reads_everything] { return inspect_once(context, reads_everything); });
}

check_report check_store(const node_context& context, data_source& source,
                         const std::stop_token& stop) {
  inspect_pools::reply found = inspect_everywhere(context, /*reads_everything=*/true).get();
  check_report report{.entities = found.entities, .faults = std::move(found.faults)};
  for (const std::string& each : lasting_coverage_faults(context)) report.faults.push_back(each);
  report.ranges = found.ranges.size();

  for (const auto& table : context.map.tables()) {
    if (!table->owner) ++report.tables;
    for (const auto& index : table->live_indexes) {
      if (!index->record().is_dropped) check_index(source, *table, *index, stop, report);
    }
  }
  for (const std::string& each : report.faults)
    context.log.write({log_level::error, "check", each});
  return report;
}

}  // namespace tablecast
