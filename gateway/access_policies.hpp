#pragma once

// A table's stored access policies, which are kept as one of its annotations.

#include <tablecast/store.hpp>

#include "message.hpp"

#include <optional>
#include <string>
#include <string_view>

namespace tablecast::rest {

/// Each is empty if it is not given.
struct access_terms {
  std::string start;
  std::string expiry;
  std::string permissions;
};

/// Whether the letters are drawn from "raud", in that order.
bool are_table_permissions(std::string_view letters);

std::optional<access_terms> find_access_policy(const store& tables, std::string_view table,
                                               std::string_view id);

response get_access_policies(const store& tables, std::string_view table);
response set_access_policies(const store& tables, std::string_view table, std::string_view xml);

}  // namespace tablecast::rest
