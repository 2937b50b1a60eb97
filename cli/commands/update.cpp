#include "command_line.hpp"
#include "commands/entity_text.hpp"
#include "commands/property_notes.hpp"
#include "commands/update_commands.hpp"
#include "console.hpp"
#include "context.hpp"
#include "files.hpp"
#include "formats/terminal_text.hpp"
#include "import/column_profile.hpp"
#include "stop_signal.hpp"

#include <tablecast/odata.hpp>

#include <fmt/format.h>

#include <charconv>
#include <cmath>
#include <exception>
#include <stop_token>
#include <utility>

namespace tablecast::cli {
namespace {

/// The number in its narrowest type, so that adding it widens a property only if it must.
value parse_amount(std::string_view given) {
  const bool has_plus = given.starts_with('+') && !given.starts_with("+-");
  const std::string_view text = given.substr(has_plus ? 1 : 0);
  const auto read_as = [&](auto number) {
    const auto [end, failure] = std::from_chars(text.begin(), text.end(), number);
    if (failure == std::errc::result_out_of_range && end == text.end())
      throw usage_error("the amount " + excerpt(given) + " is out of range");
    if (failure != std::errc() || end != text.end() || !std::isfinite(number))
      throw usage_error("the amount " + excerpt(given) + " is not a number such as 1, -3 or 0.5");
    return number;
  };
  if (text.find_first_not_of("-0123456789") != std::string_view::npos) return read_as(0.0);
  const std::int64_t whole = read_as(std::int64_t{0});
  return std::in_range<std::int32_t>(whole) ? value(static_cast<std::int32_t>(whole)) : whole;
}

std::pair<std::string, std::string> split_at_equals(const std::string& given,
                                                    std::string_view option,
                                                    std::string_view form) {
  const std::size_t equals = given.find('=');
  if (equals == std::string::npos || equals == 0 || equals + 1 == given.size())
    throw usage_error(fmt::format("{}: {} is not {}", option, excerpt(given), form));
  return {given.substr(0, equals), given.substr(equals + 1)};
}

std::vector<cell> members_of(const std::optional<std::string>& json) {
  return json ? read_json_argument(*json) : std::vector<cell>();
}

/// The value that `put` would store.
value value_of(cell& member) {
  auto held = column_reading().read(member);
  if (held) return std::move(*held);
  throw std::runtime_error(
      fmt::format("in {}, {}", excerpt(member.heading), held.error().message()));
}

/// An array gives its elements, and anything else is one element.
void add_append(patch& changes, cell& member) {
  if (member.is == cell::kind::null)
    throw std::runtime_error("in " + excerpt(member.heading) + ", there is nothing to append");
  if (member.is != cell::kind::nested) {
    changes.append(member.heading, value_of(member));
    return;
  }
  changes.add({patch::action::append, member.heading,
               member.text.starts_with('[') ? member.text : '[' + member.text + ']'});
}

patch patch_of(const change_args& args) {
  patch changes;
  for (const std::string& each : args.rename) {
    const auto [old_name, new_name] = split_at_equals(each, "--rename", "OLD=NEW");
    changes.rename(old_name, new_name);
  }
  for (const std::string& each : args.remove) changes.remove(each);
  for (cell& each : members_of(args.set)) changes.set(each.heading, value_of(each));
  for (cell& each : members_of(args.set_if_absent))
    changes.set_if_absent(each.heading, value_of(each));
  for (const std::string& each : args.increment) {
    const auto [name, amount] = split_at_equals(each, "--increment", "COL=N");
    changes.increment(name, parse_amount(amount));
  }
  for (cell& each : members_of(args.append)) add_append(changes, each);
  if (changes.steps().empty()) {
    throw usage_error(
        "there is nothing to change; give --set, --set-if-absent, --increment, --append, --remove "
        "or --rename");
  }
  return changes;
}

entity update_entity(const context& shared, const conditional_write_args& args, patch changes) {
  if (args.condition) changes.only_if(filter::parse(*args.condition).value());
  return shared.open_table(args.table)
      .update(args.partition_key, args.row_key, std::move(changes))
      .value();
}

/// The properties that no entity need have before the patch.
std::vector<std::string> names_written_by(const patch& changes) {
  std::vector<std::string> names;
  names.reserve(changes.steps().size());
  for (const patch::step& each : changes.steps()) {
    names.push_back(each.does == patch::action::rename ? each.operand.as<std::string>()
                                                       : each.property);
  }
  return names;
}

/// Records a rewrite's position after each batch. It stops the rewrite only there, so that a later
/// run changes no entity twice.
class rewrite_monitor {
 public:
  rewrite_monitor(std::string token_file, stop_signal& signal)
      : token_file_(std::move(token_file)), signal_(signal) {}

  std::stop_token stop_token() const { return stop_.get_token(); }

  void after_batch(const rewrite_progress& progress) {
    rewritten_ = progress.rewritten;
    if (progress.continuation.empty()) return;
    if (line_.is_due()) line_.show(counted(rewritten_, "entity", "entities") + " rewritten");
    try {
      if (!token_file_.empty()) save_token(token_file_, progress.continuation);
    } catch (const std::exception& failure) {
      stop_for(failure.what());
    }
    if (signal_.has_arrived()) {
      stop_for(token_file_.empty() ? "without --token-file, another run starts from the first"
                                   : "run the same command to go on");
    }
  }

  void throw_if_stopped() const {
    if (!stop_.stop_requested()) return;
    throw std::runtime_error(fmt::format("stopped after rewriting {}; {}",
                                         counted(rewritten_, "entity", "entities"), remark_));
  }

 private:
  void stop_for(std::string remark) {
    if (stop_.request_stop()) remark_ = std::move(remark);
  }

  std::string token_file_;
  stop_signal& signal_;
  std::stop_source stop_;
  std::string remark_;
  std::uint64_t rewritten_ = 0;
  progress_line line_;
};

}  // namespace

void run(const context& shared, const increment_args& args) {
  entity written = update_entity(
      shared, args, patch().increment(args.property, parse_amount(args.amount)).create_if_absent());
  print(odata::to_text(written[args.property]) + '\n');
}

void run(const context& shared, const update_args& args) {
  patch changes = patch_of(args.changes);
  if (args.may_create) changes.create_if_absent();
  print_entity(update_entity(shared, args, std::move(changes)), args.format);
}

void run(const context& shared, const rewrite_args& args) {
  const patch changes = patch_of(args.changes);
  const filter where = filter::parse(args.filter.value_or("")).value();
  rewrite_options settings{.rate = args.rate};
  if (!args.token_file.empty()) {
    settings.continuation = load_token(args.token_file);
    // Fails now, and not after the first batch, if the position could not be saved.
    const output_file unfinished(args.token_file);
  }

  stop_signal signal;
  const table target = shared.open_table(args.table);
  // Under `ne` or `not`, a value of the wrong type matches every entity.
  if (note_futile_comparisons(target, where, names_written_by(changes)) && !args.is_confirmed) {
    if (const std::uint64_t matches = target.count(where).value(); matches > 0) {
      throw std::runtime_error("nothing was rewritten; give --yes if the filter is right, and " +
                               counted(matches, "entity", "entities") + " should change");
    }
  }
  if (signal.has_arrived()) throw std::runtime_error("stopped before rewriting any entity");

  rewrite_monitor monitor(args.token_file, signal);
  settings.on_progress = [&](const rewrite_progress& progress) { monitor.after_batch(progress); };
  const auto rewritten =
      target.rewrite(where, changes, settings, deadline(deadline(), monitor.stop_token()));
  if (!rewritten) monitor.throw_if_stopped();
  report("rewrote " + counted(rewritten.value(), "entity", "entities"));
  if (!args.token_file.empty()) std::filesystem::remove(args.token_file);
}

}  // namespace tablecast::cli
