#include "concurrent_inserts.hpp"
#include "contenders.hpp"
#include "dataset.hpp"
#include "support/example.hpp"

namespace tablecast::bench {
namespace {

using examples::expect;

constexpr std::size_t serial_inserts = 5000;

measurement serial_on_tablecast(const trial& given) {
  const auto entities = make_entities(given.scaled(serial_inserts));
  const table target = open_table(given);
  const auto measured =
      time_calls(entities.size(), [&](std::size_t i) { target.insert(entities[i]).value(); });
  expect(target.count().value() == entities.size(), "every entity is stored");
  return measured;
}

measurement serial_on_rocksdb(const trial& given, rocksdb_options chosen) {
  const auto rows = encode_rows(make_entities(given.scaled(serial_inserts)));
  bare_rocksdb db(given.directory, chosen);
  const auto measured = time_calls(rows.size(), [&](std::size_t i) { db.insert({&rows[i], 1}); });
  expect(db.count() == rows.size(), "every row is stored");
  return measured;
}

measurement concurrent_on_tablecast(const trial& given) {
  const auto entities = make_entities(given.scaled(concurrent_inserts));
  return insert_concurrently(open_table(given), entities);
}

measurement concurrent_on_rocksdb(const trial& given, rocksdb_options chosen) {
  const auto rows = encode_rows(make_entities(given.scaled(concurrent_inserts)));
  bare_rocksdb db(given.directory, chosen);
  const auto measured = time_calls_on_threads(rows.size(), inserts_in_flight,
                                              [&](std::size_t i) { db.insert({&rows[i], 1}); });
  expect(db.count() == rows.size(), "every row is stored");
  return measured;
}

}  // namespace

std::vector<contender> insert_1() {
  return against_rocksdb(serial_on_tablecast, serial_on_rocksdb);
}

std::vector<contender> insert_64() {
  return against_rocksdb(concurrent_on_tablecast, concurrent_on_rocksdb);
}

}  // namespace tablecast::bench
