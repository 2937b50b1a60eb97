#pragma once

// The account's settings, each section of which is kept as an annotation of the store. Only the
// CORS rules have any effect.

#include <tablecast/store.hpp>

#include "message.hpp"

#include <string>
#include <string_view>
#include <vector>

namespace tablecast::rest {

struct cors_rule {
  std::vector<std::string> origins;
  std::vector<std::string> methods;
  std::vector<std::string> allowed_headers;
  std::vector<std::string> exposed_headers;
  std::string max_age;
};

std::vector<cors_rule> stored_cors_rules(const store& tables);

response get_service_properties(const store& tables);
response set_service_properties(const store& tables, std::string_view xml);
response get_service_stats();

}  // namespace tablecast::rest
