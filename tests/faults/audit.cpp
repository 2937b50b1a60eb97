#include "faults/audit.hpp"

#include "faults/workload.hpp"

namespace tablecast::testing {
namespace {

using contents = std::map<entity_key, entity>;

/// A count and a sum, by partition.
using totals = std::map<std::string, std::pair<std::uint64_t, double>>;

contents read_all(const table& rows, const query_options& options) {
  contents found;
  for (const entity& each : rows.query({}, options)) {
    const bool is_new = found.emplace(entity_key{each.partition_key, each.row_key}, each).second;
    if (!is_new) throw exception(errc::busy, "a late write came between two pages");
  }
  return found;
}

totals totals_of(const contents& stored) {
  totals all;
  for (const auto& [key, each] : stored) {
    ++all[key.partition_key].first;
    all[key.partition_key].second += number_in(each);
  }
  return all;
}

totals read_view(const table& rows) {
  totals all;
  for (const view_row& group : rows.view("totals"))
    all[group.group.at(0).as<std::string>()] = {group.count, group.totals.at("n").sum};
  return all;
}

}  // namespace

audit::audit(const store& db, const table_options& layout, bool has_feed) : has_feed_(has_feed) {
  const table rows = db.create_table(shared_table, layout).value();
  if (has_feed) rows.enable_feed(std::chrono::years(10)).value();
  rows.create_index("by-n", {.on = {"n"}, .include_all = true}).value();
  rows.create_index("by-n-locally", {.on = {"n"}, .local = true}).value();
  rows.create_view("totals", {{"PartitionKey"}, {"n"}}).value();
  // Nothing expires, but sweeps run and reads look at the clock.
  rows.set_expiry({"expires"}).value();
}

void audit::run(const store& db) {
  const table rows = db.open_table(shared_table).value();
  const contents stored = read_all(rows, {.page_size = 100});
  follow_feed(rows);
  const contents indexed = read_all(rows, {.index = "by-n", .eventual = false});
  rows.wait_for_index("by-n").value();
  const contents copied = read_all(rows, {.index = "by-n", .eventual = true});
  const totals viewed = read_view(rows);
  if (read_all(rows, {}) != stored) throw exception(errc::busy, "a late write has landed");

  demand(!has_feed_ || replayed_ == stored, "replaying the feed does not give the table");
  demand(indexed == stored && copied == stored, "the index has drifted from the table");
  demand(viewed == totals_of(stored), "the view has drifted from the table");

  // An index that is being rebuilt is a fault too, though not for long.
  for (const std::string& fault : db.admin().check().value().faults)
    throw exception(errc::busy, "check says: " + fault);
}

void audit::follow_feed(const table& rows) {
  for (bool has_more = has_feed_; has_more;) {
    const change_page page = rows.read_changes({feed_token_}).value();
    for (const change_group& group : page.groups) {
      for (const change& each : group.changes) replay(each);
    }
    feed_token_ = page.token;
    has_more = !page.groups.empty();
  }
}

void audit::replay(const change& made) {
  const entity& either = made.before ? *made.before : made.after.value();
  const entity_key key{either.partition_key, either.row_key};
  const auto known = replayed_.extract(key);
  demand(made.before == (known ? std::optional(known.mapped()) : std::nullopt),
         "the feed skips or repeats a change to {} {}", key.partition_key, key.row_key);
  if (made.after) replayed_.emplace(key, *made.after);
}

}  // namespace tablecast::testing
