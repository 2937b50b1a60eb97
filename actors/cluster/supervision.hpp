#pragma once

#include "cluster/catalog_follower.hpp"

namespace tablecast::cluster {

/// What the supervisor says of an index that is waited for.
struct index_standing {
  error problem{};
  std::optional<datetime> applied{};  ///< Empty if it has not got that far.

  void serialize(auto& archive) { archive(problem, applied); }
};

/// Taking up and laying down the supervisor's work, and the calls that other nodes make of it.
/// `peers` has their contracts.
class supervision {
 public:
  supervision(node& store, standing& self, switchboard& board, catalog_follower& follower);

  /// Acts on the latest election. Call again and again, from one thread, with the catalog adopted.
  void review(std::uint64_t won_term);

  std::optional<datetime> await_index(table_id table, table_id index, datetime position,
                                      peers::time_point until);
  void add_shard(table_id table, std::string_view partition_key);
  void report(const event& happened);

 private:
  void take_over(std::uint64_t term);
  index_standing await_own_index(table_id table, table_id index, datetime position,
                                 std::chrono::milliseconds wait) const;

  node& store_;
  standing& self_;
  switchboard& board_;
  catalog_follower& follower_;
  std::uint64_t term_ = 0;  // That of the work that is running here.
  bool has_recovered_ = false;
  std::uint64_t followed_adoptions_ = 0;
};

}  // namespace tablecast::cluster
