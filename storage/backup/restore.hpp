#pragma once

#include <tablecast/backup.hpp>

namespace tablecast {

/// As `store::restore`. Failures are exceptions.
backup_info restore_store(const std::filesystem::path& backups,
                          const std::filesystem::path& directory, const restore_options& settings);

}  // namespace tablecast
