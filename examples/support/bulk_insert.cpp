#include "support/bulk_insert.hpp"

#include <tablecast/limits.hpp>

namespace tablecast::examples {

std::size_t bulk_insert(const table& target, const std::vector<entity>& entities) {
  // No commit waits for the one before it, so many share each sync.
  std::vector<pending<etag>> commits;
  for (auto next = entities.begin(); next != entities.end();) {
    const std::string& partition = next->partition_key;
    transaction group;
    std::size_t bytes = 0;
    for (; next != entities.end() && next->partition_key == partition; ++next) {
      bytes += size_of(*next).value();
      if (bytes > limits::transaction_bytes_max) break;
      if (group.operations().size() == limits::transaction_operations_max) break;
      group.insert(*next);
    }
    commits.push_back(target.async().commit(group));
  }
  for (auto& commit : commits) commit.wait().value();
  return commits.size();
}

}  // namespace tablecast::examples
