#include "archive.hpp"

#include <fmt/format.h>

namespace tablecast {

void throw_malformed(std::string_view what) {
  throw exception(errc::corruption, fmt::format("a record is malformed: {}", what));
}

void throw_too_many_items() {
  throw exception(errc::invalid_argument, "the call's lists hold more items than any call needs");
}

void throw_unknown_version(std::uint8_t found, std::uint8_t known) {
  throw exception(
      errc::incompatible_format,
      fmt::format("a record has version {}, but this build of tablecast reads {}", found, known));
}

}  // namespace tablecast
