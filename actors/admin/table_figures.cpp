#include "admin/table_figures.hpp"

#include "supervisor/node.hpp"

#include <fmt/format.h>

namespace tablecast {
namespace {

using namespace std::chrono_literals;

void note_expiry_type(table_figures& found, const std::string& property, std::string_view stored) {
  if (property.empty() || found.unusable_expiry != value_type::null) return;
  record body;
  body.decode(stored);
  const value_type held = body.find(property).type;
  if (held != value_type::datetime) found.unusable_expiry = held;
}

table_figures count_entities(const database& data, const table_record& table) {
  constexpr std::size_t sample_bytes = 16 << 20;
  constexpr std::size_t row_overhead_bytes = 512;
  const key_interval all = region::of_table(table.id).keys();
  table_figures found;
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

void table_figures::operator+=(const table_figures& more) {
  entities += more.entities;
  is_exact = is_exact && more.is_exact;
  operations += more.operations;
  written_bytes += more.written_bytes;
  unusable_expiry = std::max(unusable_expiry, more.unusable_expiry);
}

std::optional<advice> advise_on_expiry(const table_record& table, const table_figures& figures) {
  if (figures.unusable_expiry == value_type::null) return std::nullopt;
  return advice{advice_kind::expiry_type, table.name,
                fmt::format("entities whose {} has the type {} never expire by it; only a DateTime "
                            "counts",
                            table.expiry.rule.property, to_string(figures.unusable_expiry))};
}

figures_by_table sample_tables(const node& store) {
  return store.peers ? store.peers->take_census() : store.census.take(store);
}

figures_by_table table_census::take(const node& store) {
  constexpr std::uint64_t cheap_entities = 1000;
  const auto now = deadline::clock::now();
  const std::lock_guard lock(mutex_);
  const auto earlier = std::exchange(recent_, {});
  figures_by_table figures;
  for (const auto& table : store.map.tables()) {
    if (table->owner) continue;
    const usage retired = store.map.retired_usage(table->id);
    table_figures& total =
        figures[table->id] = {0, true, retired.operations, retired.written_bytes};

    for (const pool_ptr& home : store.pools.all()) {
      const std::pair key(home->id(), table->id);
      const std::uint64_t version = home->data().version();
      const auto last = earlier.find(key);
      const bool is_reused =
          last != earlier.end() && last->second.expiry_property == table->expiry.rule.property &&
          (last->second.pool_version == version ||
           (last->second.found.entities > cheap_entities && now - last->second.taken_at < 5s));
      // The status matters most when the files are damaged.
      const auto counted = detail::capture<count>([&] {
        return is_reused ? last->second
                         : count{count_entities(home->data(), *table), table->expiry.rule.property,
                                 version, now};
      });
      total.is_exact = total.is_exact && counted && counted->pool_version == version;
      if (counted) total += (recent_[key] = *counted).found;
    }
  }
  return figures;
}

}  // namespace tablecast
