#pragma once

#include <tablecast/store.hpp>

#include <boost/test/unit_test.hpp>

#include <filesystem>
#include <optional>

namespace tablecast::testing {

/// Opens the store that the API's tests use. If the program is given `-- --remote`, that is a
/// connection to it over loopback.
class store_under_test {
 public:
  store_under_test() = default;

  // A callback may hold the last handle for a moment, and the directory must outlive the store.
  ~store_under_test() { close(); }

  store_under_test(const store_under_test&) = delete;
  store_under_test& operator=(const store_under_test&) = delete;

  /// Closes the last one first.
  store open(const std::filesystem::path& directory, const options& settings = {}) {
    close();
    const store& embedded = embedded_.emplace(store::open(directory, settings).value());
    const auto& run = boost::unit_test::framework::master_test_suite();
    if (std::string_view(run.argv[run.argc - 1]) != "--remote") return embedded;
    const listener& served = listener_.emplace(embedded.listen({"127.0.0.1:0"}).value());
    return remote_.emplace(store::connect(served.address()).value());
  }

  void close() const {
    if (remote_) remote_->close();
    if (listener_) listener_->close();
    if (embedded_) embedded_->close();
  }

 private:
  std::optional<store> embedded_;
  std::optional<listener> listener_;
  std::optional<store> remote_;
};

}  // namespace tablecast::testing
