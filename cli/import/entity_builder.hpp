#pragma once

#include "formats/row.hpp"
#include "import/key_rules.hpp"

#include <tablecast/entity.hpp>
#include <tablecast/result.hpp>

#include <cstdint>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <utility>

namespace tablecast::cli {

/// Makes entities of rows, whatever their format. Key columns stay as properties too, except under
/// the names that the store reserves.
class entity_builder {
 public:
  /// Hears once of each thing that the user may not expect, such as a column that is left out.
  using note_handler = std::function<void(const std::string&)>;

  entity_builder() = default;
  entity_builder(key_rules rules, note_handler on_note)
      : rules_(std::move(rules)), on_note_(std::move(on_note)) {}

  /// `number` is for `key_rules::row_number`.
  result<entity> build(row fields, std::uint64_t number = 0);

 private:
  result<std::string> read_key(row& fields, const std::string& column, const char* key_name);
  void watch_type(const std::string& column, value_type type);
  void note(const std::string& text);

  key_rules rules_;
  note_handler on_note_;
  std::set<std::string> noted_;
  std::map<std::string, value_type> first_types_;
};

}  // namespace tablecast::cli
