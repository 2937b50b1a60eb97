#include "monitor/documents.hpp"

#include <rapidjson/stringbuffer.h>
#include <rapidjson/writer.h>

#include <algorithm>
#include <span>

namespace tablecast::rest {
namespace {

constexpr std::size_t mapped_tables_max = 8;
constexpr std::size_t bands_max = 40;
constexpr std::size_t events_max = 20;

class json_object {
 public:
  json_object() { out_.StartObject(); }

  void set(const char* name, std::string_view text) {
    out_.Key(name);
    out_.String(text.empty() ? "" : text.begin(), static_cast<rapidjson::SizeType>(text.size()));
  }

  template <class Number>
    requires std::is_arithmetic_v<Number>
  void set(const char* name, Number number) {
    out_.Key(name);
    std::same_as<Number, bool> ? out_.Bool(number != 0) : out_.Double(static_cast<double>(number));
  }

  /// An object for each item, whose members `describe` sets.
  void list(const char* name, const auto& items, auto describe) {
    out_.Key(name);
    out_.StartArray();
    for (const auto& each : items) {
      out_.StartObject();
      describe(each);
      out_.EndObject();
    }
    out_.EndArray();
  }

  std::string finish() {
    out_.EndObject();
    return text_.GetString();
  }

 private:
  rapidjson::StringBuffer text_;
  rapidjson::Writer<rapidjson::StringBuffer> out_{text_};
};

void add_problems(json_object& out, const std::vector<problem>& problems) {
  out.list("problems", problems, [&](const problem& each) {
    out.set("subject", each.subject);
    out.set("message", each.message);
  });
}

/// Neighbours share a band if there are too many for a line each.
std::vector<std::span<const range_info>> bands_of(std::span<const range_info> ranges) {
  const std::size_t width = (ranges.size() + bands_max - 1) / bands_max;
  std::vector<std::span<const range_info>> bands;
  for (std::size_t i = 0; i < ranges.size(); i += width)
    bands.push_back(ranges.subspan(i, std::min(width, ranges.size() - i)));
  return bands;
}

void add_heat(json_object& out, const admin& watched, std::vector<table_info> tables) {
  std::ranges::sort(tables, std::greater(), [](const table_info& each) {
    return std::tie(each.usage.operations, each.name);
  });
  tables.resize(std::min(tables.size(), mapped_tables_max));
  std::ranges::sort(tables, {}, &table_info::name);
  out.list("heat", tables, [&](const table_info& table) {
    const auto ranges = watched.ranges(table.name);
    // The table may just have been dropped, which is no failure.
    if (!ranges && ranges.error() != errc::table_not_found)
      out.set("error", ranges.error().message());
    out.set("table", table.name);
    out.set("hasShards", table.layout.shards > 1);
    out.list("bands", bands_of(ranges ? *ranges : std::span<const range_info>()), [&](auto band) {
      double rate = 0;
      for (const range_info& each : band) rate += each.usage.operations_per_second;
      const std::string& pool = band.front().pool;
      out.set("shard", band.front().shard);
      out.set("start", band.front().start);
      out.set("ranges", band.size());
      out.set("pool",
              std::ranges::count(band, pool, &range_info::pool) == std::ssize(band) ? pool : "");
      out.set("rate", rate);
    });
  });
}

void add_usage(json_object& out, const usage& used) {
  out.set("bytes", used.stored_bytes);
  out.set("operations", used.operations);
  out.set("rate", used.operations_per_second);
}

}  // namespace

std::string status_document(const admin& watched) {
  const store_status status = watched.status().value();
  std::vector<event> events = watched.events().value();
  std::ranges::reverse(events);
  events.resize(std::min(events.size(), events_max));

  json_object out;
  add_problems(out, watched.metrics()->problems);
  add_heat(out, watched, status.tables);
  out.list("tables", status.tables, [&](const table_info& each) {
    out.set("name", each.name);
    out.set("sharding", to_string(each.layout.sharding));
    out.set("entities", each.entities);
    out.set("isExact", each.is_count_exact);
    out.set("ranges", each.ranges);
    add_usage(out, each.usage);
  });
  out.list("pools", status.pools, [&](const pool_info& each) {
    const char* state = each.is_reserved ? "reserved" : "open";
    out.set("name", each.name);
    out.set("state", each.is_drained ? "drained" : state);
    out.set("ranges", each.ranges);
    out.set("capacity", each.capacity);
    add_usage(out, each.usage);
  });
  out.list("nodes", status.nodes, [&](const node_info& each) {
    const char* state = each.is_up ? "up" : "down";
    out.set("name", each.name);
    out.set("state", each.is_supervisor ? "supervisor" : state);
    out.set("address", each.address);
  });
  out.list("copies", status.copies, [&](const copy_info& each) {
    out.set("pool", each.pool);
    out.set("node", each.node);
    out.set("state", to_string(each.state));
    out.set("lagBytes", each.lag_bytes);
    out.set("problem", each.problem);
  });
  out.list("indexes", status.indexes, [&](const index_info& each) {
    out.set("table", each.table);
    out.set("name", each.name);
    out.set("state", to_string(each.state));
    out.set("lagMs", std::chrono::duration<double, std::milli>(each.lag).count());
  });
  out.list("advice", status.advice, [&](const advice& each) {
    out.set("table", each.table);
    out.set("message", each.message);
  });
  out.list("events", events, [&](const event& each) {
    out.set("time", to_string(datetime(floor<std::chrono::seconds>(each.time))));
    out.set("table", each.table);
    out.set("action", each.action);
    out.set("reason", each.reason);
  });
  return out.finish();
}

std::string health_document(bool is_healthy, const std::optional<std::vector<problem>>& problems) {
  json_object out;
  out.set("status", is_healthy ? "ok" : "failing");
  if (problems) add_problems(out, *problems);
  return out.finish();
}

}  // namespace tablecast::rest
