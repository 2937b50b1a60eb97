#pragma once

#include "catalog/node_identity.hpp"
#include "catalog/snapshot.hpp"
#include "rocks/database.hpp"

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tablecast {

/// This node's copy of the catalog, in a small database apart from any pool. In an embedded store
/// it is the only one. The calls block, and failures are exceptions. After `errc::outcome_unknown`,
/// every later change is refused. Thread-safe.
class catalog {
 public:
  catalog(const std::filesystem::path& directory, const database_resources& resources,
          open_mode mode);

  /// All that it holds, as an update that replaces everything.
  catalog_update contents() const;
  catalog_version version() const;
  catalog_snapshot load() const { return catalog_snapshot().with(contents()); }

  /// Syncs the update, unless it has only events. Does nothing if it is the one that was stored
  /// last.
  void store(const catalog_update& update);

  /// Oldest first.
  std::vector<event> events() const;

  // What the node keeps for itself, by name. It is no part of the contents.

  std::optional<std::string> note(std::string_view name) const;
  std::vector<std::string> notes_under(std::string_view prefix) const;
  void put_note(std::string_view name, std::string value, bool sync = true);

  /// For a catalog that no store has open: stores the changes, and the node's identity if one is
  /// given, all at once. The versions then start again.
  void rewrite(std::vector<effects::change> changes,
               const std::optional<node_identity>& identity = std::nullopt);

  void follow_budgets() { data_.follow_budgets(); }
  void verify_checksums() const { data_.verify_checksums(); }

 private:
  database data_;
};

}  // namespace tablecast
