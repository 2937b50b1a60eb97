#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tablecast::cli {

/// Tells whether the zeros that end a column's fractions are padding, as in the price 12.50, or
/// tell cells apart, as in the versions 1.10 and 1.1. Its memory is bounded.
class trailing_zeros {
 public:
  /// Takes a cell that is a number with that decimal mark.
  void add(std::string_view text, char decimal_mark);

  /// A cell that ends in a zero though another has fewer decimals. No number format writes both.
  std::optional<std::string> irregular() const;

  /// Whether two cells that differ would become the same number.
  bool are_significant() const;

 private:
  struct spelling {
    double number = 0;
    std::size_t decimals = 0;
  };

  /// Once a column has more different numbers, two are presumed to collide if all may be versions.
  static constexpr std::size_t spellings_max = 256;

  void remember(const spelling& next);

  std::string longest_padded_;
  std::size_t most_padded_decimals_ = 0;
  std::size_t fewest_decimals_ = SIZE_MAX;
  bool may_be_versions_ = true;
  bool has_collision_ = false;
  bool is_full_ = false;
  std::vector<spelling> spellings_;
};

}  // namespace tablecast::cli
