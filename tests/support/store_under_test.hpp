#pragma once

#include <tablecast/store.hpp>

#include <boost/test/unit_test.hpp>

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace tablecast::testing {

/// How the program's tests reach their stores: as its last argument says, after `--`.
enum class reach : std::uint8_t {
  embedded,
  remote,  ///< --remote: through a connection over loopback.
  /// --cluster: with a node for each pool, in this process, and a real etcd. --replicated: the same
  /// with two copies.
  cluster,
};

reach reach_under_test();

/// Decorates a test that knows where one store keeps its files.
inline auto unless_clustered() {
  return boost::unit_test::precondition(
      [](auto /*test*/) { return reach_under_test() != reach::cluster; });
}

/// Opens a store in that way.
class store_under_test {
 public:
  store_under_test() = default;
  // A callback may hold the last handle for a moment, and the directory must outlive the store.
  ~store_under_test() { close(); }

  store_under_test(const store_under_test&) = delete;
  store_under_test& operator=(const store_under_test&) = delete;

  /// Closes the last one first.
  store open(const std::filesystem::path& directory, const options& settings = {});
  void close();

 private:
  store open_cluster(const std::filesystem::path& directory, const options& settings);

  std::vector<pool_options> nodes_;
  std::vector<store> opened_;
  std::optional<listener> listener_;
};

}  // namespace tablecast::testing
