#pragma once

#include "faults/audit.hpp"
#include "faults/load.hpp"

#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

namespace tablecast::testing {

/// The workloads on one store, and their checks. Its calls throw a `breach`.
class trial {
 public:
  /// The seed chooses the layout of the shared table.
  trial(const deployment& site, std::uint64_t seed);

  /// Runs the workloads while `strike` does its harm and mends it, and then checks them. Returns
  /// how many steps succeeded.
  std::uint64_t run_cycle(const load::settings& pace, const std::function<void(load&)>& strike);

  /// A cycle demands no progress of the workloads that rest, since they take long. This does.
  void demand_administration();

 private:
  const deployment& site_;
  audit followers_;
  worker checker_;
  std::vector<std::unique_ptr<workload>> workloads_;
};

}  // namespace tablecast::testing
