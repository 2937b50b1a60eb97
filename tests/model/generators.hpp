#pragma once

#include <tablecast/entity.hpp>
#include <tablecast/filter.hpp>

#include <cstddef>
#include <functional>
#include <iterator>
#include <random>
#include <string>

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

/// A few properties of any type, some of them null.
property_map random_properties(random_engine& random);

/// A filter, and its meaning worked out without the library's filter code.
struct condition {
  filter where;
  std::function<bool(const entity&)> holds;
};

/// `recent` is the operand of comparisons with Timestamp.
condition random_condition(random_engine& random, const key_generator& partition_key,
                           datetime recent);

}  // namespace tablecast::testing
