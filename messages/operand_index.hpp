#pragma once

#include <tablecast/filter.hpp>

#include "record.hpp"

#include <compare>
#include <functional>
#include <map>
#include <string>
#include <vector>

namespace tablecast {

/// As filters compare. Numbers of any two types have an order, and other mixed types have none.
std::partial_ordering compare_values(value_view a, value_view b);

/// The operands of a long `or`, by the values that each needs a property to have. An entity is then
/// tested against the few that it can match, and not against all. Immutable.
class operand_index {
 public:
  using property_reader = std::function<value_view(std::string_view)>;
  using operand_test = std::function<bool(const filter&)>;

  /// It keeps pointers to them.
  explicit operand_index(const std::vector<filter>& operands);

  /// Whether `test` holds for any operand.
  bool any_of(const property_reader& property, const operand_test& test) const;

  /// About how many comparisons `any_of` may take for one entity.
  std::size_t cost() const { return cost_; }

  /// An operand can match only values from `low` through `high`. Null means that there is no bound.
  struct interval {
    value low{};
    value high{};
    const filter* operand = nullptr;

    /// The index of the interval with the highest bound, up to and including this one.
    std::size_t highest = 0;
  };

 private:
  /// For each property and each type, in order of `low`. All numbers count as Doubles.
  std::map<std::string, std::map<value_type, std::vector<interval>>, std::less<>> intervals_;
  std::vector<const filter*> unindexed_;  ///< They have no such need, and are always tested.
  std::size_t cost_ = 0;
};

}  // namespace tablecast
