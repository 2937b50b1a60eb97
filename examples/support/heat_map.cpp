#include "support/heat_map.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <string_view>

namespace tablecast::examples {
namespace {

constexpr int image_width = 880;
constexpr int image_height = 636;
constexpr int chart_left = 84;
constexpr int chart_width = 660;
constexpr int legend_left = chart_left + chart_width + 16;
constexpr int legend_step = 20;
constexpr std::string_view ink = "#1f2937";

constexpr std::array heat_steps = {2000, 10000, 20000, 40000, 70000};
constexpr std::array heat_colours = {"#f4f5f7", "#fff3b8", "#fed976",
                                     "#fdae4b", "#fb7a3c", "#e8402f"};
constexpr std::array pool_colours = {"#dbe4ee", "#7cc4ee", "#6fcfa5", "#d9a3d0"};

struct shade {
  std::string_view colour;
  std::string label;
};

std::string escaped(std::string_view text) {
  std::string safe;
  for (const char each : text) {
    switch (each) {
      case '&': safe += "&amp;"; break;
      case '<': safe += "&lt;"; break;
      case '>': safe += "&gt;"; break;
      default: safe += each;
    }
  }
  return safe;
}

std::string text_at(double x, double y, std::string_view text, std::string_view attributes = "") {
  return fmt::format("<text x='{:.0f}' y='{:.0f}'{}>{}</text>\n", x, y, attributes, escaped(text));
}

const range_info& range_of(const heat_map::frame& frame, const std::string& key) {
  return *std::prev(std::ranges::upper_bound(frame.ranges, key, {}, &range_info::start));
}

/// One chart. Its cells have a frame for their column and a key for their row.
class chart {
 public:
  using cell_shade = std::function<std::size_t(const heat_map::frame&, std::size_t row)>;

  chart(const heat_map& shown, int top, int height)
      : shown_(shown),
        top_(top),
        height_(height),
        column_width_(chart_width / static_cast<double>(shown.frames.size())),
        row_height_(height / static_cast<double>(shown.keys.size())) {}

  std::string draw(std::string_view title, const std::vector<shade>& shades,
                   const cell_shade& shade_of) const {
    return text_at(chart_left, top_ - 10, title, " font-size='14' font-weight='bold'") +
           cells(shades, shade_of) + boundaries() + axes() + legend(shades);
  }

 private:
  /// Calls `found` with each row's unbroken runs of cells that pass the test. Drawing runs rather
  /// than cells keeps the file small.
  void for_each_run(auto passes, auto found) const {
    const std::size_t columns = shown_.frames.size();
    for (std::size_t row = 0; row < shown_.keys.size(); ++row) {
      for (std::size_t first = 0, end = 0; first < columns; first = ++end) {
        while (end < columns && passes(shown_.frames[end], row)) ++end;
        if (end > first) found(row, first, end - first);
      }
    }
  }

  std::string cells(const std::vector<shade>& shades, const cell_shade& shade_of) const {
    std::string svg = fmt::format(
        "<g transform='translate({} {:.2f}) scale({:.4f} {:.4f})' shape-rendering='crispEdges'>\n",
        chart_left, top_ + (row_height_ / 2), column_width_, row_height_);
    for (std::size_t i = 0; i < shades.size(); ++i) {
      svg += fmt::format("<path stroke='{}' d='", shades[i].colour);
      for_each_run([&](const auto& frame, auto row) { return shade_of(frame, row) == i; },
                   [&](auto row, auto first, auto length) {
                     svg += fmt::format("M{} {}h{}", first, row, length);
                   });
      svg += "'/>\n";
    }
    return svg + "</g>\n";
  }

  std::string boundaries() const {
    std::string svg = fmt::format("<path stroke='{}' stroke-width='.8' d='", ink);
    const auto starts_range = [&](const heat_map::frame& frame, std::size_t row) {
      return row > 0 &&
             &range_of(frame, shown_.keys[row]) != &range_of(frame, shown_.keys[row - 1]);
    };
    for_each_run(starts_range, [&](auto row, auto first, auto length) {
      svg += fmt::format("M{:.1f} {:.1f}h{:.1f}",
                         chart_left + (static_cast<double>(first) * column_width_), y_of(row),
                         static_cast<double>(length) * column_width_);
    });
    return svg + "'/>\n";
  }

  std::string axes() const {
    std::string svg =
        fmt::format("<rect x='{}' y='{}' width='{}' height='{}' fill='none' stroke='#9ca3af'/>\n",
                    chart_left, top_, chart_width, height_);
    const std::size_t rows_apart = std::max<std::size_t>(shown_.keys.size() / 8, 1);
    for (std::size_t row = 0; row < shown_.keys.size(); row += rows_apart) {
      svg += text_at(chart_left - 6, y_of(row) + (row_height_ / 2) + 4, shown_.keys[row],
                     " text-anchor='end'");
    }
    const double seconds = shown_.frame_length.count() * static_cast<double>(shown_.frames.size());
    const int seconds_apart = static_cast<int>(std::ceil(seconds / 15));
    for (int second = 0; second <= seconds; second += seconds_apart) {
      const double x = chart_left + (second / seconds * chart_width);
      svg += fmt::format("<path stroke='#9ca3af' d='M{:.0f} {}v4'/>", x, top_ + height_);
      svg += text_at(x, top_ + height_ + 17, fmt::format("{} s", second), " text-anchor='middle'");
    }
    return svg;
  }

  std::string legend(const std::vector<shade>& shades) const {
    std::string svg;
    int y = top_;
    for (const auto& [colour, label] : shades) {
      svg += fmt::format("<rect x='{}' y='{}' width='14' height='14' fill='{}' stroke='#9ca3af'/>",
                         legend_left, y, colour);
      svg += text_at(legend_left + 20, y + 11, label);
      y += legend_step;
    }
    svg += fmt::format("<path stroke='{}' d='M{} {}h14'/>", ink, legend_left, y + 7);
    return svg + text_at(legend_left + 20, y + 11, "boundary");
  }

  double y_of(std::size_t row) const { return top_ + (static_cast<double>(row) * row_height_); }

  const heat_map& shown_;
  int top_;
  int height_;
  double column_width_;
  double row_height_;
};

std::string load_chart(const heat_map& shown) {
  std::vector<shade> shades{{heat_colours[0], fmt::format("under {}", heat_steps[0])}};
  for (const int step : heat_steps)
    shades.push_back({heat_colours[shades.size()], fmt::format("from {}", step)});
  return chart(shown, 36, 256)
      .draw("Operations a second, by PartitionKey", shades, [](const auto& frame, auto row) {
        return std::ranges::upper_bound(heat_steps, frame.rates[row]) - heat_steps.begin();
      });
}

std::string pool_chart(const heat_map& shown) {
  std::vector<shade> shades;
  for (const std::string& pool : shown.pools)
    shades.push_back({pool_colours[shades.size() % pool_colours.size()], pool});
  return chart(shown, 348, 256)
      .draw("The pool that holds each range", shades, [&](const auto& frame, auto row) {
        return std::ranges::find(shown.pools, range_of(frame, shown.keys[row]).pool) -
               shown.pools.begin();
      });
}

}  // namespace

std::string to_svg(const heat_map& shown) {
  // It brings its own background, so that it reads on a dark page too.
  return fmt::format(
      "<svg xmlns='http://www.w3.org/2000/svg' width='{0}' height='{1}' viewBox='0 0 {0} {1}' "
      "font-family='sans-serif' font-size='12' fill='{2}'>\n"
      "<title>Load and range boundaries, by key and time</title>\n"
      "<rect width='{0}' height='{1}' rx='8' fill='#fff'/>\n{3}{4}</svg>\n",
      image_width, image_height, ink, load_chart(shown), pool_chart(shown));
}

}  // namespace tablecast::examples
