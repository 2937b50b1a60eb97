#pragma once

#include <tablecast/store.hpp>

#include "peer_identity.hpp"

#include <string>
#include <string_view>

namespace tablecast::detail {

class engine;

/// A call that changes a definition or the layout. All its text may come from the peer.
struct audited_call {
  std::string call;
  std::string table{};
  std::string name{};  ///< Of the index, pool, map or annotation.
  std::string directory{};
  peer_identity peer{};
};

/// Adds a server's records to the log of the store that it serves. A store that is reached by
/// `connect` has no log in this process, and a closed one has none left. It does not own the
/// store, and must not outlive it. Thread-safe.
class server_log {
 public:
  explicit server_log(engine* hosted) : hosted_(hosted) {}
  explicit server_log(const store& served);

  /// Call before the change is made, so that one which never ends has a record too.
  void audit(const audited_call& asked) const;
  void audit_failure(const audited_call& asked, std::string_view code) const;

  void warn_of_connections(std::string problem) const;
  void write(log_record record) const;

 private:
  engine* hosted_;
};

}  // namespace tablecast::detail
