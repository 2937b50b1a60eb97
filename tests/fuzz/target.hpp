#pragma once

#include <tablecast/store.hpp>

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace tablecast::fuzz {

/// A parser or decoder, with what lies behind it.
struct target {
  std::string_view name;

  /// Whether it took the input as well-formed. Any exception is a finding.
  bool (*accepts)(std::string_view input);

  /// Well-formed inputs to start from.
  std::vector<std::string> (*seeds)();
};

extern const target filters;
extern const target tokens;
extern const target records;
extern const target messages;
extern const target entity_json;
extern const target batches;
extern const target signatures;

inline const std::array targets = {&filters,     &tokens,  &records,   &messages,
                                   &entity_json, &batches, &signatures};

/// Has a property of each type.
const entity& sample_entity();

/// Its table "rows" has a few such entities, the index "by-n", the view "totals" and a feed.
const store& sample_store();

inline void require(bool holds, const char* property) {
  if (!holds) throw std::logic_error(std::string("it does not hold that ") + property);
}

/// Whether the work ended without a `tablecast::exception`.
bool succeeds(auto work) { return static_cast<bool>(detail::capture<void>(work)); }

}  // namespace tablecast::fuzz
