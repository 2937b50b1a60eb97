#include "index/row_writer.hpp"

#include <cstddef>
#include <map>
#include <string>
#include <utility>
#include <vector>

namespace tablecast {
namespace {

std::size_t bytes_of(const internal_write::row& row) {
  return row.key.size() + (row.value ? row.value->size() : 0);
}

}  // namespace

future<void> write_to_owners(const node_context& context, std::uint64_t term,
                             internal_write work) try {
  messenger& nodes = context.nodes;
  const fencing_token token{term, context.clock.next_position()};
  std::vector<future<void>> replies;
  std::map<std::string, std::pair<internal_write, std::size_t>> parts;
  const auto send_part = [&](const std::string& node) {
    internal_write part = std::exchange(parts.at(node), {work.without_rows(), 0}).first;
    // This node's own rows can be synced later, since they are lost only together with their
    // sender.
    if (!part.rows.empty())
      replies.push_back(nodes.ask<write_rows>(node, token, std::move(part), node != nodes.name()));
  };

  constexpr std::size_t part_bytes_max = 4 << 20;
  for (auto next = work.rows.begin(); next != work.rows.end();) {
    const std::string partition = partition_in(next->key);
    const range_place place{shard_in(next->key), partition};
    const auto own = context.map.find_range(place);
    const cluster_map::entry owner =
        own ? cluster_map::entry{{own->descriptor}, nodes.name()} : nodes.owner_of(place);

    auto& [part, bytes] = parts.try_emplace(owner.node, work.without_rows(), 0).first->second;
    for (const std::string end = owner.span().extent().high.key();
         next != work.rows.end() && next->key < end; ++next) {
      bytes += bytes_of(*next);
      work.move_row_to(part, next - work.rows.begin());
      if (!own && bytes >= part_bytes_max) send_part(owner.node);
    }
  }
  for (const auto& [node, part] : parts) send_part(node);
  return when_all(replies).expiring_at(parts.size() == parts.count(nodes.name())
                                           ? time_point::max()
                                           : steady_now() + write_rows::traits.timeout);
} catch (const exception& refusal) {
  return future<void>(refusal.error());
}

}  // namespace tablecast
