#include <tablecast/codec.hpp>
#include <tablecast/filter.hpp>
#include <tablecast/json.hpp>
#include <tablecast/limits.hpp>

#include "filter_node.hpp"
#include "text.hpp"
#include "validation.hpp"

#include <fmt/format.h>
#include <boost/algorithm/string/replace.hpp>

#include <algorithm>

namespace tablecast {
namespace {

using node = filter::node;

node refused(std::string message) {
  node made;
  made.is = node::kind::any_of;
  made.refusal = error(errc::invalid_filter, std::move(message));
  return made;
}

node compare(std::string property, comparison op, value operand) {
  if (const auto name = check_path(property); !name) return refused(name.error().message());
  if (op == comparison::exists) operand = true;
  if (is_path(property)) operand = detail::as_in_json(std::move(operand));
  if (operand.is_null()) {
    return refused(excerpt(property) + " is compared with null, which is never stored");
  }
  const auto* text = operand.get_if<std::string>();
  if (const auto reason = text != nullptr ? detail::reason_if_unstorable(*text) : std::nullopt) {
    return refused(
        fmt::format("{} is compared with what cannot be stored: {}", excerpt(property), *reason));
  }
  if (text != nullptr && !utf16_length(*text)) {
    return refused(excerpt(property) + " is compared with text that is not valid UTF-8");
  }
  if (is_function(op) && text == nullptr) {
    return refused(fmt::format("{} needs a string", comparison_words[static_cast<size_t>(op)]));
  }
  node made;
  made.is = node::kind::compare;
  made.property = std::move(property);
  made.op = op;
  made.operand = std::move(operand);
  made.comparisons = 1;
  return made;
}

node combine(node::kind kind, const std::vector<filter>& operands) {
  const bool is_list = kind == node::kind::all_of || kind == node::kind::any_of;
  node made;
  made.is = kind;
  for (const filter& operand : operands) {
    const node& child = operand.root();
    if (child.refusal) return child;
    if (child.is == kind && is_list) {
      made.operands.insert(made.operands.end(), child.operands.begin(), child.operands.end());
      made.depth = std::max(made.depth, child.depth);
      made.comparisons += child.comparisons;
    } else {
      made.operands.push_back(operand);
      made.depth = std::max(made.depth, child.depth + 1);
      made.comparisons += std::max<std::size_t>(child.comparisons, 1);
    }
    if (made.comparisons > limits::filter_comparisons_max) {
      return refused(
          fmt::format("the filter has more than {} comparisons", limits::filter_comparisons_max));
    }
  }
  if (made.operands.size() == 1 && is_list) return made.operands[0].root();
  if (made.depth > limits::filter_depth_max) {
    return refused(fmt::format("the filter nests deeper than {} levels", limits::filter_depth_max));
  }
  constexpr std::size_t indexed_operands_min = 12;
  if (kind == node::kind::any_of && made.operands.size() >= indexed_operands_min)
    made.index = std::make_shared<node::lazy_index>();
  return made;
}

bool compares_only(const filter& condition, std::string_view variable) {
  const node& root = condition.root();
  if (root.is == node::kind::compare) return root.property == variable;
  return root.property.empty() && std::ranges::all_of(root.operands, [&](const filter& each) {
           return compares_only(each, variable);
         });
}

node over_elements(std::string property, std::string variable, const filter& condition) {
  for (const result<void>& name :
       {check_path(property), result<void>(check_property_name(variable).error())}) {
    if (!name) return refused(name.error().message());
  }
  if (is_system_property(variable)) return refused(variable + " cannot be the variable of any()");
  if (!compares_only(condition, variable)) {
    return refused(fmt::format("inside {}/any(), only {} can be compared", property, variable));
  }
  node made = combine(node::kind::negation, {condition});  // Which also has exactly one operand.
  if (made.refusal) return made;
  made.is = node::kind::any_element;
  made.property = std::move(property);
  made.variable = std::move(variable);
  return made;
}

/// The condition on a list's elements, with its times, guids and binaries as JSON holds them.
filter with_json_operands(const filter& condition) {
  const node& root = condition.root();
  if (root.is == node::kind::compare)
    return {root.property, root.op, detail::as_in_json(root.operand)};
  if (root.refusal || !root.property.empty()) return condition;
  std::vector<filter> operands(root.operands.size());
  std::ranges::transform(root.operands, operands.begin(), with_json_operands);
  return filter(combine(root.is, operands));
}

std::string join_operands(const node& parent, std::string_view word) {
  std::string text;
  for (const filter& operand : parent.operands) {
    if (!text.empty()) text += word;
    const bool needs_parentheses = operand.root().operands.size() > 1;
    text += needs_parentheses ? "(" + to_string(operand) + ")" : to_string(operand);
  }
  return text;
}

std::string member_to_string(const node& member) {
  if (matches_nothing(member.if_absent())) return to_string(member.if_present());
  const std::string condition = to_string(member.if_absent());
  return fmt::format("{0} or (not exists({1}){2})", to_string(member.if_present()), member.property,
                     condition == "true" ? "" : " and " + condition);
}

}  // namespace

// Every patch and query makes one. It owns nothing, so that copying it counts no reference.
filter::filter() {
  static const auto* const everything = new node();
  root_ = {std::shared_ptr<const node>(), everything};
}
filter::filter(node root) {
  root.has_path =
      is_path(root.property) || std::ranges::any_of(root.operands, &node::has_path, &filter::root);
  root_ = std::make_shared<const node>(std::move(root));
}

filter::filter(std::string property, comparison op, value operand)
    : filter(compare(std::move(property), op, std::move(operand))) {}

filter filter::all_of(const std::vector<filter>& operands) {
  return filter(combine(node::kind::all_of, operands));
}

filter filter::any_of(const std::vector<filter>& operands) {
  return filter(combine(node::kind::any_of, operands));
}

filter filter::any_element(std::string property, std::string variable, const filter& condition) {
  return element_filter(std::move(property), std::move(variable), with_json_operands(condition));
}

filter element_filter(std::string property, std::string variable, const filter& condition) {
  return filter(over_elements(std::move(property), std::move(variable), condition));
}

filter member_filter(std::string property, const filter& if_present, const filter& if_absent,
                     const filter& as_written) {
  if (const auto name = check_path(property); !name) return filter(refused(name.error().message()));
  node made = combine(node::kind::member, {if_present, if_absent, as_written});
  if (made.refusal) return filter(std::move(made));
  made.property = std::move(property);
  made.comparisons = std::max({if_present.root().comparisons, if_absent.root().comparisons,
                               std::size_t{1}});  // Only one of the two is evaluated.
  return filter(std::move(made));
}

std::vector<filter::term> filter::terms() const {
  if (root_->is == node::kind::compare) return {{root_->property, root_->op, root_->operand}};
  if (root_->is == node::kind::any_element) return {{root_->property, comparison::contains, ""}};
  std::vector<term> all;
  for (const filter& operand : root_->operands) {
    for (term& each : operand.terms()) all.push_back(std::move(each));
  }
  return all;
}

std::set<std::string, std::less<>> properties_in(const filter& where) {
  std::set<std::string, std::less<>> names;
  for (const filter::term& each : where.terms()) names.emplace(property_in(each.property));
  return names;
}

filter filter::operator!() const { return filter(combine(node::kind::negation, {*this})); }

std::string to_literal(const value& operand) {
  std::string text = to_string(operand);
  switch (operand.type()) {
    case value_type::string: return "'" + boost::replace_all_copy(text, "'", "''") + "'";
    case value_type::binary: return "X'" + text + "'";
    case value_type::int64: return text + "L";
    case value_type::datetime: return "datetime'" + text + "'";
    case value_type::guid: return "guid'" + text + "'";
    default: return text;
  }
}

std::string to_string(const filter& shown) {
  const node& root = shown.root();
  if (root.refusal) return to_string(root.refusal);
  switch (root.is) {
    case node::kind::all_of: return root.operands.empty() ? "true" : join_operands(root, " and ");
    case node::kind::any_of: return root.operands.empty() ? "false" : join_operands(root, " or ");
    case node::kind::negation: return "not " + join_operands(root, "");
    case node::kind::any_element:
      return fmt::format("{}/any({}: {})", root.property, root.variable,
                         to_string(root.operands[0]));
    case node::kind::member: return member_to_string(root);
    case node::kind::compare: break;
  }
  if (root.op == comparison::exists) return fmt::format("exists({})", root.property);
  const auto word = comparison_words[static_cast<std::size_t>(root.op)];
  return is_function(root.op)
             ? fmt::format("{}({},{})", word, root.property, to_literal(root.operand))
             : fmt::format("{} {} {}", root.property, word, to_literal(root.operand));
}

}  // namespace tablecast
