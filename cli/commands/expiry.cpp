// The commands that set and clear a table's expiry rule.

#include "commands/index_commands.hpp"
#include "commands/property_notes.hpp"
#include "console.hpp"
#include "context.hpp"
#include "formats/row.hpp"

#include <fmt/format.h>

#include <stdexcept>

namespace tablecast::cli {
namespace {

void note_entities_that_never_expire(const table& target, const std::string& property) {
  const filter unusable = prop(property).exists() && !has_same_kind(property, datetime());
  const std::vector<entity> first =
      target.query(unusable, {.select = {property}, .top = 1}).collect().value();
  if (first.empty()) return note_unknown_properties(target, {property});
  report(fmt::format(
      "note: {0} is not a DateTime in {1}, the first of which has the type {2}; those never expire "
      "by it, so store {0} as a DateTime, and not as seconds or text",
      property, counted(target.count(unusable).value(), "entity", "entities"),
      to_string(first[0][property].type())));
}

std::uint64_t count_expiring_now(const table& target, const expiry_rule& rule) {
  const auto now = std::chrono::system_clock::now();
  std::vector<filter> expired;
  if (!rule.property.empty()) expired.push_back(prop(rule.property) <= now);
  if (rule.age) expired.push_back(prop(timestamp_name) <= now - *rule.age);
  return target.count(filter::any_of(expired)).value();
}

}  // namespace

void run(const context& shared, const expiry_args& args) {
  args.rule.check().value();
  const table target = shared.open_table(args.table);
  if (args.rule.is_set()) {
    if (!args.rule.property.empty()) note_entities_that_never_expire(target, args.rule.property);
    const std::uint64_t expiring = count_expiring_now(target, args.rule);
    report(counted(expiring, "entity", "entities") + " would expire now");
    if (expiring > 0 && !args.is_confirmed)
      throw std::runtime_error(
          "the rule was not set; give --yes to set it, which deletes those entities");
  }
  target.set_expiry(args.rule).value();
}

}  // namespace tablecast::cli
