#include <tablecast/query.hpp>

#include <fmt/format.h>

namespace tablecast {

std::string_view to_string(access_kind access) {
  switch (access) {
    case access_kind::nothing: break;
    case access_kind::point: return "point";
    case access_kind::row_range: return "row range";
    case access_kind::partition: return "partition";
    case access_kind::partition_range: return "partition range";
    case access_kind::table_scan: return "table scan";
    case access_kind::index: return "index";
  }
  return "nothing";
}

std::string to_string(const query_plan& plan) {
  std::string text = fmt::format("access: {}\n", to_string(plan.access));
  if (plan.index.empty()) {
    for (const auto& seek : plan.seeks) text += fmt::format("seek:   {}\n", seek);
  }
  for (const auto& reason : plan.reasons) text += fmt::format("index:  {}\n", reason);
  if (!plan.order.empty()) text += fmt::format("order:  {}\n", plan.order);
  return text + fmt::format("filter: {}\nranges: {} of {}\n", plan.filter, plan.ranges_read,
                            plan.ranges_total);
}

}  // namespace tablecast
