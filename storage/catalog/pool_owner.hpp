#pragma once

// Which store a pool's directory belongs to. A copy of a store has the same catalog as the
// original, so only the place of its directory tells them apart. Failures are exceptions.

#include <tablecast/layout.hpp>

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace tablecast {

std::filesystem::path pool_directory(const std::filesystem::path& store, const pool_options& pool);

/// Throws `errc::in_use`, with advice, unless the store may use the pool. `is_told` means that the
/// user has just named the pool's directory. Returns what `owner_file` should hold, if that differs
/// from what it does.
std::optional<std::string> check_owner(const std::filesystem::path& store, const pool_options& pool,
                                       bool is_told);

/// `store::relocate_pool` has the contract.
void relocate_pool(const std::filesystem::path& store, std::string_view name,
                   const std::filesystem::path& directory);

}  // namespace tablecast
