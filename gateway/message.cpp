#include "message.hpp"

#include <fmt/chrono.h>
#include <boost/algorithm/string/split.hpp>
#include <boost/algorithm/string/trim.hpp>
#include <boost/beast/core/string.hpp>
#include <boost/beast/http/status.hpp>

#include <algorithm>
#include <iomanip>
#include <random>
#include <sstream>

namespace tablecast::rest {

bool equals_ignoring_case(std::string_view a, std::string_view b) {
  return boost::beast::iequals(a, b);
}

std::optional<std::string_view> field_list::find(std::string_view name) const {
  for (const auto& [each, text] : fields) {
    if (equals_ignoring_case(each, name)) return text;
  }
  return std::nullopt;
}

std::size_t field_list::count(std::string_view name) const {
  return std::ranges::count_if(
      fields, [&](const auto& each) { return equals_ignoring_case(each.first, name); });
}

std::string response::head() const {
  constexpr std::size_t usual_bytes = 512;
  const std::string_view reason = obsolete_reason(boost::beast::http::int_to_status(status));
  std::string text;
  text.reserve(usual_bytes);
  fmt::format_to(std::back_inserter(text), "HTTP/1.1 {} {}\r\n", status, reason);
  for (const auto& [name, each] : headers.fields)
    text.append(name).append(": ").append(each).append("\r\n");
  text += "\r\n";
  return text;
}

std::vector<std::string> split_list(std::string_view text, char separator) {
  std::vector<std::string> items;
  boost::split(items, text, [&](char each) { return each == separator; });
  for (std::string& each : items) boost::trim(each, std::locale::classic());
  std::erase(items, "");
  return items;
}

std::string to_http_date(datetime time) {
  const std::time_t seconds = floor<std::chrono::seconds>(time).time_since_epoch().count();
  return fmt::format("{:%a, %d %b %Y %H:%M:%S} GMT", fmt::gmtime(seconds));
}

std::optional<datetime> parse_http_date(std::string_view text) {
  std::istringstream in{std::string(text)};
  in.imbue(std::locale::classic());
  std::tm parts{};
  if (!(in >> std::get_time(&parts, "%a, %d %b %Y %H:%M:%S GMT"))) return std::nullopt;
  return datetime(std::chrono::seconds(timegm(&parts)));
}

datetime now() { return floor<ticks>(std::chrono::system_clock::now()); }

std::string random_guid() {
  thread_local std::mt19937_64 random = [] {
    std::random_device source;
    std::seed_seq seed{source(), source(), source(), source()};
    return std::mt19937_64(seed);
  }();
  return to_string(std::bit_cast<guid>(std::array{random(), random()}));
}

}  // namespace tablecast::rest
