#pragma once

// HTTP messages as plain values, whether they come from a socket or from inside a batch.

#include <tablecast/value.hpp>

#include "peer_identity.hpp"

#include <chrono>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace tablecast::rest {

/// Names and values, in order. Finding a name ignores its case.
struct field_list {
  std::vector<std::pair<std::string, std::string>> fields;

  void add(std::string_view name, std::string text) { fields.emplace_back(name, std::move(text)); }
  std::optional<std::string_view> find(std::string_view name) const;
  std::size_t count(std::string_view name) const;

  /// Empty if it is absent.
  std::string_view operator[](std::string_view name) const { return find(name).value_or(""); }
};

struct request {
  std::string method;
  std::string target;  ///< As it was sent.
  field_list headers{};
  std::string body{};

  std::string peer{};  ///< The client's IP address.
  bool is_secure = false;
  std::chrono::steady_clock::time_point arrived{};

  peer_identity client{};

  /// Whether the client has shown a certificate that may administer every table.
  bool has_admin_certificate = false;

  /// Whether so many replies wait for their clients that a page should be small.
  std::function<bool()> is_short_of_memory{};
};

struct response {
  int status = 200;
  field_list headers{};
  std::string body{};

  /// The status line, the headers and a blank line.
  std::string head() const;
};

bool equals_ignoring_case(std::string_view a, std::string_view b);

/// Without the blanks around each item, and without empty items.
std::vector<std::string> split_list(std::string_view text, char separator = ',');

/// As in "Sun, 06 Nov 1994 08:49:37 GMT".
std::string to_http_date(datetime time);
std::optional<datetime> parse_http_date(std::string_view text);

datetime now();
std::string random_guid();

}  // namespace tablecast::rest
