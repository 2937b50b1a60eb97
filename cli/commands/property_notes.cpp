#include "commands/property_notes.hpp"

#include "console.hpp"
#include "formats/row.hpp"

#include <fmt/format.h>
#include <boost/algorithm/string/predicate.hpp>

#include <limits>
#include <set>

namespace tablecast::cli {
namespace {

struct property_sample {
  value found;            ///< Null if no entity matched.
  bool is_whole = false;  ///< Whether the search came to the end of the table.

  const char* searched() const { return is_whole ? "" : " in the first part of the table"; }
};

property_sample first_value(const table& source, const std::string& name, const filter& where) {
  const page<entity> first = source.query_page(where, {.select = {name}, .top = 1}).value();
  return {first.entities.empty() ? value() : first.entities[0][name], first.continuation.empty()};
}

bool is_in_every_entity(std::string_view name) {
  return name == partition_key_name || name == row_key_name || name == timestamp_name;
}

/// The property's first value. If there is none, says so.
value first_value_or_note(const table& source, const std::string& name) {
  const property_sample sample = first_value(source, name, has_property(name));
  if (!sample.found.is_null()) return sample.found;
  const page<entity> first = source.query_page({}, {.top = 1}).value();
  if (first.entities.empty()) return {};
  std::string hint = "is it misspelt?";
  for (const field& each : flatten(first.entities[0])) {
    if (boost::iequals(each.name, name)) hint = "did you mean " + each.name + "?";
  }
  report(fmt::format("note: no entity{} has the property {}; {}", sample.searched(), name, hint));
  return {};
}

/// The comparison as it was probably meant, or else with `stored` as an example.
filter respelt(const filter::term& written, const value& stored) {
  const std::string text = to_string(written.operand);
  std::vector<value> readings{text};
  if (const auto time = parse_datetime(text)) readings.emplace_back(*time);
  if (const auto id = guid::parse(text)) readings.emplace_back(*id);
  if (const auto bare = filter::parse("x eq " + text))
    readings.push_back(bare->terms().at(0).operand);

  const bool needs_text =
      written.op == comparison::starts_with || written.op == comparison::contains;
  const comparison op = needs_text ? comparison::eq : written.op;
  for (const value& each : readings) {
    if (has_same_kind("x", stored).matches({"", "", {{"x", each}}}))
      return {written.property, op, each};
  }
  return {written.property, op, stored};
}

}  // namespace

filter has_property(const std::string& name) { return prop(name) == true || prop(name) != true; }

filter has_same_kind(const std::string& name, const value& example) {
  switch (example.type()) {
    case value_type::string: return prop(name) >= "";
    case value_type::binary: return prop(name) >= binary();
    case value_type::boolean: return prop(name) >= false;
    case value_type::datetime: return prop(name) >= datetime::min();
    case value_type::guid: return prop(name) >= guid();
    default: return prop(name) >= -std::numeric_limits<double>::infinity();
  }
}

void note_unknown_properties(const table& source, const std::vector<std::string>& names) {
  for (std::string name : names) {
    if (name.ends_with("[]")) name.resize(name.size() - 2);
    if (!is_in_every_entity(name)) first_value_or_note(source, name);
  }
}

void note_unsummable_properties(const table& source, const std::vector<std::string>& names) {
  for (const std::string& name : names) {
    if (is_in_every_entity(name)) {
      report(fmt::format("note: {} is never a number, so its sum is 0", name));
      continue;
    }
    const property_sample numbers = first_value(source, name, has_same_kind(name, 0));
    if (numbers.found.is_null() && !first_value_or_note(source, name).is_null())
      report(
          fmt::format("note: {} is never a number{}, so its sum is 0", name, numbers.searched()));
  }
}

void note_futile_comparisons(const table& source, const filter& where) {
  std::set<std::string> tried;
  std::set<std::string> unknown;
  for (const filter::term& each : where.terms()) {
    const std::string& name = each.property;
    if (is_in_every_entity(name) || unknown.contains(name)) continue;
    const filter comparable = has_same_kind(name, each.operand);
    if (!tried.insert(to_string(comparable)).second) continue;
    const property_sample sample = first_value(source, name, comparable);
    if (!sample.found.is_null()) continue;
    // The filter's keys or an index may lead to entities beyond the first page.
    const filter among_matches = where && comparable;
    if (!sample.is_whole && among_matches.check() &&
        !first_value(source, name, among_matches).found.is_null()) {
      continue;
    }

    const value stored = first_value_or_note(source, name);
    if (stored.is_null()) {
      unknown.insert(name);
      continue;
    }
    report(fmt::format(
        "note: the filter compares {0} with a value of type {1}, but no entity{2} has it in a "
        "comparable type; the first has the type {3}, which is written as in {4}",
        name, to_string(each.operand.type()), sample.searched(), to_string(stored.type()),
        to_string(respelt(each, stored))));
  }
}

}  // namespace tablecast::cli
