#pragma once

#include "formats/cell.hpp"
#include "import/key_rules.hpp"

#include <vector>

namespace tablecast::cli {

/// The keys that a row had in the table from which it was exported. They point into its cells.
struct exported_keys {
  const std::string* partition = nullptr;
  const std::string* row = nullptr;
};

/// Finds out whether a file was exported from a table whose keys the same rules made. Making those
/// keys again would escape them twice, or spell them as their properties print, such as 1.5 for
/// 1.50, and so would store each row beside the entity that it came from.
class exported_key_profile {
 public:
  exported_key_profile() = default;
  explicit exported_key_profile(const key_rules& rules);

  void add(const std::vector<cell>& cells);

  /// After every row was added: those of a row's keys that stay as they are. The others are null.
  exported_keys kept_in(const std::vector<cell>& cells) const;

 private:
  key_rules rules_;
  bool keeps_partition_ = false;
  bool keeps_row_ = false;
};

}  // namespace tablecast::cli
