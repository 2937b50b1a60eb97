#pragma once

#include "archive.hpp"
#include "rocks/effects.hpp"

namespace tablecast {

/// Where a pool has the number by which the catalog knows it.
inline constexpr std::string_view identity_key = "i";

inline effects identity_record(std::uint64_t identity) {
  return {{}, {{column::system, std::string(identity_key), encode(identity)}}};
}

}  // namespace tablecast
