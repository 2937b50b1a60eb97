#include "concurrent_inserts.hpp"
#include "contenders.hpp"
#include "dataset.hpp"
#include "support/example.hpp"

#include <fcntl.h>
#include <unistd.h>

namespace tablecast::bench {
namespace {

using examples::expect;

constexpr std::size_t serial_inserts = 5000;

// Enough to fill several write buffers, so that flushes are part of the cost.
constexpr std::size_t batched_inserts = 200'000;

comparison_run inserting(std::size_t in_full, std::size_t each_call, std::size_t threads) {
  return [=](const trial& given, const opener& open) {
    const std::vector<entity> entities = make_entities(given.scaled(in_full), each_call);
    const auto system = open(given.directory);
    std::vector<call> calls;
    for (std::size_t i = 0; i < entities.size(); i += each_call)
      calls.push_back(system->insert({&entities[i], each_call}));
    const auto [measured, made] =
        time_calls_on_threads(calls, given.with_threads(threads, each_call));
    expect(system->count() == made * each_call, "every entity is stored");
    return measured;
  };
}

/// Each `run_length` in a row share a partition.
auto with_coroutines(std::size_t run_length) {
  return [run_length](const trial& given) {
    const auto entities = make_entities(given.scaled(concurrent_inserts), run_length);
    return insert_concurrently(open_table(given), entities);
  };
}

measurement append_and_sync(const trial& given) {
  const int file = ::open((given.directory / "log").c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
  const std::string bytes(1024, 'x');
  const measurement measured = time_calls(given.scaled(serial_inserts), [&](std::size_t /*i*/) {
    expect(::write(file, bytes.data(), bytes.size()) > 0 && ::fdatasync(file) == 0,
           "the disk syncs");
  });
  ::close(file);
  return measured;
}

}  // namespace

std::vector<contender> disk_sync() { return {{"disk", "fdatasync", append_and_sync}}; }

std::vector<contender> insert_1() { return on_every_system(inserting(serial_inserts, 1, 1)); }

std::vector<contender> insert_64() {
  auto all = on_every_system(inserting(concurrent_inserts, 1, inserts_in_flight));
  all.front() = {"tablecast", "64 coroutines", with_coroutines(1)};
  return all;
}

std::vector<contender> batch_100() {
  return on_every_system(inserting(batched_inserts, batch_size, 1));
}

std::vector<contender> hot_partition() {
  return {{"tablecast", "one partition", with_coroutines(concurrent_inserts)},
          {"spread", "1,000 partitions", with_coroutines(1)}};
}

}  // namespace tablecast::bench
