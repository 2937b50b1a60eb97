// Each system is loaded, closed and opened again, so that it reads from its files and not from its
// write buffer. The data fits in a store's default memory budget.

#include "contenders.hpp"
#include "dataset.hpp"
#include "support/bulk_insert.hpp"
#include "support/example.hpp"

#include <random>

namespace tablecast::bench {
namespace {

using examples::expect;

constexpr std::size_t stored_in_full = 100'000;
constexpr std::size_t gets_in_full = 300'000;
constexpr std::size_t load_batch_size = 100;

std::vector<entity> entities_to_store(const trial& given) {
  return make_entities(given.scaled(stored_in_full), load_batch_size);
}

/// The same choices for every system. They are copied out in order, so that fetching the next key
/// costs no cache miss.
template <class Stored>
auto choose_keys(const trial& given, const std::vector<Stored>& stored, auto key_of) {
  std::mt19937_64 random;
  std::vector<decltype(key_of(stored.front()))> keys(given.scaled(gets_in_full));
  for (auto& key : keys) key = key_of(stored[random() % stored.size()]);
  return keys;
}

measurement on_tablecast(const trial& given) {
  const auto entities = entities_to_store(given);
  const auto keys = choose_keys(given, entities, [](const entity& each) {
    return entity_key{each.partition_key, each.row_key};
  });
  examples::bulk_insert(open_table(given), entities);

  const table source = open_table(given);
  for (const entity& each : entities) {
    expect(source.get(each.partition_key, each.row_key)->properties == each.properties,
           "an entity is read as it was written");
  }
  return time_calls(keys.size(), [&](std::size_t i) {
    source.get(keys[i].partition_key, keys[i].row_key).value();
  });
}

measurement on_rocksdb(const trial& given, rocksdb_options chosen) {
  const auto rows = encode_rows(entities_to_store(given));
  const auto keys = choose_keys(given, rows, [](const raw_row& each) { return each.key; });
  {
    bare_rocksdb loaded(given.directory, chosen);
    for (std::size_t i = 0; i < rows.size(); i += load_batch_size) {
      loaded.insert({&rows[i], load_batch_size});
    }
  }

  const bare_rocksdb db(given.directory, chosen);
  for (const auto& [key, value] : rows) {
    expect(db.get(key) == value, "a row is read as it was written");
  }
  return time_calls(keys.size(), [&](std::size_t i) { db.get(keys[i]); });
}

}  // namespace

std::vector<contender> get_uniform() { return against_rocksdb(on_tablecast, on_rocksdb); }

}  // namespace tablecast::bench
