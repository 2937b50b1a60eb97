#pragma once

// Reads TOML strictly. Every failure is an `errc::invalid_argument` that names the file and line.

#include <tablecast/result.hpp>
#include <tablecast/units.hpp>

#include "text.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <toml++/toml.h>
#include <boost/algorithm/string/predicate.hpp>

#include <algorithm>
#include <chrono>
#include <filesystem>
#include <vector>

namespace tablecast::toml_file {

[[noreturn]] inline void fail_at(const toml::source_region& place, std::string_view problem) {
  std::string where = place.path ? *place.path : "options";
  if (place.begin) where += fmt::format(", line {}", place.begin.line);
  throw exception(errc::invalid_argument, fmt::format("{}: {}", where, problem));
}

/// Reads one TOML table. Each method leaves its target alone when the key is absent.
class section {
 public:
  explicit section(const toml::table& table) : table_(table) {}

  void flag(std::string_view key, bool& target) {
    read(key, target, "true or false", [](const toml::node& n) { return n.value_exact<bool>(); });
  }

  void count(std::string_view key, std::uint64_t& target) {
    read(key, target, "a whole number, zero or more", whole_number);
  }

  void bytes(std::string_view key, std::uint64_t& target) {
    read(key, target, "a size such as \"256MiB\"", [](const toml::node& node) {
      return node.is_string() ? parse_size(node.value_or(std::string())) : whole_number(node);
    });
  }

  void duration(std::string_view key, std::chrono::milliseconds& target) {
    read(key, target, R"(a duration such as "30s" or "250ms")",
         [](const toml::node& node) { return parse_duration(node.value_or(std::string())); });
  }

  template <class Text>
  void text(std::string_view key, Text& target) {
    read(key, target, "text in quotes",
         [](const toml::node& node) { return node.value_exact<std::string>(); });
  }

  void texts(std::string_view key, std::vector<std::string>& target) {
    read(key, target, "a list of texts in quotes", [](const toml::node& node) {
      std::optional<std::vector<std::string>> all;
      const toml::array* list = node.as_array();
      if (list == nullptr || (!list->empty() && !list->is_homogeneous<std::string>())) return all;
      all.emplace();
      for (const toml::node& each : *list) all->push_back(each.value_or(std::string()));
      return all;
    });
  }

  bool has(std::string_view key) const { return table_.contains(key); }

  /// Throws the problem, with the line of the key, or of the section if the key is absent.
  [[noreturn]] void refuse(std::string_view key, std::string_view problem) const {
    fail_at(has(key) ? table_.get(key)->source() : table_.source(), problem);
  }

  /// Calls `read_keys(section&)` for [key].
  void subsection(std::string_view key, auto read_keys) {
    const toml::table* inner = nullptr;
    read(key, inner, fmt::format("a section, [{}]", key), [](const toml::node& node) {
      return node.is_table() ? std::optional(node.as_table()) : std::nullopt;
    });
    if (inner != nullptr) read_whole(*inner, read_keys);
  }

  /// Calls `read_keys(section&)` for each [[key]].
  void subsections(std::string_view key, auto read_keys) {
    const toml::array* list = nullptr;
    read(key, list, fmt::format("a list of sections, [[{}]]", key), [](const toml::node& node) {
      const bool fits = node.is_array_of_tables() || (node.is_array() && node.as_array()->empty());
      return fits ? std::optional(node.as_array()) : std::nullopt;
    });
    if (list == nullptr) return;
    for (const toml::node& each : *list) read_whole(*each.as_table(), read_keys);
  }

  static void read_whole(const toml::table& table, auto read_keys) {
    section keys(table);
    read_keys(keys);
    keys.refuse_other_keys();
  }

  /// `names` are in the order of the enumerators.
  template <class Enum>
  void choice(std::string_view key, Enum& target, const std::vector<std::string_view>& names) {
    read(key, target, fmt::format("\"{}\"", fmt::join(names, "\" or \"")),
         [&](const toml::node& node) {
           const auto found = std::ranges::find_if(names, [&](std::string_view name) {
             return boost::iequals(name, node.value_or(std::string()));
           });
           return found == names.end() ? std::nullopt : std::optional(found - names.begin());
         });
  }

 private:
  void refuse_other_keys() const {
    for (const auto& [key, node] : table_) {
      if (std::ranges::find(known_, key.str()) != known_.end()) continue;
      fail_at(key.source(), fmt::format("unknown key {}; the keys here are {}", excerpt(key.str()),
                                        fmt::join(known_, ", ")));
    }
  }

  static std::optional<std::int64_t> whole_number(const toml::node& node) {
    const auto number = node.value_exact<std::int64_t>();
    return number >= 0 ? number : std::nullopt;
  }

  template <class T>
  void read(std::string_view key, T& target, std::string_view expected, auto convert) {
    known_.push_back(key);
    const toml::node* node = table_.get(key);
    if (node == nullptr) return;
    const auto converted = convert(*node);
    if (!converted) fail_at(node->source(), fmt::format("{} must be {}", key, expected));
    target = static_cast<T>(*converted);
  }

  const toml::table& table_;
  std::vector<std::string_view> known_;
};

inline toml::table parse_text(std::string_view text) try {
  return toml::parse(text);
} catch (const toml::parse_error& failure) {
  fail_at(failure.source(), failure.description());
}

inline toml::table parse(const std::filesystem::path& file) try {
  if (std::error_code cause; !is_regular_file(file, cause)) {
    const bool is_hidden = cause && cause != std::errc::no_such_file_or_directory;
    throw exception(errc::invalid_argument,
                    is_hidden ? fmt::format("cannot read {}: {}", file.string(), cause.message())
                              : fmt::format("{} is not a file", file.string()));
  }
  return toml::parse_file(file.string());
} catch (const toml::parse_error& failure) {
  fail_at(failure.source(), failure.description());
}

}  // namespace tablecast::toml_file
