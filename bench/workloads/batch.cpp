#include "contenders.hpp"
#include "dataset.hpp"
#include "support/example.hpp"

namespace tablecast::bench {
namespace {

using examples::expect;

constexpr std::size_t batch_size = 100;

// Enough to fill several write buffers, so that flushes are part of the cost.
constexpr std::size_t batches_in_full = 2000;

measurement on_tablecast(const trial& given) {
  std::vector<transaction> batches(given.scaled(batches_in_full));
  auto entities = make_entities(batches.size() * batch_size, batch_size);
  for (std::size_t i = 0; i < entities.size(); ++i) {
    batches[i / batch_size].insert(std::move(entities[i]));
  }
  const table target = open_table(given);
  const auto commit = [&](std::size_t i) { target.commit(batches[i]).value(); };
  const auto measured = time_calls(batches.size(), commit, batch_size);
  expect(target.count().value() == entities.size(), "every entity is stored");
  return measured;
}

measurement on_rocksdb(const trial& given, rocksdb_options chosen) {
  const std::size_t batches = given.scaled(batches_in_full);
  const auto rows = encode_rows(make_entities(batches * batch_size, batch_size));
  bare_rocksdb db(given.directory, chosen);
  const auto commit = [&](std::size_t i) { db.insert({&rows[i * batch_size], batch_size}); };
  const auto measured = time_calls(batches, commit, batch_size);
  expect(db.count() == rows.size(), "every row is stored");
  return measured;
}

}  // namespace

std::vector<contender> batch_100() { return against_rocksdb(on_tablecast, on_rocksdb); }

}  // namespace tablecast::bench
