#include "formats/shard_key_text.hpp"

#include <charconv>

namespace tablecast::cli {

std::optional<shard_key_rule> parse_shard_key(std::string_view text) {
  if (text == "whole") return shard_key_rule();
  const std::size_t colon = text.find(':');
  if (colon == std::string_view::npos || colon + 1 == text.size()) return std::nullopt;
  const std::string_view form = text.substr(0, colon);
  const std::string detail(text.substr(colon + 1));
  if (form == "before") return shard_key_rule::before_first(detail);
  if (form == "after") return shard_key_rule::after_last(detail);

  std::uint32_t length = 0;
  const char* last = detail.data() + detail.size();
  if (std::from_chars(detail.data(), last, length).ptr != last || length == 0) return std::nullopt;
  if (form == "first") return shard_key_rule::first(length);
  if (form == "last") return shard_key_rule::last(length);
  return std::nullopt;
}

std::string shard_key_text(const shard_key_rule& rule) {
  if (rule.taken == shard_key_rule::part::whole) return "whole";
  const bool is_prefix = rule.taken == shard_key_rule::part::prefix;
  if (rule.length > 0) return (is_prefix ? "first:" : "last:") + std::to_string(rule.length);
  return (is_prefix ? "before:" : "after:") + rule.delimiter;
}

}  // namespace tablecast::cli
