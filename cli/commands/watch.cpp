#include "commands/index_commands.hpp"
#include "console.hpp"
#include "context.hpp"
#include "files.hpp"
#include "formats/json.hpp"
#include "stop_signal.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace tablecast::cli {
namespace {

/// How long a request to stop can go unnoticed.
constexpr std::chrono::milliseconds poll_wait{250};

std::string to_json(const std::optional<entity>& version) {
  if (!version) return "null";
  std::string text = to_json_line(flatten(*version));
  text.pop_back();
  return text;
}

/// One line, so that a reader sees a transaction whole.
void print_group(const change_group& write) {
  std::vector<std::string> changes;
  changes.reserve(write.changes.size());
  for (const auto& [before, after] : write.changes) {
    changes.push_back(
        fmt::format(R"({{"before":{},"after":{}}})", to_json(before), to_json(after)));
  }
  const std::string& id = write.transaction_id;
  print(fmt::format("{{\"time\":\"{}\",{}\"changes\":[{}]}}\n", to_string(write.time),
                    id.empty() ? "" : fmt::format(R"("transaction":"{}",)", id),
                    fmt::join(changes, ",")));
}

void save_position(const table& source, const watch_args& args, const std::string& token) {
  if (!args.token_file.empty()) save_token(args.token_file, token);
  if (!args.consumer.empty()) source.commit(transaction().advance(token)).value();
}

/// The token moves on only after its changes are out, so none is lost, though some may come twice.
void follow(const table& source, const watch_args& args, feed_query& next, stop_signal& stop) {
  while (!stop.has_arrived()) {
    const change_page page = source.read_changes(next).value();
    for (const change_group& write : page.groups) print_group(write);
    flush_output();
    if (page.token != next.token) save_position(source, args, page.token);
    next.token = page.token;
    if (args.no_follow && page.groups.empty()) return;
  }
}

}  // namespace

void run(const context& shared, const watch_args& args) {
  feed_query next{.token = args.token_file.empty() ? args.token : load_token(args.token_file),
                  .from_now = args.from_now,
                  .consumer = args.consumer};
  if (!args.no_follow) next.wait = poll_wait;
  const std::string first_token = next.token;
  const auto report_token = [&] {
    if (args.token_file.empty() && args.consumer.empty() && !next.token.empty())
      report("go on with --token " + next.token);
  };

  stop_signal stop;
  const table source = shared.open_table(args.table);
  try {
    follow(source, args, next, stop);
  } catch (const tablecast::exception&) {
    if (next.token != first_token) report_token();
    throw;
  }
  report_token();
}

}  // namespace tablecast::cli
