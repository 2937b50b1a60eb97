#pragma once

#include <fmt/format.h>

#include <stdexcept>
#include <utility>

namespace tablecast::testing {

/// The store has broken a guarantee.
class breach : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The message says what is wrong if the condition does not hold.
template <class... Values>
void demand(bool holds, fmt::format_string<Values...> message, Values&&... values) {
  if (!holds) throw breach(fmt::format(message, std::forward<Values>(values)...));
}

}  // namespace tablecast::testing
