#pragma once

#include <tablecast/store.hpp>

#include "authorization.hpp"
#include "http_server.hpp"

namespace tablecast::rest {

/// Azure's API.
class router final : public site {
 public:
  router(store tables, account owner) : tables_(std::move(tables)), owner_(std::move(owner)) {}

  void note_address(bool is_loopback) override;
  workload workload_of(const request& asked) const override;
  pending<response> answer(const request& asked) const override;

  /// For a request that could not be read or accepted.
  static response refuse(const request& asked, const fault& refusal);

 private:
  void allow_origin(const request& asked, response& reply) const;

  store tables_;
  account owner_;
};

}  // namespace tablecast::rest
