#pragma once

#include <cstdint>

namespace tablecast::cli {

enum class listing_format : std::uint8_t { table, jsonl, csv };

}  // namespace tablecast::cli
