#pragma once

#include <cstdint>

namespace tablecast::cli {

/// Where a row starts in its file. Both count from 1.
struct row_position {
  std::uint64_t number = 0;
  std::uint64_t line = 0;
};

}  // namespace tablecast::cli
