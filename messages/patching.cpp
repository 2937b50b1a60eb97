#include "patching.hpp"

#include "text.hpp"
#include "validation.hpp"

#include <fmt/format.h>

namespace tablecast {
namespace {

using action = patch::action;

bool holds_list(const value& stored) {
  return detail::json_in(stored).is == detail::json_value::kind::array;
}

error wrong_type(const patch::step& step, const value& stored, std::string_view needed) {
  return {errc::type_mismatch,
          fmt::format("property {} is the {} {}, and not {}", excerpt(step.property),
                      to_string(stored.type()), excerpt(to_string(stored)), needed)};
}

bool stays_whole(const patch::step& step) { return step.least.type() == value_type::int64; }

error overflow_of(const patch::step& step, const value& stored, std::string_view problem) {
  return {errc::overflow,
          fmt::format("property {} is {}, and adding {} would {}", excerpt(step.property),
                      to_string(stored), to_string(step.operand), problem)};
}

/// It has the wider of the two types.
result<value> sum_of(const patch::step& step, const value& stored) {
  const value_type type = std::max(stored.type(), step.operand.type());
  if (type == value_type::float64) {
    const std::optional<double> before = detail::to_number<double>(stored);
    if (!before) return overflow_of(step, stored, "round it to a Double");
    const double sum = *before + static_cast<double>(exact_number(value_view::of(step.operand)));
    if (std::isinf(sum) && std::isfinite(*before))
      return overflow_of(step, stored, "overflow a Double");
    return value(sum);
  }
  std::int64_t sum = 0;
  if (__builtin_add_overflow(detail::to_number<std::int64_t>(stored).value(),
                             detail::to_number<std::int64_t>(step.operand).value(), &sum) ||
      (type == value_type::int32 && !std::in_range<std::int32_t>(sum)))
    return overflow_of(step, stored, fmt::format("overflow an {}", to_string(type)));
  return type == value_type::int32 ? value(static_cast<std::int32_t>(sum)) : value(sum);
}

error increment(const patch::step& step, value& stored) {
  if (stored.is_null()) stored = std::int64_t{0};
  if (!is_number(stored.type())) return wrong_type(step, stored, "a number");
  if (stays_whole(step) && stored.type() == value_type::float64) {
    const std::optional<std::int64_t> whole = detail::to_number<std::int64_t>(stored);
    if (!whole) return wrong_type(step, stored, "a whole number");
    stored = *whole;
  }
  result<value> sum = sum_of(step, stored);
  if (!sum) return sum.error();
  const auto against = [&](const value& bound) {
    return compare_values(value_view::of(*sum), value_view::of(bound));
  };
  if (!step.least.is_null() &&
      (std::is_lt(against(step.least)) || std::is_gt(against(step.most)))) {
    return overflow_of(
        step, stored,
        fmt::format("leave the range from {} to {}", to_string(step.least), to_string(step.most)));
  }
  stored = std::move(*sum);
  return {};
}

error append(const patch::step& step, value& stored) {
  detail::json_value list = detail::json_in(stored.is_null() ? "[]" : stored);
  if (list.is != detail::json_value::kind::array) return wrong_type(step, stored, "a JSON array");
  std::ranges::move(detail::json_in(step.operand).items, std::back_inserter(list.items));
  stored = to_json(list);
  return {};
}

error apply_step(const patch::step& step, entity& target) {
  value& stored = target[step.property];
  switch (step.does) {
    case action::set: stored = step.operand; break;
    case action::set_if_absent:
      if (stored.is_null()) stored = step.operand;
      break;
    case action::increment: return increment(step, stored);
    case action::append: return append(step, stored);
    case action::rename:
      if (auto moved = target.properties.extract(step.property); !moved.mapped().is_null())
        target[step.operand.as<std::string>()] = std::move(moved.mapped());
      break;
  }
  return {};
}

/// Empty if the operand suits the action.
std::string_view flaw_in(const patch::step& step) {
  const value_view operand = value_view::of(step.operand);
  switch (step.does) {
    case action::set:
    case action::set_if_absent: return "";
    case action::increment:
      if (!is_number(operand.type) || !std::isfinite(exact_number(operand)))
        return "can be incremented only by a finite number";
      return operand.type == value_type::float64 && stays_whole(step)
                 ? "is a whole number, and cannot be incremented by a fraction"
                 : "";
    case action::append: return holds_list(step.operand) ? "" : "is given no list to append";
    case action::rename: return operand.type == value_type::string ? "" : "is given no new name";
  }
  return "has a change of an unknown kind";
}

}  // namespace

result<std::size_t> check_step(const patch::step& checked) {
  result<std::size_t> size = check_property({checked.property, value_view::of(checked.operand)});
  if (!size) return size;
  if (const std::string_view flaw = flaw_in(checked); !flaw.empty())
    return error(errc::invalid_argument,
                 fmt::format("property {} {}", excerpt(checked.property), flaw));
  if (checked.does == action::rename) {
    if (auto name = check_property({checked.operand.as<std::string>(), {}}); !name) return name;
  }
  return size;
}

error apply_steps(std::span<const patch::step> steps, entity& target) {
  for (const patch::step& each : steps) {
    if (error refusal = apply_step(each, target)) return refusal;
  }
  return {};
}

}  // namespace tablecast
