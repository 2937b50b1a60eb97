#include <tablecast/units.hpp>

#include <boost/algorithm/string/predicate.hpp>
#include <boost/algorithm/string/trim.hpp>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <span>

namespace tablecast {
namespace {

struct unit {
  std::string_view name;
  std::int64_t factor;
};

constexpr unit byte_units[] = {{"B", 1},          {"KiB", 1 << 10},      {"MiB", 1 << 20},
                               {"GiB", 1 << 30},  {"TiB", 1LL << 40},    {"kB", 1000},
                               {"MB", 1'000'000}, {"GB", 1'000'000'000}, {"TB", 1'000'000'000'000}};

constexpr unit millisecond_units[] = {{"d", 86'400'000}, {"h", 3'600'000}, {"m", 60'000},
                                      {"min", 60'000},   {"s", 1000},      {"ms", 1}};

std::optional<std::int64_t> parse_quantity(std::string_view given, std::span<const unit> units) {
  const std::string text = boost::trim_copy(std::string(given));
  double number = 0;
  const auto [end, failure] = std::from_chars(text.data(), text.data() + text.size(), number);
  const std::string name = boost::trim_copy(text.substr(end - text.data()));
  const auto found = std::ranges::find_if(
      units, [&](const unit& each) { return boost::iequals(each.name, name); });
  // Someone who writes "6M" may mean months, and an expiry after six minutes would delete data.
  if (failure != std::errc() || found == units.end() || name == "M") return std::nullopt;
  const double scaled = number * static_cast<double>(found->factor);
  if (scaled >= 0 && scaled < 0x1p62) return std::llround(scaled);
  return std::nullopt;
}

}  // namespace

std::optional<std::chrono::milliseconds> parse_duration(std::string_view text) {
  const auto count = parse_quantity(text, millisecond_units);
  if (!count) return std::nullopt;
  return std::chrono::milliseconds(*count);
}

std::optional<std::int64_t> parse_size(std::string_view text) {
  return parse_quantity(text, byte_units);
}

std::string format_duration(std::chrono::milliseconds length) {
  const unit& largest = *std::ranges::find_if(
      millisecond_units, [&](const unit& each) { return length.count() % each.factor == 0; });
  return std::to_string(length.count() / largest.factor).append(largest.name);
}

}  // namespace tablecast
