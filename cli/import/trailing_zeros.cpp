#include "import/trailing_zeros.hpp"

#include <algorithm>
#include <charconv>

namespace tablecast::cli {

void trailing_zeros::add(std::string_view text, char decimal_mark) {
  constexpr std::string_view digits = "0123456789";
  const std::size_t mark = text.find_last_not_of(digits);
  if (mark == std::string_view::npos) return;
  const bool is_plain = text.find_first_not_of(digits) == mark;
  if (!is_plain || text[mark] != decimal_mark) {
    may_be_versions_ = false;  // It has a sign, an exponent or groups of thousands.
    return;
  }

  const std::string_view fraction = text.substr(mark + 1);
  fewest_decimals_ = std::min(fewest_decimals_, fraction.size());
  if (fraction.ends_with('0') && fraction.size() > most_padded_decimals_) {
    most_padded_decimals_ = fraction.size();
    longest_padded_ = text;
  }
  // The parts of a version are whole numbers, so neither 3.00 nor 4.05 is one.
  if (fraction.size() > 1 && fraction.starts_with('0')) may_be_versions_ = false;
  if (has_collision_ || is_full_) return;

  std::string plain(text);
  plain[mark] = '.';
  spelling next{0, fraction.size()};
  std::from_chars(plain.data(), plain.data() + plain.size(), next.number);
  remember(next);
}

void trailing_zeros::remember(const spelling& next) {
  const auto known = std::ranges::lower_bound(spellings_, next.number, {}, &spelling::number);
  if (known != spellings_.end() && known->number == next.number) {
    has_collision_ = known->decimals != next.decimals;
  } else if (spellings_.size() == spellings_max) {
    is_full_ = true;
  } else {
    spellings_.insert(known, next);
  }
}

std::optional<std::string> trailing_zeros::irregular() const {
  return most_padded_decimals_ > fewest_decimals_ ? std::optional(longest_padded_) : std::nullopt;
}

bool trailing_zeros::are_significant() const {
  return has_collision_ || (is_full_ && may_be_versions_ && irregular());
}

}  // namespace tablecast::cli
