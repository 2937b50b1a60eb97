#pragma once

#include <tablecast/layout.hpp>

#include <optional>
#include <string>
#include <string_view>

namespace tablecast::cli {

inline constexpr const char* shard_key_forms = "whole, before:CHAR, after:CHAR, first:N or last:N";

/// Empty unless the text has one of the `shard_key_forms`.
std::optional<shard_key_rule> parse_shard_key(std::string_view text);

std::string shard_key_text(const shard_key_rule& rule);

}  // namespace tablecast::cli
