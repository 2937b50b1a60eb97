#pragma once

// Marks the entities that were read with `select`, so that they do not overwrite whole ones.

#include <tablecast/pending.hpp>
#include <tablecast/query.hpp>
#include <tablecast/store_transaction.hpp>

#include "text.hpp"

#include <boost/algorithm/string/predicate.hpp>

#include <memory>
#include <string>
#include <vector>

namespace tablecast {

/// Null if the read selects everything.
inline std::shared_ptr<const projection> projection_of(const std::string& table,
                                                       const std::vector<std::string>& select) {
  return select.empty() ? nullptr : std::make_shared<const projection>(projection{table, select});
}

/// `reply` is a `result` or a `pending` of a page.
auto with_projection(auto reply, std::shared_ptr<const projection> part) {
  return detail::transform<page<entity>>(
      std::move(reply), [part = std::move(part)](page<entity> found) -> result<page<entity>> {
        for (entity& each : found.entities) each.projection = part;
        return found;
      });
}

inline error check_not_projected(const std::string& table, write_kind kind, const entity& target) {
  const bool overwrites = kind == write_kind::replace || kind == write_kind::insert_or_replace;
  if (!overwrites || !target.projection ||
      !boost::iequals(target.projection->table, table, std::locale::classic())) {
    return {};
  }
  return {errc::invalid_argument,
          "entity " + describe_key(target.partition_key, target.row_key) +
              " was read with select, so replacing would delete the properties that were not "
              "read; use merge or update, or reset its projection"};
}

inline error check_not_projected(const std::string& table, const transaction& group) {
  for (std::size_t i = 0; const transaction::operation& each : group.operations()) {
    if (const error refusal = check_not_projected(table, each.kind, each.target))
      return {refusal.code(), refusal.message(), i};
    ++i;
  }
  return {};
}

inline error check_not_projected(const store_transaction& whole) {
  for (std::size_t earlier = 0; const auto& [table, group] : whole.tables()) {
    if (const error refusal = check_not_projected(table, group))
      return {refusal.code(), refusal.message(), earlier + refusal.operation().value()};
    earlier += group.operations().size();
  }
  return {};
}

}  // namespace tablecast
