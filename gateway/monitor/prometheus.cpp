#include <tablecast/monitor.hpp>

#include <prometheus/metric_family.h>
#include <prometheus/text_serializer.h>

#include <limits>

namespace tablecast {
namespace {

using prometheus::ClientMetric;
using prometheus::MetricType;
using labels = std::vector<ClientMetric::Label>;

double in_seconds(std::chrono::duration<double> span) { return span.count(); }

class exposition {
 public:
  /// Starts the family to which the next samples belong.
  void family(const std::string& name, MetricType type, std::string help) {
    families_.push_back({"tablecast_" + name, std::move(help), type, {}});
  }

  ClientMetric& sample(labels about, auto number) {
    ClientMetric& added = families_.back().metric.emplace_back();
    added.label = std::move(about);
    added.counter.value = added.gauge.value = static_cast<double>(number);
    return added;
  }

  /// A family with a sample for each item.
  void each(const auto& items, auto labels_of, const std::string& name, MetricType type,
            std::string help, auto figure_of) {
    family(name, type, std::move(help));
    for (const auto& item : items) sample(labels_of(item), figure_of(item));
  }

  std::string text() const { return prometheus::TextSerializer().Serialize(families_); }

 private:
  std::vector<prometheus::MetricFamily> families_;
};

void add_calls(exposition& out, const store_metrics& metrics) {
  out.family("call_seconds", MetricType::Histogram,
             "From a call's start in this process to its outcome.");
  for (const call_metrics& calls : metrics.calls) {
    ClientMetric::Histogram& shown = out.sample({{"kind", calls.kind}}, 0).histogram;
    shown.sample_count = calls.calls;
    shown.sample_sum = in_seconds(calls.total_time);
    for (const auto& [at_most, count] : calls.latencies)
      shown.bucket.push_back({count, in_seconds(at_most)});
    shown.bucket.push_back({calls.calls, std::numeric_limits<double>::infinity()});
  }
  out.family("call_failures_total", MetricType::Counter, "Calls that ended with an error.");
  for (const call_metrics& calls : metrics.calls) {
    for (const auto& [code, count] : calls.failures)
      out.sample({{"kind", calls.kind}, {"code", std::string(to_string(code))}}, count);
  }
  out.family("problems", MetricType::Gauge, "How many things /health lists.");
  out.sample({}, metrics.problems.size());
}

void add_tables_and_pools(exposition& out, const store_metrics& own) {
  using enum MetricType;
  const auto table = [](const table_metrics& each) { return labels{{"table", each.name}}; };
  out.each(own.tables, table, "table_stored_bytes", Gauge, "Estimated, after compression.",
           [](auto& each) { return each.stored_bytes; });
  out.each(own.tables, table, "table_ranges", Gauge, "", [](auto& each) { return each.ranges; });
  out.each(own.tables, table, "table_operations_total", Counter, "Entities written or returned.",
           [](auto& each) { return each.operations; });
  out.each(own.tables, table, "table_written_bytes_total", Counter, "",
           [](auto& each) { return each.written_bytes; });

  const auto pool = [](const pool_metrics& each) { return labels{{"pool", each.name}}; };
  out.each(own.pools, pool, "pool_stored_bytes", Gauge, "",
           [](auto& each) { return each.stored_bytes; });
  out.each(own.pools, pool, "pool_capacity_bytes", Gauge, "",
           [](auto& each) { return each.capacity; });
  out.each(own.pools, pool, "pool_ranges", Gauge, "", [](auto& each) { return each.ranges; });
  out.each(own.pools, pool, "pool_queued_bytes", Gauge, "Of writes that have yet to be answered.",
           [](auto& each) { return each.queued_bytes; });
}

void add_whole_store(exposition& out, const store_status& status) {
  using enum MetricType;
  const auto table = [](const table_info& each) { return labels{{"table", each.name}}; };
  out.each(status.tables, table, "table_entities", Gauge, "Estimated for a large table.",
           [](auto& each) { return each.entities; });

  const auto index = [](const index_info& each) {
    return labels{{"table", each.table}, {"index", each.name}};
  };
  out.each(status.indexes, index, "index_lag_seconds", Gauge,
           "The age of the oldest change that it lacks.",
           [](auto& each) { return in_seconds(each.lag); });
  out.each(status.indexes, index, "index_ready", Gauge, "",
           [](auto& each) { return each.state == index_state::ready; });

  out.each(
      status.nodes, [](const node_info& each) { return labels{{"node", each.name}}; }, "node_up",
      Gauge, "", [](auto& each) { return each.is_up; });

  const auto copy = [](const copy_info& each) {
    return labels{{"pool", each.pool}, {"node", each.node}};
  };
  out.each(status.copies, copy, "copy_leading", Gauge, "Whether this node serves the pool.",
           [](auto& each) { return each.state == copy_state::leader; });
  out.each(status.copies, copy, "copy_ready", Gauge, "Whether it is up and whole.",
           [](auto& each) { return each.state <= copy_state::standby; });
  out.each(status.copies, copy, "copy_lag_bytes", Gauge, "Of the log that it has yet to apply.",
           [](auto& each) { return each.lag_bytes; });
}

}  // namespace

result<std::string> prometheus_text(const store& watched) {
  return detail::capture<std::string>([&] {
    exposition out;
    const store_metrics own = watched.admin().metrics().value();
    add_calls(out, own);
    add_tables_and_pools(out, own);
    // Only one node exports these, so that a sum over all nodes counts them once.
    if (own.is_supervisor) add_whole_store(out, watched.admin().status().value());
    return out.text();
  });
}

}  // namespace tablecast
