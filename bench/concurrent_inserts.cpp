#include "concurrent_inserts.hpp"

#include "support/example.hpp"

#include <atomic>

namespace tablecast::bench {
namespace {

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

}  // namespace

measurement insert_concurrently(const table& target, const std::vector<entity>& entities,
                                const std::function<void()>& settle, std::size_t in_flight) {
  shared_work work{entities};
  std::vector<pending<void>> clients;
  while (clients.size() < in_flight) clients.push_back(insert_until_done(target.async(), &work));
  // All must end before an error is thrown, since they refer to `work`.
  result<void> outcome;
  for (auto& client : clients) {
    if (auto ended = client.wait(); !ended) outcome = std::move(ended);
  }
  outcome.value();
  if (settle) settle();
  const auto measured = work.watch.finish();

  examples::expect(target.count().value() == entities.size(), "every entity is stored");
  return measured;
}

}  // namespace tablecast::bench
