// Filters on the members of structs. A comparison with a member must give what C++ would give for
// the struct that the entity is read into.

#include <tablecast/mapping.hpp>

#include "filter_node.hpp"
#include "validation.hpp"

#include <algorithm>
#include <utility>

namespace tablecast {
namespace {

bool matches_value(const filter& where, const std::string& property, const value& held) {
  if (!is_path(property))
    return matches(where, "", "", record{{}, {{property, value_view::of(held)}}});
  // The filter follows the path, so the value is put at its end.
  detail::json_value tree = detail::json_in(held);
  if (tree.is != detail::json_value::kind::array) tree = detail::json_of(held);
  std::string_view rest = property;
  for (; is_path(rest); rest = rest.substr(0, rest.rfind('/'))) {
    tree.name = rest.substr(rest.rfind('/') + 1);
    tree = {detail::json_value::kind::object, "", "", {std::move(tree)}};
  }
  return matches_value(where, std::string(rest), to_json(tree));
}

/// Numbers past an Int64 are stored as text, which no comparison with a number would match.
std::optional<filter> compare_unsigned(const filter& written) {
  const filter::node& root = written.root();
  const bool is_text = root.operand.type() == value_type::string;
  const bool takes_lower = root.op == comparison::lt || root.op == comparison::le;
  const bool takes_higher = root.op == comparison::gt || root.op == comparison::ge;
  if (is_text && takes_lower) return written || filter(root.property, comparison::ge, 0);
  if (!is_text && takes_higher) return written || filter(root.property, comparison::ge, "");
  return std::nullopt;
}

/// A row holds the enumerator's name, or its number if it had no name when the row was written.
filter compare_enumerators(const filter::node& written, const detail::member_traits& member) {
  value number = written.operand;
  for (const auto& [name, each] : member.enumerators) {
    if (written.operand != value(name)) continue;
    number = std::in_range<std::int32_t>(each) ? value(static_cast<std::int32_t>(each)) : each;
  }
  const filter by_number(written.property, written.op, number);
  // `ne` names the enumerators that it rules out, and the others those that they take.
  const bool rules_out = written.op == comparison::ne;
  std::vector<filter> terms;
  for (const auto& [name, each] : member.enumerators) {
    if (matches_value(filter("x", written.op, number), "x", each) != rules_out)
      terms.emplace_back(written.property, rules_out ? comparison::ne : comparison::eq, name);
  }
  // A key that is compared with a number would be refused.
  if (!member.is_key()) terms.push_back(by_number);
  return rules_out ? filter::all_of(terms) : filter::any_of(terms);
}

filter has_kind_of(const std::string& kind) {
  return kind.empty() ? filter() : prop(std::string(kind_property)) == kind;
}

/// The same operator over changed operands. For an `and`, an `or` or a `not`.
filter with_operands(const filter::node& parent, filter (*change)(const filter&)) {
  std::vector<filter> operands(parent.operands.size());
  std::ranges::transform(parent.operands, operands.begin(), change);
  if (parent.is == filter::node::kind::negation) return !operands.at(0);
  return parent.is == filter::node::kind::all_of ? filter::all_of(operands)
                                                 : filter::any_of(operands);
}

std::set<std::string> struct_kinds_in(const filter& where) {
  if (const auto& kind = where.root().struct_kind) return {*kind};
  std::set<std::string> kinds;
  for (const filter& operand : where.root().operands) kinds.merge(struct_kinds_in(operand));
  return kinds;
}

/// A filter that tests the kind itself, as `of_kind` does, may mean further kinds.
bool tests_kind(const filter& where) {
  return properties_in(as_written(where)).contains(kind_property);
}

filter limited_to_named_kinds(const filter& where) {
  std::set<std::string> kinds = struct_kinds_in(where);
  kinds.erase("");
  if (kinds.empty()) return where;
  std::vector<filter> each_kind(kinds.size());
  std::ranges::transform(kinds, each_kind.begin(), has_kind_of);
  const filter of_those_kinds = filter::any_of(each_kind);

  const filter::node& root = where.root();
  if (root.is != filter::node::kind::all_of && root.is != filter::node::kind::any_of)
    return of_those_kinds && where;
  if (tests_kind(where)) return with_operands(root, limited_to_named_kinds);
  return of_those_kinds &&
         (kinds.size() == 1 ? where : with_operands(root, limited_to_named_kinds));
}

filter compare_member(const filter& written, const detail::member_traits& member) {
  const filter::node& root = written.root();
  if (root.refusal) return written;
  const bool is_ordering = root.is == filter::node::kind::compare && root.op <= comparison::ge;
  const bool is_by_name = is_ordering && !member.enumerators.empty();
  std::optional<filter> rewritten;
  if (is_by_name) rewritten = compare_enumerators(root, member);
  if (is_ordering && member.is_unsigned_64) rewritten = compare_unsigned(written);
  const filter if_present = rewritten.value_or(written);
  const bool takes_default = !member.default_value.is_null() && root.op != comparison::exists &&
                             matches_value(if_present, root.property, member.default_value);
  // Entities of other kinds lack the property too, and have no default for it.
  filter if_absent = takes_default ? has_kind_of(member.kind) : filter::any_of({});
  if (takes_default && !member.default_within.empty())
    if_absent = if_absent && prop(member.default_within).exists();

  // A key is never absent, and the planner must see its comparisons.
  filter::node made = !member.is_key() && (rewritten || takes_default)
                          ? member_filter(root.property, if_present, if_absent, written).root()
                          : if_present.root();
  made.struct_kind = member.kind;
  return filter(std::move(made));
}

}  // namespace

filter detail::compare_property(filter::term written, const std::optional<member_traits>& member) {
  if (member && member->is_key() && written.op <= comparison::ge)
    written.operand = member->to_key(std::move(written.operand));
  const filter plain(std::move(written.property), written.op, std::move(written.operand));
  return member ? compare_member(plain, *member) : plain;
}

filter detail::find_element(std::string property, value element,
                            const std::optional<member_traits>& member) {
  const filter plain =
      filter::any_element(std::move(property), "x", {"x", comparison::eq, std::move(element)});
  return member ? compare_member(plain, *member) : plain;
}

filter as_written(const filter& where) {
  const filter::node& root = where.root();
  if (root.is == filter::node::kind::member) return root.as_written();
  return root.property.empty() && !root.refusal ? with_operands(root, as_written) : where;
}

filter limited_to_struct_kinds(const filter& where) {
  // A member of a struct with no kind may be one that the struct with a kind inherits.
  const std::set<std::string> kinds = struct_kinds_in(where);
  if (kinds != std::set<std::string>{""} || tests_kind(where)) return limited_to_named_kinds(where);
  return !(prop(std::string(kind_property)) >= "") && where;
}

}  // namespace tablecast
