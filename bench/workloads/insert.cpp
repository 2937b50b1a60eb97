#include "contenders.hpp"
#include "dataset.hpp"
#include "support/example.hpp"

#include <atomic>

namespace tablecast::bench {
namespace {

using examples::expect;

constexpr std::size_t serial_inserts = 5000;
constexpr std::size_t concurrent_inserts = 100'000;
constexpr std::size_t in_flight = 64;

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

struct shared_work {
  const std::vector<entity>& entities;
  stopwatch watch{entities.size()};
  std::atomic<std::size_t> next = 0;
};

/// Does as a RocksDB thread does: starts the next insert when its last one has ended.
pending<void> insert_until_done(async_table target, shared_work* work) {
  for (std::size_t i = work->next++; i < work->entities.size(); i = work->next++) {
    const auto began = stopwatch::clock::now();
    const result<etag> written = co_await target.insert(work->entities[i]);
    if (!written) co_return written.error();
    work->watch.record(i, began);
  }
  co_return result<void>();
}

measurement concurrent_on_tablecast(const trial& given) {
  const auto entities = make_entities(given.scaled(concurrent_inserts));
  const table target = open_table(given);

  shared_work work{entities};
  std::vector<pending<void>> clients;
  while (clients.size() < in_flight) clients.push_back(insert_until_done(target.async(), &work));
  // All must end before an error is thrown, since they refer to `work`.
  result<void> outcome;
  for (auto& client : clients) {
    if (auto ended = client.wait(); !ended) outcome = std::move(ended);
  }
  outcome.value();
  const auto measured = work.watch.finish();

  expect(target.count().value() == entities.size(), "every entity is stored");
  return measured;
}

measurement concurrent_on_rocksdb(const trial& given, rocksdb_options chosen) {
  const auto rows = encode_rows(make_entities(given.scaled(concurrent_inserts)));
  bare_rocksdb db(given.directory, chosen);
  const auto measured = time_calls_on_threads(rows.size(), in_flight,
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
