#include "chart.hpp"

#include <fmt/os.h>

#include <algorithm>
#include <array>
#include <cmath>

namespace tablecast::bench {
namespace {

constexpr int row_height = 26;
constexpr int top = 56;
constexpr int least_power = -5;
constexpr int greatest_power = 4;

constexpr std::array<std::pair<std::string_view, std::string_view>, 3> colours = {
    {{"sqlite", "#e69f00"}, {"lmdb", "#999999"}, {"tablecast", "#0072b2"}}};

double x_of(double ratio) {
  return 120 +
         (62 * (std::clamp<double>(std::log2(ratio), least_power, greatest_power) - least_power));
}

double rate_of(const workload_result& measured, std::string_view system) {
  const auto found = std::ranges::find(measured.systems, system, &system_result::system);
  return found == measured.systems.end() ? 0 : found->measured.ops_per_s;
}

std::string text_at(double x, int y, std::string_view anchor, std::string_view text) {
  return fmt::format(R"(<text x="{:.0f}" y="{}" text-anchor="{}">{}</text>)"
                     "\n",
                     x, y, anchor, text);
}

std::string dot_at(double x, int y, std::string_view colour) {
  return fmt::format(R"(<circle cx="{:.0f}" cy="{}" r="6" fill="{}"/>)"
                     "\n",
                     x, y, colour);
}

std::string scale_and_legend(int bottom) {
  std::string drawn;
  for (int power = least_power; power <= greatest_power; ++power) {
    const double x = x_of(std::exp2(power));
    drawn += fmt::format(R"(<path d="M{:.0f} {}V{}" stroke="{}"/>)"
                         "\n",
                         x, top - 14, bottom, power == 0 ? "#000" : "#ddd");
    const std::string ratio = fmt::format("{}{}×", power < 0 ? "1/" : "", 1 << std::abs(power));
    drawn += text_at(x, bottom + 16, "middle", power == 0 ? "RocksDB" : ratio);
  }
  for (double x = 320; const auto& [system, colour] : colours) {
    drawn += dot_at(x, 18, colour) + text_at(x + 12, 22, "start", system);
    x += 90;
  }
  return drawn + text_at(10, 22, "start", "Operations a second; further right is faster");
}

}  // namespace

void draw_chart(std::span<const workload_result> results, const std::filesystem::path& file) {
  std::string rows;
  int y = top;
  for (const workload_result& each : results) {
    const double baseline = rate_of(each, "rocksdb");
    if (baseline == 0) continue;
    rows += text_at(10, y + 4, "start", each.name);
    for (const auto& [system, colour] : colours) {
      if (const double rate = rate_of(each, system); rate > 0)
        rows += dot_at(x_of(rate / baseline), y, colour);
    }
    y += row_height;
  }
  fmt::output_file(file.string())
      .print(
          R"(<svg xmlns="http://www.w3.org/2000/svg" width="720" height="{}" font-family="sans-serif" font-size="13">
<rect width="100%" height="100%" fill="#fff"/>
{}{}</svg>
)",
          y + 16, scale_and_legend(y - 12), rows);
}

}  // namespace tablecast::bench
