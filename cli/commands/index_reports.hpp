#pragma once

#include "formats/section.hpp"

#include <tablecast/index.hpp>

#include <vector>

namespace tablecast::cli {

/// For `status`: how each index and view is doing.
section health_of(const std::vector<index_info>& indexes);

/// Throws unless the list has one of that name and kind.
index_info find_index(const std::vector<index_info>& indexes, std::string_view name, bool is_view);

}  // namespace tablecast::cli
