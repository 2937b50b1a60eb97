#pragma once

#include <tablecast/store.hpp>

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

namespace tablecast::testing {

/// The table that the workloads share, with its index, its local index and its view.
inline constexpr const char* shared_table = "rows";

/// For the transactions that span tables. It is hashed, and so starts on all the pools.
inline constexpr const char* second_table = "more";

/// The calls that workloads make on that table, by whatever way. Each is for one thread, and its
/// failures are `tablecast::exception`s.
class client {
 public:
  virtual ~client() = default;

  virtual entity get(const std::string& partition_key, const std::string& row_key) = 0;

  /// One page, which holds all of a small partition.
  virtual std::vector<entity> read_partition(const std::string& partition_key) = 0;

  virtual etag commit(const transaction& group) = 0;
};

/// Calls on whichever store `db` gives at the time.
std::unique_ptr<client> direct_client(std::function<store()> db);

/// Speaks Azure's REST API to a gateway on 127.0.0.2. Properties must be Int32s or Strings.
std::unique_ptr<client> rest_client(std::uint16_t port);

}  // namespace tablecast::testing
