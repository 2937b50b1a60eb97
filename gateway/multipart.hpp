#pragma once

// The MIME and HTTP inside a batch, read as leniently as Azure reads them. Failures are faults.

#include "message.hpp"

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace tablecast::rest {

struct mime_part {
  field_list headers;
  std::string_view body;
};

bool is_multipart(std::string_view content_type);

/// The parts point into `body`.
std::vector<mime_part> split_multipart(std::string_view content_type, std::string_view body);

request parse_inner_request(std::string_view text);

/// Each part is its headers, a blank line, and its body.
std::string join_multipart(std::string_view boundary, std::span<const std::string> parts);

}  // namespace tablecast::rest
