#pragma once

#include <boost/algorithm/string/case_conv.hpp>

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>

namespace tablecast::cli {

enum class file_format : std::uint8_t { csv, tsv, json, jsonl };

inline const std::map<std::string, file_format> file_formats{{"csv", file_format::csv},
                                                             {"tsv", file_format::tsv},
                                                             {"json", file_format::json},
                                                             {"jsonl", file_format::jsonl},
                                                             {"ndjson", file_format::jsonl}};

inline std::optional<file_format> format_by_extension(const std::filesystem::path& file) {
  const auto found = file_formats.find(boost::to_lower_copy(file.extension().string().erase(0, 1)));
  return found == file_formats.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace tablecast::cli
