#pragma once

#include "commands/commands.hpp"

#include <tablecast/store.hpp>
#include <tablecast/table.hpp>

#include <string_view>
#include <utility>

namespace tablecast::cli {

/// What all commands share. A command opens the store once, after it has checked its own input,
/// and holds it for as long as it keeps a handle. Failures are thrown.
class context {
 public:
  explicit context(global_args globals) : globals_(std::move(globals)) {}

  /// These two never create a store.
  store open_store() const { return open({}); }
  table open_table(std::string_view name) const { return open_store().open_table(name).value(); }

  store ensure_store() const { return open({.may_create = true}); }

  /// For a command that puts the store under load. Under the others the supervisor changes
  /// nothing, so that the ranges which one lists are those that the next finds.
  store ensure_balanced_store() const { return open({.may_create = true, .may_balance = true}); }

  /// As that, but only for a directory.
  store ensure_store_to_serve(log_sink log) const;
  cluster_node ensure_node(const node_options& place, log_sink log) const;

  /// Throws if --store names a server, or looks like any other address.
  const std::string& directory() const;

  const tls_options& tls() const { return globals_.tls; }

 private:
  struct permissions {
    bool may_create = false;
    bool may_balance = false;
    /// Other commands report what goes wrong themselves.
    log_sink log{};
  };

  bool is_remote() const { return globals_.store.starts_with("tcp://"); }

  /// A server's store exists already, and balances as the server was told to.
  store open(const permissions& given) const;
  store open_directory(const permissions& given) const;
  options settings_for(const permissions& given) const;

  global_args globals_;
};

}  // namespace tablecast::cli
