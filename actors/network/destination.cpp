#include "network/destination.hpp"

#include "planner.hpp"

#include <boost/algorithm/string/case_conv.hpp>

namespace tablecast::detail {

std::string destination::stream_key() const {
  return boost::to_lower_copy(table, std::locale::classic()) + '/' + partition.value_or("");
}

void destination::note(const transaction& group) {
  if (!group.operations().empty()) note(group.operations().front().target);
}

void destination::note(const filter& where) {
  const std::vector<seek> seeks = plan_seeks(where);
  if (!seeks.empty() && seek{seeks.front().low, seeks.back().high}.is_in_one_partition())
    note(seeks.front().low);
}

}  // namespace tablecast::detail
