// A cluster with two copies of each pool, beside one with a single copy, and beside MongoDB.

#include "concurrent_inserts.hpp"
#include "contenders.hpp"
#include "dataset.hpp"
#include "local_cluster.hpp"
#include "systems/mongodb.hpp"

namespace tablecast::bench {
namespace {

std::vector<contender> on_every_cluster(
    const table_options& layout, const std::function<measurement(const trial&, const table&)>& ours,
    const std::function<measurement(const trial&, const mongodb_replica_set&)>& theirs) {
  const auto with = [&](std::uint32_t copies) {
    return [=](const trial& given) {
      const local_cluster nodes(given.directory, copies);
      return ours(given, nodes.db().create_table("bench", layout).value());
    };
  };
  std::vector<contender> all{{"replicated", "two copies", with(2)},
                             {"unreplicated", "one copy", with(1)}};
  if (theirs && mongodb_replica_set::is_installed()) {
    all.push_back({"mongodb", "three members", [=](const trial& given) {
                     return theirs(given, mongodb_replica_set(given.directory));
                   }});
  }
  return all;
}

std::vector<call> calls_for(const std::vector<entity>& entities, const auto& make_call) {
  std::vector<call> calls;
  std::ranges::transform(entities, std::back_inserter(calls), make_call);
  return calls;
}

}  // namespace

std::vector<contender> cluster_insert(std::size_t in_flight, bool uses_one_pool) {
  const auto ours = [=](const trial& given, const table& rows) {
    return insert_concurrently(rows, make_entities(given.scaled(concurrent_inserts)), {},
                               in_flight);
  };
  if (uses_one_pool) return on_every_cluster({}, ours, nullptr);

  const auto theirs = [=](const trial& given, const mongodb_replica_set& members) {
    const auto calls = calls_for(make_entities(given.scaled(concurrent_inserts)),
                                 [&](const entity& each) { return members.insert(each); });
    // The first few seconds open the connections.
    const std::size_t warm = time_calls_on_threads(calls, given.with_threads(in_flight)).second;
    return time_calls_on_threads(std::span(calls).subspan(warm), given.with_threads(in_flight))
        .first;
  };
  return on_every_cluster({sharding::hash}, ours, theirs);
}

std::vector<contender> cluster_get() {
  constexpr std::size_t stored_in_full = 10'000;
  const auto time_gets = [](const trial& given, const std::vector<call>& gets) {
    std::mt19937_64 random;
    std::vector<call> calls(given.scaled(50 * stored_in_full));
    for (call& each : calls) each = gets[random() % gets.size()];
    return time_calls_on_threads(calls, given.with_threads(inserts_in_flight)).first;
  };
  const auto ours = [=](const trial& given, const table& rows) {
    const std::vector<entity> entities = make_entities(given.scaled(stored_in_full));
    insert_concurrently(rows, entities);
    return time_gets(given, calls_for(entities, [&](const entity& each) {
                       return [&] { rows.get(each.partition_key, each.row_key).value(); };
                     }));
  };
  const auto theirs = [=](const trial& given, const mongodb_replica_set& members) {
    const std::vector<entity> entities = make_entities(given.scaled(stored_in_full));
    time_calls_on_threads(calls_for(entities, [&](auto& each) { return members.insert(each); }),
                          {inserts_in_flight, std::chrono::minutes(10)});
    return time_gets(given, calls_for(entities, [&](auto& each) { return members.get(each); }));
  };
  return on_every_cluster({sharding::hash}, ours, theirs);
}

}  // namespace tablecast::bench
