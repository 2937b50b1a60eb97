#pragma once

// A row as a flat JSON object, in Azure's form: where JSON alone would lose a value's type, a
// member called NAME@odata.type gives it.

#include "formats/cell.hpp"
#include "formats/row.hpp"

#include <tablecast/result.hpp>

#include <cstddef>
#include <string>
#include <string_view>

namespace tablecast::cli {

inline constexpr std::string_view json_type_suffix = "@odata.type";

/// Room for the largest entity with every character escaped.
inline constexpr std::size_t json_row_bytes_max = std::size_t{8} << 20;

/// The row itself is the first level.
inline constexpr std::size_t json_depth_max = 64;

/// Far more than an entity can hold, since nulls and annotations count too.
inline constexpr std::size_t json_members_max = 10'000;

/// The object and a line feed.
std::string to_json_line(const row& fields);

/// The members of an object, with the types that it declares for them.
result<std::vector<cell>> parse_json_cells(std::string_view text);

}  // namespace tablecast::cli
