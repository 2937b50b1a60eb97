// Deleting by filter. It is made of ordinary writes, so indexes and the feed need nothing more.

#include <tablecast/limits.hpp>
#include <tablecast/table.hpp>

#include "filter_node.hpp"

#include <fmt/format.h>

namespace tablecast {
namespace {

bool is_conflict(const error& failure) {
  return failure == errc::etag_mismatch || failure == errc::not_found;
}

class eraser {
 public:
  eraser(table target, filter where, deadline due)
      : target_(std::move(target)), where_(std::move(where)), due_(due.started()) {}

  std::uint64_t erased() const { return erased_; }

  void run() {
    // A delete holds its whole entity, and may log it. Reading whole entities gives their sizes, by
    // which the transactions are bounded.
    query_options next;
    do {
      page<entity> found = target_.query_page(where_, next, due_).value();
      erase(found.entities);
      next.continuation = std::move(found.continuation);
    } while (!next.continuation.empty());
  }

 private:
  void erase(const std::vector<entity>& matches) {
    constexpr std::size_t group_bytes_max = 512 << 10;
    std::vector<transaction> groups;
    std::size_t bytes = 0;
    for (const entity& each : matches) {
      const auto* last = groups.empty() ? nullptr : &groups.back().operations();
      if (last == nullptr || last->size() == limits::transaction_operations_max ||
          bytes >= group_bytes_max || last->front().target.partition_key != each.partition_key) {
        groups.emplace_back();
        bytes = 0;
      }
      bytes += page_bytes_of(each);
      groups.back().erase(each.partition_key, each.row_key, each.etag);
    }
    std::vector<pending<etag>> replies;
    replies.reserve(groups.size());
    for (const transaction& each : groups) replies.push_back(target_.async().commit(each, due_));

    std::vector<const transaction*> opposed;
    error first_failure;
    for (std::size_t i = 0; i < groups.size(); ++i) {
      const error failure = replies[i].wait().error();
      if (!failure) erased_ += groups[i].operations().size();
      if (is_conflict(failure)) opposed.push_back(&groups[i]);
      if (failure && !is_conflict(failure) && first_failure != errc::outcome_unknown)
        first_failure = failure;
    }
    result<void>(first_failure).value();
    for (const transaction* group : opposed) {
      for (const auto& each : group->operations()) erase_while_it_matches(each.target);
    }
  }

  void erase_while_it_matches(const entity& seen) {
    const filter itself =
        prop("PartitionKey") == seen.partition_key && prop("RowKey") == seen.row_key;
    for (etag version = seen.etag;;) {
      const auto outcome = target_.erase(seen.partition_key, seen.row_key, version, due_);
      if (outcome) ++erased_;
      if (outcome || outcome.error() == errc::not_found) return;
      if (outcome.error() != errc::etag_mismatch) outcome.value();
      const auto now = target_.query_page(itself && where_, {.select = {"RowKey"}}, due_).value();
      if (now.entities.empty()) return;
      version = now.entities.front().etag;
    }
  }

  const table target_;
  const filter where_;
  const deadline due_;
  std::uint64_t erased_ = 0;
};

}  // namespace

result<std::uint64_t> table::erase_matches(const filter& where, deadline due) const {
  eraser work(*this, limited_to_struct_kinds(where), due);
  const error failure = detail::capture<void>([&] { work.run(); }).error();
  if (!failure) return work.erased();
  if (work.erased() == 0) return failure;
  return error(errc::outcome_unknown, fmt::format("stopped after deleting {} entities: {}",
                                                  work.erased(), failure.message()));
}

result<std::uint64_t> table::erase_partition(std::string_view partition_key, deadline due) const {
  return erase_all(prop("PartitionKey") == partition_key, due);
}

}  // namespace tablecast
