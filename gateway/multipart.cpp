#include "multipart.hpp"

#include "fault.hpp"

#include <fmt/format.h>
#include <boost/algorithm/string/trim.hpp>

#include <algorithm>

namespace tablecast::rest {
namespace {

constexpr std::size_t parts_max = 1000;
constexpr std::size_t headers_max = 100;
constexpr std::size_t line_bytes_max = 64 << 10;
constexpr std::string_view blanks = " \t\r\n";

std::string_view trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
  return text.substr(0, text.find_last_not_of(blanks) + 1);
}

/// Without its CRLF or LF.
std::string_view take_line(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find('\n'));
  text.remove_prefix(std::min(line.size() + 1, text.size()));
  return line.substr(0, line.size() - (line.ends_with('\r') ? 1 : 0));
}

/// It may be repeated in a header of the reply.
std::string_view take_header_line(std::string_view& text) {
  const std::string_view line = take_line(text);
  if (line.size() > line_bytes_max)
    throw invalid_input("A header in the batch is longer than 64 KiB.");
  if (std::ranges::none_of(line, [](char each) { return each == '\r' || each == '\0'; }))
    return line;
  throw invalid_input("A header in the batch holds a control character.");
}

field_list take_headers(std::string_view& text) {
  field_list headers;
  for (auto line = take_header_line(text); !line.empty(); line = take_header_line(text)) {
    const std::size_t colon = line.find(':');
    if (colon == std::string_view::npos || headers.fields.size() == headers_max) {
      throw invalid_input("A part of the batch has a malformed header, or more than 100.");
    }
    headers.add(trimmed(line.substr(0, colon)), std::string(trimmed(line.substr(colon + 1))));
  }
  return headers;
}

std::string boundary_in(std::string_view content_type) {
  constexpr std::string_view name = "boundary=";
  for (const std::string& parameter : split_list(content_type, ';')) {
    if (!equals_ignoring_case(parameter.substr(0, name.size()), name)) continue;
    return boost::trim_copy_if(parameter.substr(name.size()),
                               [](char each) { return each == '"'; });
  }
  return "";
}

}  // namespace

bool is_multipart(std::string_view content_type) {
  constexpr std::string_view mixed = "multipart/mixed";
  return equals_ignoring_case(content_type.substr(0, mixed.size()), mixed);
}

std::vector<mime_part> split_multipart(std::string_view content_type, std::string_view body) {
  const std::string delimiter = "--" + boundary_in(content_type);
  if (!is_multipart(content_type) || delimiter == "--")
    throw invalid_input("A batch must be multipart/mixed, with a boundary.");
  const std::string last_delimiter = delimiter + "--";
  std::vector<mime_part> parts;
  const char* start = nullptr;
  while (!body.empty() && parts.size() <= parts_max) {
    const char* end = body.data();
    const std::string_view line = trimmed(take_line(body));
    if (line != delimiter && line != last_delimiter) continue;
    if (start != nullptr) {
      std::string_view part = trimmed({start, end});
      field_list headers = take_headers(part);
      parts.push_back({std::move(headers), part});
    }
    if (line == last_delimiter) return parts;
    start = body.data();
  }
  throw invalid_input("The batch lacks its closing boundary, or has far more than 100 operations.");
}

request parse_inner_request(std::string_view text) {
  text = trimmed(text);
  const std::string_view line = take_header_line(text);
  const std::size_t first_space = line.find(' ');
  const std::size_t last_space = line.rfind(" HTTP/");
  if (last_space == std::string_view::npos || first_space == last_space) {
    throw invalid_input("A part of the batch is not an HTTP request.");
  }
  request inner{std::string(line.substr(0, first_space)),
                std::string(line.substr(first_space + 1, last_space - first_space - 1))};
  inner.headers = take_headers(text);
  inner.body = text;
  return inner;
}

std::string join_multipart(std::string_view boundary, std::span<const std::string> parts) {
  std::string joined;
  for (const std::string& each : parts) joined += fmt::format("--{}\r\n{}\r\n", boundary, each);
  return joined + fmt::format("--{}--", boundary);
}

}  // namespace tablecast::rest
