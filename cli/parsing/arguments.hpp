#pragma once

// For command_line.cpp alone, so that CLI11 is compiled once.

#include "command_line.hpp"

#include <CLI/CLI.hpp>

#include <charconv>
#include <map>
#include <memory>

namespace tablecast::cli {

/// A command's parser, and the arguments that it fills.
template <class Args>
struct command {
  CLI::App& parser;
  Args& args;
};

template <class Args>
command<Args> add_command(CLI::App& parent, invocation& chosen, const std::string& name,
                          const std::string& summary, const std::string& example) {
  const auto args = std::make_shared<Args>();
  CLI::App& parser = *parent.add_subcommand(name, summary);
  parser.footer("Example:\n  tablecast --store db " + example);
  parser.callback(
      [&chosen, args] { chosen.command = [args](const context& shared) { run(shared, *args); }; });
  return {parser, *args};
}

inline CLI::App& add_group(CLI::App& app, const std::string& name, const std::string& summary) {
  return *app.add_subcommand(name, summary)->require_subcommand(0, 1);
}

CLI::Option* add_required(CLI::App& parser, const std::string& name, auto& target,
                          const std::string& help) {
  return parser.add_option(name, target, help)->required()->type_name("");
}

/// CLI11's own support for optionals would take an empty argument for an absent one.
inline CLI::Option* add_optional(CLI::App& parser, const std::string& name,
                                 std::optional<std::string>& target, const std::string& help) {
  return parser.add_option_function<std::string>(
      name, [&target](const std::string& given) { target = given; }, help);
}

/// CLI11's own conversion would wrap -1 around, and read 010 as octal.
template <class Count>
Count to_count(const std::string& name, const std::string& given) {
  Count count = 0;
  const char* last = given.data() + given.size();
  const auto [end, failure] = std::from_chars(given.data(), last, count);
  if (failure == std::errc() && end == last) return count;
  const bool is_too_large = failure == std::errc::result_out_of_range;
  throw CLI::ValidationError(
      name, "'" + given + (is_too_large ? "' is too large" : "' is not a whole number from 0 up"));
}

/// `target` is a `Count`, or an optional one.
template <class Count = std::uint64_t>
CLI::Option* add_count(CLI::App& parser, const std::string& name, auto& target,
                       const std::string& help) {
  const auto convert = [&target, name](const std::string& given) {
    target = to_count<Count>(name, given);
  };
  return parser.add_option_function<std::string>(name, convert, help)->type_name("N");
}

inline CLI::Option* add_list(CLI::App& parser, const std::string& name,
                             std::vector<std::string>& target, const std::string& help) {
  return parser.add_option(name, target, help)->delimiter(',')->allow_extra_args(false);
}

inline CLI::Option* add_file(CLI::App& parser, const std::string& name,
                             std::filesystem::path& target, const std::string& help) {
  const auto set = [&target](const std::string& given) { target = given; };
  return parser.add_option_function<std::string>(name, set, help)->type_name("FILE");
}

/// `target` is a `Choice`, or an optional one.
template <class Choice>
CLI::Option* add_choice(CLI::App& parser, const std::string& name, auto& target,
                        const std::vector<std::pair<std::string, Choice>>& choices,
                        const std::string& help) {
  std::string listed;
  for (const auto& each : choices) {
    if (!listed.empty()) listed += &each == &choices.back() ? " or " : ", ";
    listed += each.first;
  }
  const auto convert = [=, &target](const std::string& given) {
    const auto found = std::ranges::find(choices, given, &std::pair<std::string, Choice>::first);
    if (found == choices.end())
      throw CLI::ValidationError(name, "'" + given + "' is not " + listed);
    target = found->second;
  };
  return parser.add_option_function<std::string>(name, convert, help + ": " + listed)
      ->type_name("WORD");
}

inline void add_format(CLI::App& parser, listing_format& target) {
  add_choice<listing_format>(parser, "--format", target,
                             {{"table", listing_format::table},
                              {"jsonl", listing_format::jsonl},
                              {"csv", listing_format::csv}},
                             "The output");
}

inline std::string refuse_blank(const std::string& given) {
  return given.find_first_not_of(" \t\r\n") == std::string::npos ? "it is empty" : "";
}

/// For a command to which an unset shell variable must not mean every entity.
inline CLI::Option* add_narrowing_filter(CLI::App& parser, std::optional<std::string>& target,
                                         const std::string& help) {
  return add_optional(parser, "--filter", target, help)->type_name("EXPR")->check(refuse_blank);
}

/// An unset shell variable must not make the write unconditional.
inline CLI::Option* add_condition(CLI::App& parser, std::optional<std::string>& target) {
  return add_optional(parser, "--if", target, "Only if the stored entity matches this filter")
      ->type_name("EXPR")
      ->check(refuse_blank);
}

}  // namespace tablecast::cli
