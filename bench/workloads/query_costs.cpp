// Queries whose time could grow faster than their answers do.

#include <tablecast/store.hpp>

#include "dataset.hpp"
#include "support/example.hpp"
#include "workloads.hpp"

#include <fmt/format.h>

namespace tablecast::bench {
namespace {

using examples::expect;

constexpr std::size_t repeats = 10;

/// Each entity has its own partition, and its number as `n`.
table numbered(const store& db, const std::string& name, const table_options& layout,
               std::size_t count) {
  const table rows = db.create_table(name, layout).value();
  std::vector<pending<etag>> writes;
  for (int n = 0; entity & each : make_entities(count)) {
    each.partition_key = each.row_key;
    each["n"] = n++;
    writes.push_back(rows.async().insert(each));
  }
  for (pending<etag>& each : writes) each.wait().value();
  return rows;
}

measurement top_ten(const table& rows) {
  return time_calls(repeats, [&](std::size_t /*call*/) {
    expect(rows.query_page({}, {.top = 10})->entities.size() == 10, "ten entities are found");
  });
}

measurement scan_with_ors(const table& rows, std::size_t count) {
  std::vector<filter> operands;
  operands.reserve(count);
  for (std::size_t n = 0; n < count; ++n) operands.push_back(prop("n") == static_cast<int>(n));
  const filter where = filter::any_of(operands);
  return time_calls(repeats, [&](std::size_t /*call*/) {
    std::size_t found = 0;
    for (const entity& each : rows.query(where)) found += each.properties.empty() ? 0 : 1;
    expect(found == count, "every match is found");
  });
}

measurement read_array_index(const store& db, std::size_t count, std::size_t elements) {
  const table rows = db.create_table(fmt::format("arrays{}", elements)).value();
  std::string array = "[0";
  for (std::size_t i = 1; i < elements; ++i) array += fmt::format(",{}", i);
  for (std::size_t i = 0; i < count; ++i)
    rows.insert({"p", std::to_string(i), {{"tags", array + "]"}}}).value();
  rows.create_index("tags", {.on = {"tags[]"}}).value();
  return time_calls(repeats, [&](std::size_t /*call*/) {
    std::size_t found = 0;
    for (const entity& each : rows.query({}, {.index = "tags"})) found += each.properties.size();
    expect(found == count, "every entity is found once");
  });
}

}  // namespace

experiment query_costs() {
  return [](const trial& given) {
    const store db = store::open(given.directory, {.balancing = {.enabled = false}}).value();
    const std::size_t count = given.scaled(100'000);
    const table plain = numbered(db, "plain", {}, count);
    const table sharded =
        numbered(db, "sharded", {.sharding = sharding::hash, .shards = 1024}, count);
    return std::vector<system_result>{
        {"top-10:1-shard", top_ten(plain)},
        {"top-10:1024-shards", top_ten(sharded)},
        {"or:1", scan_with_ors(plain, 1)},
        {"or:2000", scan_with_ors(plain, limits::filter_comparisons_max)},
        {"array:1000", read_array_index(db, given.scaled(100), 1000)},
        {"array:4000", read_array_index(db, given.scaled(100), 4000)}};
  };
}

}  // namespace tablecast::bench
