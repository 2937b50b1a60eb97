#pragma once

// Values as text, in the forms that Azure's JSON uses.

#include <tablecast/result.hpp>
#include <tablecast/value.hpp>

#include <string>
#include <string_view>

namespace tablecast::odata {

/// A value as Azure writes it. It differs from `to_string` in that a binary is base64.
std::string to_text(const value& shown);

/// Undoes `to_text`.
result<value> from_text(value_type type, std::string_view text);

/// Reads a name such as "Edm.Int64".
result<value_type> parse_type_name(std::string_view name);

}  // namespace tablecast::odata
