#pragma once

#include "transaction/transaction_plan.hpp"

#include <map>
#include <stop_token>
#include <vector>

namespace tablecast {

/// Makes sure that no other entity has a unique key that a transaction is about to claim. For the
/// transaction actor alone.
class rival_search {
 public:
  rival_search(const node_context& context, data_source& source, std::stop_token stopping)
      : context_(context), source_(source), stopping_(std::move(stopping)) {}

  /// Looks at what the plan has learnt since the last call. Fails with `errc::unique_violation`.
  future<void> check(transaction_plan* plan, time_point due);

 private:
  using key_list = std::vector<unique_key>;

  /// One pass over the entities that an index has yet to reach serves all who have asked by then.
  struct pass {
    key_list wanted;
    time_point due{};
    std::vector<promise<key_list>> waiting{};
  };

  future<key_list> search_unclaimed(const key_list& keys, time_point due);
  future<void> run_passes(table_id table, table_id index);
  std::shared_ptr<live_index> index_of(const unique_key& key) const;

  const node_context context_;
  data_source& source_;
  const std::stop_token stopping_;
  job_queue readers_{context_.workers, /*width=*/16};
  std::map<table_id, pass> next_passes_;  // By index, while a pass is under way.
};

}  // namespace tablecast
