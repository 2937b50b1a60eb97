#include "backup/backup_reader.hpp"

#include "backup/pool_backups.hpp"
#include "catalog/coverage.hpp"
#include "pool/range_copy.hpp"
#include "rocks/file_handle.hpp"

#include <fmt/format.h>

namespace tablecast {
namespace {

void read_span(const database& data, const key_interval& keys, const range_span& span,
               const backup_reader::receiver& take) {
  effects batch;
  std::size_t bytes = 0;
  entity_key decoded;
  data.scan(column::rows, keys, direction::ascending, {},
            [&](std::string_view key, std::string_view stored) {
              if (!decode_row_key(key, decoded)) return true;
              batch.changes.push_back({column::rows, std::string(key), std::string(stored)});
              if ((bytes += key.size() + stored.size()) < range_copy::batch_bytes) return true;
              bytes = 0;
              take(span, std::exchange(batch, {}));
              return true;
            });
  if (!batch.empty()) take(span, std::move(batch));
}

}  // namespace

std::vector<range_span> backup_reader::read_pool(const backup_manifest::pool_entry& entry,
                                                 const std::vector<range_span>& spans,
                                                 const receiver& take,
                                                 positions_by_consumer& consumers) const {
  if (!exists(source_.of_pool(entry.identity))) {
    throw exception(errc::not_found,
                    fmt::format("the backup lacks the files of pool {}; copy them from node {}",
                                entry.name, entry.node));
  }
  remove_all(scratch_);
  const std::shared_ptr<void> clean_up(nullptr, [&](void* /*none*/) {
    std::error_code ignored;  // The next call deletes what is left.
    remove_all(scratch_, ignored);
  });
  create_directories_durably(scratch_);
  restore_pool(source_.of_pool(entry.identity), manifest_.info.name, scratch_);

  constexpr std::size_t memory_bytes = 16 << 20;
  const database_resources resources(memory_bytes);
  const database data(scratch_, resources, open_mode::restored);
  gather_consumer_positions(data, consumers);
  std::vector<range_span> held;
  for (const range_descriptor& range : stored_ranges_in(data)) {
    held.push_back(range.span);
    for (const range_span& wanted : spans) {
      if (!wanted.extent().overlaps(range.span.extent())) continue;
      const range_span both{wanted.shard, std::max(wanted.start, range.span.start),
                            std::min(wanted.end, range.span.end)};
      read_span(data, both.extent().keys(), wanted, take);
    }
  }
  return held;
}

positions_by_consumer backup_reader::read_entities(const std::vector<range_span>& spans,
                                                   const std::set<std::uint64_t>& likely,
                                                   const receiver& take) const {
  catalog_update contents;
  for (const auto& [key, stored] : manifest_.catalog)
    contents.changes.push_back({column::system, key, stored});
  const catalog_snapshot catalog = catalog_snapshot().with(contents);

  std::vector<backup_manifest::pool_entry> pools = manifest_.pools;
  std::ranges::partition(pools, [&](const auto& each) { return likely.contains(each.identity); });
  std::vector<range_span> read;
  positions_by_consumer consumers;
  for (const backup_manifest::pool_entry& each : pools) {
    const auto is_wanted = [&](const range_span& unread) {
      return std::ranges::any_of(
          spans, [&](const range_span& span) { return span.extent().overlaps(unread.extent()); });
    };
    if (std::ranges::none_of(gaps_between(catalog, read), is_wanted)) break;
    std::ranges::move(read_pool(each, spans, take, consumers), std::back_inserter(read));
  }
  return consumers;
}

}  // namespace tablecast
