#include "faults/copies.hpp"

#include "faults/load.hpp"

namespace tablecast::testing {

using namespace std::chrono_literals;

bool has_sound_copies(const store& db) {
  const auto status = db.admin().status();
  if (!status || !std::ranges::all_of(status->nodes, &node_info::is_up) ||
      std::ranges::none_of(status->nodes, &node_info::is_supervisor))
    return false;
  const auto count = [&](copy_state state) {
    return static_cast<std::size_t>(std::ranges::count_if(status->copies, [&](const auto& each) {
      return each.state == state && each.problem.empty();
    }));
  };
  const std::size_t pools = status->pools.size();
  const std::size_t wanted = std::min<std::size_t>(status->copies_wanted, status->nodes.size());

  // The supervisor must have noted that they are whole, too.
  const auto metrics = db.admin().metrics();
  const auto is_shortage = [](const problem& each) { return each.subject.starts_with("copies"); };
  return count(copy_state::leader) == pools && count(copy_state::standby) == pools * (wanted - 1) &&
         status->copies.size() == pools * wanted && metrics &&
         std::ranges::none_of(metrics->problems, is_shortage);
}

void await_sound_copies(const store& db) {
  if (poll_until(50ms, [&] { return has_sound_copies(db); })) return;
  std::string told;
  const store_status status = db.admin().status().value();
  for (const node_info& each : status.nodes)
    told += each.is_up ? "" : "\n" + each.name + " is down";
  for (const auto& [pool, node, state, lag, problem] : status.copies)
    told += fmt::format("\npool {} on {}: {} {}", pool, node, to_string(state), problem);
  for (const auto metrics = db.admin().metrics(); const problem& each : metrics->problems)
    told += "\n" + each.subject + ": " + each.message;
  throw breach("the copies do not mend:" + told);
}

void remove_lost_node(const store& db, const std::string& node) {
  until_it_answers("the removal of a node", [&] {
    const error failure = db.admin().remove_node(node, {}, 10s).error();
    // Its lease outlasts it for as long as etcd is frozen.
    if (failure.message().find(" is up") != std::string::npos)
      throw exception(errc::busy, failure.message());
    result<void>(failure).value();
  });
}

void create_probe_table(const store& db, const std::vector<std::string>& pools) {
  db.create_table(probe_table, {.split_points = {pools.begin() + 1, pools.end()}}).value();
}

error probe(const store& db, const std::string& partition) {
  const auto rows = db.open_table(probe_table, 20s);
  if (!rows) return rows.error();
  const std::string key = std::to_string(random_number());
  const result<etag> written = rows->insert({partition, key}, 20s);
  demand(written.error() != errc::already_exists, "a write that was sent again was made twice");
  if (!written) return written.error();

  const result<entity> read = rows->get(partition, key, {}, 20s);
  demand(read ? read->etag == *written : read.error() != errc::not_found, "a probe is lost");
  return read.error();
}

}  // namespace tablecast::testing
