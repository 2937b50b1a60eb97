#include "supervisor/node.hpp"

#include "text.hpp"
#include "validation.hpp"

#include <set>

namespace tablecast {

node::node(const std::filesystem::path& directory, const options& settings, std::size_t threads,
           const surroundings& world)
    : directory_(directory, settings.create_if_missing),
      context_{database_resources(settings.memory_budget / 8 * 7, world.file_system),
               stamp_clock(world.wall_time), settings.durability, settings.memory_budget / 16},
      catalog_(directory_.path() / "catalog", context_.resources, directory_.mode()),
      pool_(std::make_shared<pool>(directory_.path() / "pools" / "default", context_,
                                   directory_.mode())),
      supervisor_(map, threads) {
  directory_.mark_created();
  std::map<table_id, std::vector<hosted_range>> ranges;
  for (const auto& range : pool_->stored_ranges()) {
    ranges[range.span.shard.table].push_back({range, pool_});
  }
  for (const table_record& table : catalog_.tables()) {
    table.ready ? serve(table, ranges[table.id]) : erase(table);
  }
}

node::~node() { closing_ = true; }

void node::serve(const table_record& table, std::vector<hosted_range> ranges) {
  std::vector<range_span> spans;
  for (const auto& range : ranges) spans.push_back(range.span());
  supervisor_.hold(region::of_table(table.id), std::move(spans));
  supervisor_.serve(region::of_table(table.id), std::move(ranges));
  map.put_table(std::make_shared<table_record>(table));
}

void node::erase(const table_record& table) {
  const region keys = region::of_table(table.id);
  pool_->apply(erasure_of(keys));
  catalog_.erase(table);
  std::ignore = janitor_.post([this, keys] { pool_->reclaim(keys, closing_); });
}

void node::create_table(std::string_view name, const table_options& layout) {
  if (error illegal = check_table_name(name)) throw exception(std::move(illegal));
  if (map.find_table(name)) {
    throw exception(errc::table_exists, "table " + excerpt(name) + " already exists");
  }
  std::set<std::string> ends(layout.split_points.begin(), layout.split_points.end());
  for (const auto& key : ends) check_key("split point", key).value();
  ends.erase("");
  ends.insert(end_of_keys);

  table_record table{0, std::string(name), false};
  catalog_.add(table);
  std::vector<hosted_range> ranges;
  effects descriptors;
  std::string start;
  for (const auto& end : ends) {
    const range_descriptor range{{{table.id, 0}, std::exchange(start, end), end}};
    ranges.push_back({range, pool_});
    put_descriptor(descriptors, ranges.back().descriptor);
  }
  pool_->apply(std::move(descriptors));
  table.ready = true;
  catalog_.put(table);
  serve(table, std::move(ranges));
}

void node::drop_table(std::string_view name) {
  table_record table = *map.table(name);
  table.ready = false;
  catalog_.put(table);
  map.erase_table(name);
  supervisor_.withdraw(region::of_table(table.id));
  erase(table);
}

}  // namespace tablecast
