#pragma once

// Marks the entities that were read with `select`, so that they do not overwrite whole ones.

#include <tablecast/transaction.hpp>

#include "text.hpp"

#include <boost/algorithm/string/predicate.hpp>

#include <memory>
#include <span>
#include <string>
#include <vector>

namespace tablecast {

/// Null if the read selects everything.
inline std::shared_ptr<const projection> projection_of(const std::string& table,
                                                       const std::vector<std::string>& select) {
  return select.empty() ? nullptr : std::make_shared<const projection>(projection{table, select});
}

inline void mark_projected(std::span<entity> found, const std::shared_ptr<const projection>& part) {
  for (entity& each : found) each.projection = part;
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

}  // namespace tablecast
