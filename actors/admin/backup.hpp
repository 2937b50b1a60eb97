#pragma once

#include <tablecast/backup.hpp>

#include "supervisor/node.hpp"

namespace tablecast {

/// As `admin::backup`. Blocks, and failures are exceptions.
backup_info back_up(node& store, std::string_view directory, const backup_options& settings);

}  // namespace tablecast
