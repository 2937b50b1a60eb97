#pragma once

#include "import/column_plan.hpp"

#include <tablecast/entity.hpp>

namespace tablecast::cli {

/// Makes entities of rows, whatever their format. Key columns stay as properties too, except under
/// the names that the store reserves.
class entity_builder {
 public:
  entity_builder() = default;
  entity_builder(key_rules rules, column_plan columns, note_handler note)
      : rules_(std::move(rules)), columns_(std::move(columns)), note_(std::move(note)) {}

  /// Takes the cells' texts. `number` is for `key_rules::row_number`.
  result<entity> build(std::vector<cell>& cells, std::uint64_t number = 0);

 private:
  result<entity> make_keys(const std::vector<cell>& cells, std::uint64_t number);

  /// `spelling` is the heading under which the column was last found.
  result<std::string> read_key(const std::vector<cell>& cells, const std::string& column,
                               const char* key_name, std::string& spelling) const;

  key_rules rules_;
  column_plan columns_;
  note_handler note_ = [](const std::string& /*unheard*/) {};
  std::string partition_heading_;
  std::string row_heading_;
};

}  // namespace tablecast::cli
