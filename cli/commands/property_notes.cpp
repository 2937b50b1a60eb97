#include "commands/property_notes.hpp"

#include "console.hpp"
#include "formats/row.hpp"

#include <tablecast/json.hpp>

#include <fmt/format.h>
#include <boost/algorithm/string/predicate.hpp>

#include <algorithm>
#include <functional>
#include <limits>
#include <set>

namespace tablecast::cli {
namespace {

struct property_sample {
  value found;            ///< Null if no entity matched.
  bool is_whole = false;  ///< Whether the search came to the end of the table.

  const char* searched() const { return is_whole ? "" : " in the first part of the table"; }
};

/// The property that a path such as "address/city" starts in. A plain name is its own.
std::string property_in(const std::string& path) { return path.substr(0, path.find('/')); }

property_sample first_value(const table& source, const std::string& path, const filter& where) {
  const std::string name = property_in(path);
  const page<entity> first = source.query_page(where, {.select = {name}, .top = 1}).value();
  const value stored = first.entities.empty() ? value() : first.entities[0][name];
  return {name == path ? stored : detail::follow_path(path, stored), first.continuation.empty()};
}

bool is_in_every_entity(std::string_view name) {
  return name == partition_key_name || name == row_key_name || name == timestamp_name;
}

/// The property's first value. If there is none, says so.
value first_value_or_note(const table& source, const std::string& name) {
  const property_sample sample = first_value(source, name, prop(name).exists());
  if (!sample.found.is_null()) return sample.found;
  const page<entity> first = source.query_page({}, {.top = 1}).value();
  if (first.entities.empty()) return {};
  std::string hint = "is it misspelt?";
  const std::string property = property_in(name);
  for (const field& each : flatten(first.entities[0])) {
    if (each.name != property && boost::iequals(each.name, property))
      hint = "did you mean " + each.name + name.substr(property.size()) + "?";
  }
  report(fmt::format("note: no entity{} has the property {}; {}", sample.searched(), name, hint));
  return {};
}

/// The comparison as it was probably meant, or else how `stored` is written.
std::string advice_on(const filter::term& written, const value& stored) {
  const std::string text = to_string(written.operand);
  std::vector<value> readings{text};
  if (const auto time = parse_datetime(text)) readings.emplace_back(*time);
  if (const auto id = guid::parse(text)) readings.emplace_back(*id);
  if (const auto bare = filter::parse("x eq " + text))
    readings.push_back(bare->terms().at(0).operand);

  for (const value& each : readings) {
    const filter meant(written.property, written.op, each);
    if (meant.check() && has_same_kind("x", stored).matches({"", "", {{"x", each}}}))
      return "write " + to_string(meant);
  }
  return "for example, write " + to_string(prop(written.property) == stored);
}

/// In a cluster, the search may need a node that the command itself does not.
void search(const std::function<void()>& work) {
  try {
    work();
  } catch (const tablecast::exception& failure) {
    report("note: could not look for misspelt properties: " + failure.error().message());
  }
}

void note_if_never_a_number(const table& source, const std::string& name) {
  if (is_in_every_entity(name))
    return report("note: " + name + " is never a number, so its sum is 0");
  const property_sample numbers = first_value(source, name, has_same_kind(name, 0));
  if (numbers.found.is_null() && !first_value_or_note(source, name).is_null())
    report(fmt::format("note: {} is never a number{}, so its sum is 0", name, numbers.searched()));
}

/// Matches the entities in which the term's property has a type that suits it.
filter comparable_with(const filter::term& compared) {
  return compared.op == comparison::exists ? prop(compared.property).exists()
                                           : has_same_kind(compared.property, compared.operand);
}

/// Null if some entity has the property in a comparable type, or none has it at all.
value incomparable_value(const table& source, const filter& where, const filter::term& compared,
                         bool may_be_new) {
  const std::string& name = compared.property;
  const filter comparable = comparable_with(compared);
  // The filter's keys or an index may lead to such an entity at once.
  for (const filter& among : {where && comparable, comparable}) {
    if (among.check() && !first_value(source, name, among).found.is_null()) return {};
  }
  const value stored = may_be_new ? first_value(source, name, prop(name).exists()).found
                                  : first_value_or_note(source, name);
  // A write since the first search may have brought the property.
  return compared.op == comparison::exists ? value() : stored;
}

}  // namespace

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
  search([&] {
    for (std::string name : names) {
      if (name.ends_with("[]")) name.resize(name.size() - 2);
      if (!is_in_every_entity(name)) first_value_or_note(source, name);
    }
  });
}

void note_unsummable_properties(const table& source, const std::vector<std::string>& names) {
  search([&] {
    for (const std::string& name : names) note_if_never_a_number(source, name);
  });
}

bool note_futile_comparisons(const table& source, const filter& where,
                             const std::vector<std::string>& may_be_new) {
  bool has_wrong_type = false;
  search([&] {
    std::set<std::string> tried;
    for (const filter::term& each : where.terms()) {
      if (is_in_every_entity(each.property) ||
          !tried.insert(to_string(comparable_with(each))).second) {
        continue;
      }
      const bool is_new = std::ranges::count(may_be_new, property_in(each.property)) > 0;
      const value stored = incomparable_value(source, where, each, is_new);
      if (stored.is_null()) continue;
      has_wrong_type = true;
      report(fmt::format(
          "note: {} has the type {}, but the filter compares it with a value of type {}; {}",
          each.property, to_string(stored.type()), to_string(each.operand.type()),
          advice_on(each, stored)));
    }
  });
  return has_wrong_type;
}

}  // namespace tablecast::cli
