#include "commands/update_commands.hpp"
#include "console.hpp"
#include "context.hpp"
#include "formats/json.hpp"
#include "formats/terminal_text.hpp"
#include "import/entity_builder.hpp"
#include "import/headings.hpp"
#include "import/json_source.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <boost/algorithm/string.hpp>

#include <array>
#include <map>
#include <ranges>
#include <utility>

namespace tablecast::cli {
namespace {

constexpr std::array<std::pair<std::string_view, write_kind>, 10> kinds_by_name = {{
    {"insert", write_kind::insert},
    {"replace", write_kind::replace},
    {"merge", write_kind::merge},
    {"insert_or_replace", write_kind::insert_or_replace},
    {"insert_or_merge", write_kind::insert_or_merge},
    {"delete", write_kind::erase},
    {"erase", write_kind::erase},
    {"increment", write_kind::insert_or_update},
    {"check", write_kind::check},
    {"check_absent", write_kind::check_absent},
}};

[[noreturn]] void refuse(std::string reason) {
  throw exception(errc::invalid_argument, std::move(reason));
}

std::string normal_form(std::string_view name) {
  return boost::replace_all_copy(
      boost::to_lower_copy(std::string(trimmed(name)), std::locale::classic()), "-", "_");
}

write_kind kind_named(const std::string& name) {
  const auto* found = std::ranges::find(kinds_by_name, normal_form(name),
                                        &decltype(kinds_by_name)::value_type::first);
  if (found != kinds_by_name.end()) return found->second;
  refuse(fmt::format("the op {} is none of {}", excerpt(name),
                     fmt::join(std::views::keys(kinds_by_name), ", ")));
}

/// The members of one line. One that is misspelt is refused, since it could be a condition.
class operation_line {
 public:
  explicit operation_line(std::vector<cell> cells) {
    for (cell& each : cells) {
      const std::string name = normal_form(each.heading);
      if (name != "op" && name != "table" && name != "entity" && name != "if")
        refuse("the member " + excerpt(each.heading) + " is none of op, table, entity and if");
      if (each.is == cell::kind::null) continue;
      if (each.is != (name == "entity" ? cell::kind::nested : cell::kind::string))
        refuse(fmt::format("its {} must be {}", name, name == "entity" ? "an object" : "a string"));
      if (!members_.emplace(name, std::move(each.text)).second) refuse("it has " + name + " twice");
    }
  }

  const std::string& operator[](const std::string& name) const {
    if (!members_.contains(name)) refuse("it has no " + name);
    return members_.at(name);
  }

  transaction to_transaction() const {
    transaction::operation next{kind_named((*this)["op"]), {}};
    std::vector<cell> cells = parse_json_cells((*this)["entity"]).value();
    next.target = entity_builder().build(cells).value();
    if (next.kind == write_kind::insert_or_update) next.steps = increments_in(next.target);
    // Each of these looks like a condition, and would not be one.
    const bool takes_only_keys = next.kind == write_kind::erase || next.kind >= write_kind::check;
    if (takes_only_keys && !next.target.properties.empty())
      refuse(R"(this op's entity has only its keys; give a condition as "if")");
    if ((*this)["entity"].find(R"(odata.etag":)") != std::string::npos)
      refuse(R"(an ETag is not checked; give a condition on Timestamp as "if")");
    if (members_.contains("if")) {
      if (trimmed(members_.at("if")).empty()) refuse("its if is empty");
      next.condition = filter::parse(members_.at("if")).value();
    }
    return transaction().add(std::move(next));
  }

 private:
  static std::vector<patch::step> increments_in(entity& amounts) {
    patch changes;
    for (auto& [name, amount] : std::exchange(amounts.properties, {}))
      changes.increment(name, std::move(amount));
    if (changes.steps().empty()) refuse("an increment's entity needs a property with the amount");
    return changes.steps();
  }

  std::map<std::string, std::string> members_;
};

[[noreturn]] void fail_at(const text_file& input, std::uint64_t line, const error& failure) {
  throw exception(failure.code(), fmt::format("{}, line {}: {}; nothing was written", input.name(),
                                              line, failure.message()));
}

}  // namespace

void run(const context& shared, const commit_args& args) {
  text_file input(args.file, args.encoding);
  if (const std::string_view start = trimmed(input.look_ahead());
      !start.empty() && !start.starts_with('{') && !start.starts_with('['))
    refuse(input.name() + " is not JSON: it starts with " +
           excerpt(start.substr(0, start.find('\n'))));
  json_source source(input, report);
  store_transaction whole;
  std::vector<std::uint64_t> lines;
  // One operation too many is enough for the store to refuse the file.
  for (source_row row; lines.size() <= limits::transaction_operations_max && source.next(row);) {
    lines.push_back(row.where.line);
    input.require_utf8(row.text, row.where.line);
    try {
      result<void>(row.problem).value();
      const operation_line given(std::move(row.cells));
      whole.add(given["table"], given.to_transaction());
    } catch (const exception& refusal) {
      fail_at(input, row.where.line, refusal.error());
    }
  }
  source.ending().value();
  if (lines.empty()) refuse(input.name() + " has no operations");
  if (args.request_id) whole.request_id(*args.request_id);

  const error failure = shared.open_store().commit(whole).error();
  if (failure.operation()) fail_at(input, lines.at(*failure.operation()), failure);
  result<void>(failure).value();
  report("committed " + counted(lines.size(), "operation"));
}

}  // namespace tablecast::cli
