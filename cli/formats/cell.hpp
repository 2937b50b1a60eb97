#pragma once

#include <tablecast/value.hpp>

#include <optional>
#include <string>

namespace tablecast::cli {

/// A value as a file has it, before its column's type is known.
struct cell {
  enum class kind : std::uint8_t {
    null,
    text,  ///< CSV's, which may stand for anything.
    // JSON's.
    string,
    number,
    boolean,
    nested,  ///< An array or an object, as compact JSON.
  };

  std::string heading;
  kind is = kind::null;
  std::string text{};
  std::optional<value_type> declared{};
  /// What an earlier row declared for the column.
  std::optional<value_type> hint{};

  /// The type that it has by itself.
  value_type own_type() const;
};

/// Reads "Int32" or "Edm.Int32", in any letter case.
result<value_type> parse_type(std::string_view name);

}  // namespace tablecast::cli
