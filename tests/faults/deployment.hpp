#pragma once

#include "faults/client.hpp"

#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <vector>

namespace tablecast::testing {

/// A store as the workloads see it, whether its machines are real or simulated.
class deployment {
 public:
  virtual ~deployment() = default;

  /// For all that a `client` cannot do. An embedded store is replaced each time that it opens.
  virtual store db() const = 0;
  virtual std::unique_ptr<client> connect() const = 0;

  virtual std::vector<std::string> pools() const = 0;
  virtual bool has_stepped_a_clock() const = 0;
  virtual bool has_drained_a_node() const { return false; }

  /// Backups may go under it.
  virtual const std::filesystem::path& directory() const = 0;

  /// Opens another store, such as a restored one, for as long as `use` runs. Throws a `breach` if
  /// it does not open.
  virtual void with_store_in(const std::filesystem::path& other,
                             const std::function<void(const store&)>& use) const = 0;
};

}  // namespace tablecast::testing
