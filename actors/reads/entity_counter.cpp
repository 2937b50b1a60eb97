#include "reads/entity_counter.hpp"

#include "record.hpp"

#include <fmt/format.h>

#include <chrono>
#include <cstddef>
#include <string_view>

namespace tablecast {
namespace {

using namespace std::chrono_literals;

void note_expiry_type(table_statistics& found, const std::string& property,
                      std::string_view stored) {
  if (property.empty() || found.unusable_expiry != value_type::null) return;
  record body;
  body.decode(stored);
  const value_type held = body.find(property).type;
  if (held != value_type::datetime) found.unusable_expiry = held;
}

table_statistics sample_entities(const database& data, const table_record& table) {
  constexpr std::size_t sample_bytes = 16 << 20;
  constexpr std::size_t row_overhead_bytes = 512;
  const key_interval all = region::of_table(table.id).keys();
  table_statistics found;
  std::size_t bytes = 0;
  std::string end_of_sample;
  entity_key decoded;
  data.scan(column::rows, all, direction::ascending, {},
            [&](std::string_view key, std::string_view stored) {
              found.is_exact = bytes < sample_bytes;
              if (!found.is_exact) end_of_sample = key;
              if (found.is_exact && decode_row_key(key, decoded)) {
                ++found.entities;
                note_expiry_type(found, table.expiry.rule.property, stored);
              }
              bytes += row_overhead_bytes + stored.size();
              return found.is_exact;
            });
  if (found.is_exact) return found;
  const auto sampled =
      static_cast<double>(data.stored_bytes(column::rows, {all.low, end_of_sample}));
  const auto whole = static_cast<double>(data.stored_bytes(column::rows, all));
  if (sampled > 0 && whole > sampled)
    found.entities =
        static_cast<std::uint64_t>(static_cast<double>(found.entities) * whole / sampled);
  return found;
}

}  // namespace

std::optional<advice> advise_on_expiry(const table_record& table, const table_statistics& figures) {
  if (figures.unusable_expiry == value_type::null) return std::nullopt;
  return advice{advice_kind::expiry_type, table.name,
                fmt::format("entities whose {} has the type {} never expire by it; only a DateTime "
                            "counts",
                            table.expiry.rule.property, to_string(figures.unusable_expiry))};
}

statistics_by_table entity_counter::count(const routing_table& routes) {
  constexpr std::uint64_t cheap_entities = 1000;
  const time_point now = steady_now();
  const auto earlier = recent_.get();
  samples_by_place samples;

  statistics_by_table figures;
  for (const auto& [id, table] : routes.tables) {
    if (table->owner) continue;
    const usage retired = routes.retired_usage_of(id);
    table_statistics& total = figures[id] = {0, true, retired.operations, retired.written_bytes};
    for (const auto& [pool, home] : routes.pools) {
      const std::uint64_t version = home->data().version();
      const auto last = earlier->find({pool, id});
      const bool is_reused =
          last != earlier->end() && last->second.expiry_property == table->expiry.rule.property &&
          (last->second.pool_version == version ||
           (last->second.found.entities > cheap_entities && now - last->second.taken_at < 5s));
      // The status matters most when the files are damaged, and then says that the count is
      // inexact.
      const auto counted = detail::capture<sample>([&] {
        return is_reused ? last->second
                         : sample{sample_entities(home->data(), *table),
                                  table->expiry.rule.property, version, now};
      });
      total.is_exact = total.is_exact && counted && counted->pool_version == version;
      if (counted) total += (samples[{pool, id}] = *counted).found;
    }
  }
  recent_.set(std::move(samples));
  return figures;
}

}  // namespace tablecast
