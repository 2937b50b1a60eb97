#include "rocks/row_cache.hpp"

#include "rocks/rocksdb_compat.hpp"

#include <fmt/format.h>
#include <xxhash.h>

#include <cstring>

namespace tablecast {
namespace {

/// A write costs the cache all the rows that share its counter.
constexpr std::size_t counter_count = 16'384;

// A counter's low bits count the writes under way, and its high bits those that have ended.
constexpr std::uint64_t one_ended = std::uint64_t{1} << 20;

bool is_at_rest(std::uint64_t counter) { return counter % one_ended == 0; }

/// The row's bytes follow it, in the same allocation.
struct cached_row {
  std::uint64_t version;
  std::size_t size;

  static cached_row* make(std::uint64_t version, std::string_view row) {
    auto* made =
        new (operator new(sizeof(cached_row) + row.size())) cached_row{version, row.size()};
    std::memcpy(made + 1, row.data(), row.size());
    return made;
  }

  std::string_view row() const { return {reinterpret_cast<const char*>(this + 1), size}; }
};

}  // namespace

row_cache::write_guard::write_guard(row_cache& cache, std::span<const effects* const> batch) {
  for (const effects* each : batch) {
    for (const effects::erasure& erased : each->erasures) {
      if (erased.in == column::rows) raised_.push_back(&cache.erasures_);
    }
    for (const effects::change& changed : each->changes) {
      if (changed.in == column::rows) raised_.push_back(&cache.counter_of(changed.key));
    }
  }
  for (auto* counter : raised_) ++*counter;
}

row_cache::write_guard::~write_guard() {
  for (auto* counter : raised_) *counter += one_ended - 1;
}

row_cache::row_cache(std::shared_ptr<rocksdb::Cache> memory)
    : memory_(std::move(memory)), id_(memory_->NewId()), counters_(counter_count) {}

std::atomic<std::uint64_t>& row_cache::counter_of(std::string_view key) {
  return counters_[XXH3_64bits(key.data(), key.size()) % counter_count];
}

void row_cache::read(std::string_view key, const std::function<void(const row_user&)>& fetch,
                     const row_user& use) {
  // Both only rise, so their sum stays the same only if both do.
  const std::uint64_t version = counter_of(key) + erasures_;
  if (!is_at_rest(version)) return fetch(use);

  // This is longer than the 16 bytes of RocksDB's own keys, and so is never one of them.
  fmt::memory_buffer spelt;
  spelt.append(std::string_view(reinterpret_cast<const char*>(&id_), sizeof id_));
  spelt.append(key);
  const rocksdb::Slice name(spelt.data(), spelt.size());

  const auto release = [this](rocksdb::Cache::Handle* held) { memory_->Release(held); };
  if (const std::unique_ptr<rocksdb::Cache::Handle, decltype(release)> held{memory_->Lookup(name),
                                                                            release}) {
    const auto& found = *static_cast<const cached_row*>(memory_->Value(held.get()));
    if (found.version == version) return use(found.row());
  }
  fetch([&](std::string_view row) {
    insert_into_cache(*memory_, name, cached_row::make(version, row),
                      sizeof(cached_row) + row.size());
    use(row);
  });
}

}  // namespace tablecast
