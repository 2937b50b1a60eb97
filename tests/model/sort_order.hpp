#pragma once

#include <tablecast/query.hpp>

#include "model/generators.hpp"

#include <string>
#include <vector>

namespace tablecast::testing {

/// What `order_by` and `descending` mean, worked out without the library's encodings.
class sort_order {
 public:
  explicit sort_order(const query_options& options);

  /// Whether `a` comes before `b`. Both must have the properties of the order, if the stored do.
  bool operator()(const entity& a, const entity& b) const;

 private:
  struct column {
    std::string name;
    bool is_descending = false;
  };

  bool lacks_a_column(const entity& row) const;

  std::vector<column> columns_;
  bool keys_descend_ = false;  // As the last column does.
};

/// One or two different columns, each in either direction.
std::vector<std::string> random_order(random_engine& random);

}  // namespace tablecast::testing
