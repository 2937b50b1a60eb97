#include "destination.hpp"

#include "planner.hpp"
#include "wire.hpp"

#include <boost/algorithm/string/case_conv.hpp>

namespace tablecast::detail {

routing take_routing(std::string& name) {
  for (const auto& [prefix, meaning] :
       {std::pair(direct_prefix, routing::direct), std::pair(behind_prefix, routing::behind)}) {
    if (!name.starts_with(prefix)) continue;
    name.erase(0, prefix.size());
    return meaning;
  }
  return routing::plain;
}

std::string put_write_id(const write_id& id, std::string_view request) {
  return encode(id, sizeof id + request.size()).append(request);
}

std::optional<write_id> take_write_id(std::string& name, std::string& request) {
  if (!name.starts_with(identified_prefix)) return std::nullopt;
  name.erase(0, identified_prefix.size());
  static const std::size_t id_bytes = encode(write_id()).size();
  const auto id = tablecast::decode<write_id>(std::string_view(request).substr(0, id_bytes));
  request.erase(0, id_bytes);
  return id;
}

error refusal_of_direct_call(const node& receiver) {
  const error refusal = receiver.context().nodes.refusal_to_serve();
  return refusal ? error(errc::moved, refusal.message()) : error();
}

std::string stream_key_of(std::string_view table, std::string_view partition) {
  std::string key = boost::to_lower_copy(std::string(table), std::locale::classic());
  return key.append("/").append(partition);
}

void destination::note(const transaction& group) {
  partition = group.operations().empty() ? "" : group.operations().front().target.partition_key;
}

void destination::note(const store_transaction& whole) {
  is_repeatable = whole.request_id().has_value();
  for (const auto& [name, group] : whole.tables()) {
    if (group.operations().empty()) continue;
    table = name;
    return note(group);
  }
  if (whole.reads().empty()) return;
  table = whole.reads().front().entity.table;
  note(whole.reads().front().entity.key);
}

void destination::note(const filter& where) {
  const std::vector<seek> seeks = plan_seeks(where);
  if (!seeks.empty() && seek{seeks.front().low, seeks.back().high}.is_in_one_partition())
    note(seeks.front().low);
}

}  // namespace tablecast::detail
