#pragma once

#include <tablecast/store.hpp>

#include "authorization.hpp"

#include <cstdint>

namespace tablecast::rest {

/// Which threads should start a request.
enum class workload : std::uint8_t {
  point_read,  ///< Quick enough for the thread that read it.
  write,       ///< It may wait for room in the store.
  other,       ///< It may scan, or wait for a disk.
};

/// Answers requests, whatever carried them. Thread-safe.
class router {
 public:
  router(store tables, account owner) : tables_(std::move(tables)), owner_(std::move(owner)) {}

  const account& owner() const { return owner_; }

  static workload workload_of(const request& asked);

  /// Every failure becomes a response. `asked` must outlive the coroutine.
  pending<response> answer(const request& asked) const;

  /// For a request that could not be read or accepted.
  static response refuse(const request& asked, const fault& refusal);

 private:
  void allow_origin(const request& asked, response& reply) const;

  store tables_;
  account owner_;
};

}  // namespace tablecast::rest
