#pragma once

// The commands that change entities at their partitions, in the form of commands.hpp.

#include "commands/commands.hpp"

#include <tablecast/rewrite.hpp>

namespace tablecast::cli {

/// The parts of a patch, in the order in which they apply.
struct change_args {
  std::vector<std::string> rename;  ///< Each is OLD=NEW.
  std::vector<std::string> remove;
  std::optional<std::string> set;
  std::optional<std::string> set_if_absent;
  std::vector<std::string> increment;  ///< Each is COL=N.
  std::optional<std::string> append;
};

struct conditional_write_args {
  std::string table;
  std::string partition_key;
  std::string row_key;
  std::optional<std::string> condition;
};

struct increment_args : conditional_write_args {
  std::string property;
  std::string amount;
};
void run(const context& shared, const increment_args& args);

struct update_args : conditional_write_args {
  change_args changes;
  bool may_create = false;
  listing_format format = listing_format::jsonl;
};
void run(const context& shared, const update_args& args);

struct rewrite_args {
  std::string table;
  std::optional<std::string> filter;
  change_args changes;
  std::uint64_t rate = rewrite_options().rate;
  std::string token_file;
  bool is_confirmed = false;
};
void run(const context& shared, const rewrite_args& args);

struct commit_args {
  std::string file;
  std::string encoding;
  std::optional<std::string> request_id;
};
void run(const context& shared, const commit_args& args);

}  // namespace tablecast::cli
