#include "endpoint.hpp"

#include <tablecast/result.hpp>

#include "text.hpp"

#include <fmt/format.h>

#include <charconv>

namespace tablecast {
namespace {

constexpr std::string_view scheme = "tcp://";

}  // namespace

endpoint endpoint::parse(std::string_view address) {
  const std::string_view rest = address.substr(address.starts_with(scheme) ? scheme.size() : 0);
  const std::size_t colon = rest.rfind(':');
  std::string_view host = rest.substr(0, colon);
  const bool is_bracketed = host.starts_with('[') && host.ends_with(']');
  if (is_bracketed) host = host.substr(1, host.size() - 2);

  endpoint parsed{std::string(host)};
  const std::string_view port = colon == std::string_view::npos ? "" : rest.substr(colon + 1);
  const auto [end, failure] = std::from_chars(port.begin(), port.end(), parsed.port);
  const bool has_host =
      !host.empty() && host.find_first_of(is_bracketed ? "/" : "/:") == std::string_view::npos;
  if (has_host && failure == std::errc() && end == port.end()) return parsed;
  throw exception(errc::invalid_argument,
                  excerpt(address) + " is not an address such as tcp://db1:4242 or [::1]:4242");
}

std::string to_string(const endpoint& where) {
  const bool is_ipv6 = where.host.find(':') != std::string::npos;
  return fmt::format("{}{}:{}", scheme, is_ipv6 ? "[" + where.host + "]" : where.host, where.port);
}

}  // namespace tablecast
