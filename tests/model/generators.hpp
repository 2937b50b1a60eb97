#pragma once

#include <tablecast/entity.hpp>
#include <tablecast/filter.hpp>

#include <cstddef>
#include <functional>
#include <iterator>
#include <optional>
#include <random>
#include <set>
#include <string>
#include <tuple>
#include <vector>

namespace tablecast::testing {

using random_engine = std::mt19937_64;
using key_generator = std::function<std::string(random_engine&)>;

/// Unlike the standard distributions, these replay a seed alike with every standard library.
inline std::size_t below(random_engine& random, std::size_t bound) { return random() % bound; }
inline bool one_in(random_engine& random, std::size_t odds) { return below(random, odds) == 0; }

const auto& pick(random_engine& random, const auto& choices) {
  return choices[below(random, std::size(choices))];
}

/// One of a dozen keys: empty, prefixes of one another, quoted, and of each length in UTF-8.
std::string awkward_key(random_engine& random);

std::string random_property_name(random_engine& random);

value random_value(random_engine& random);

std::optional<long double> number_in(const value& given);

/// A value's place in an index: numbers of all types together, and the kinds in a fixed order.
using rank = std::tuple<int, long double, std::string>;
rank rank_of(const value& given);

/// The text without blanks or escapes, if it is one of the JSON arrays that a run can make.
std::optional<std::string> compact_array(const value& array);

/// The distinct elements of such an array.
std::vector<value> elements_in(const value& array);

/// Also gives the keys, and the Timestamp of an entity that has been written.
value property_of(const entity& row, const std::string& name);

/// A few properties of any type, some of them null.
property_map random_properties(random_engine& random);

/// A filter, and its meaning worked out without the library's filter code.
struct condition {
  filter where;
  std::function<bool(const entity&)> holds;
  std::set<std::string> shorthands{};  ///< Which of `in`, `exists` and `between` it was made with.
};

condition compare(const std::string& name, comparison op, const value& operand);
condition is_in(const std::string& name, const std::vector<value>& choices);
condition is_between(const std::string& name, const value& low, const value& high);
condition exists(const std::string& name);
condition both(const condition& a, const condition& b);
condition either(const condition& a, const condition& b);
condition any_element(const std::string& name, comparison op, const value& operand);

/// About as likely to hold for an entity as not.
condition random_property_condition(random_engine& random, datetime recent);

/// `recent` is the operand of comparisons with Timestamp.
condition random_condition(random_engine& random, const key_generator& partition_key,
                           datetime recent);

}  // namespace tablecast::testing
