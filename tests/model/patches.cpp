#include "model/patches.hpp"

#include <cmath>
#include <limits>
#include <utility>

namespace tablecast::testing {
namespace {

// A long double holds every Int64 exactly, and rounds no sum that is out of its range into it.
errc play_sum(value& held, const value& amount) {
  const long double before = number_in(held).value();
  const auto involves = [&](value_type type) {
    return held.type() == type || amount.type() == type;
  };
  if (involves(value_type::float64)) {
    if (static_cast<double>(before) != before) return errc::overflow;
    held = static_cast<double>(before) + static_cast<double>(number_in(amount).value());
    return errc::ok;
  }
  const long double sum = before + number_in(amount).value();
  if (sum < INT64_MIN || sum > INT64_MAX) return errc::overflow;
  const auto whole = static_cast<std::int64_t>(sum);
  const bool is_wide = involves(value_type::int64);
  if (!is_wide && !std::in_range<std::int32_t>(whole)) return errc::overflow;
  held = is_wide ? value(whole) : value(static_cast<std::int32_t>(whole));
  return errc::ok;
}

errc play_increment(const patch::step& step, value& held) {
  if (held.is_null()) held = std::int64_t{0};
  const std::optional<long double> before = number_in(held);
  if (!before) return errc::type_mismatch;
  if (step.least.type() == value_type::int64 && held.type() == value_type::float64) {
    if (*before != std::trunc(*before) || *before < INT64_MIN || *before > INT64_MAX)
      return errc::type_mismatch;
    held = static_cast<std::int64_t>(*before);
  }
  if (const errc outcome = play_sum(held, step.operand); outcome != errc::ok) return outcome;
  const bool is_in_range = step.least.is_null() || (number_in(held) >= number_in(step.least) &&
                                                    number_in(held) <= number_in(step.most));
  return is_in_range ? errc::ok : errc::overflow;
}

/// As for a struct's member, whose type gives the range.
patch::step bounded_increment(random_engine& random, const std::string& name) {
  const int amount = one_in(random, 2) ? 3 : -1;
  if (one_in(random, 2)) return {patch::action::increment, name, amount, 0.0, 3.0};
  return {patch::action::increment, name, amount, std::int64_t{0}, std::int64_t{3}};
}

errc play_append(const patch::step& step, value& held) {
  const auto& added = step.operand.as<std::string>();
  std::optional<std::string> list = compact_array(held);
  if (!list && !held.is_null()) return errc::type_mismatch;
  held = list ? list->substr(0, list->size() - 1) + "," + added.substr(1) : added;
  return errc::ok;
}

errc play_step(const patch::step& step, entity& row) {
  value& held = row[step.property];
  switch (step.does) {
    case patch::action::increment: return play_increment(step, held);
    case patch::action::append: return play_append(step, held);
    case patch::action::set: held = step.operand; break;
    case patch::action::set_if_absent: held = held.is_null() ? step.operand : held; break;
    case patch::action::rename:
      if (value moved = std::exchange(held, {}); !moved.is_null())
        row[step.operand.as<std::string>()] = std::move(moved);
  }
  return errc::ok;
}

}  // namespace

std::vector<patch::step> random_steps(random_engine& random) {
  static const std::vector<value> amounts = {1,
                                             -3,
                                             std::int64_t{2},
                                             0.5,
                                             std::numeric_limits<std::int32_t>::max(),
                                             std::numeric_limits<std::int64_t>::min()};
  static const std::vector<value> elements = {"a", "é", 3, 256, 3.5, true};
  patch made;
  for (std::size_t left = below(random, 4); left > 0; --left) {
    const std::string name = random_property_name(random);
    switch (below(random, 8)) {
      case 0: made.set(name, random_value(random)); break;
      case 1: made.set_if_absent(name, random_value(random)); break;
      case 2: made.remove(name); break;
      case 3: made.rename(name, random_property_name(random)); break;
      case 4: made.append(name, pick(random, elements)); break;
      case 5: made.add(bounded_increment(random, name)); break;
      default: made.increment(name, pick(random, amounts));
    }
  }
  return made.steps();
}

errc play_steps(const std::vector<patch::step>& steps, entity& row) {
  for (const patch::step& each : steps) {
    if (const errc outcome = play_step(each, row); outcome != errc::ok) return outcome;
  }
  std::erase_if(row.properties, [](const auto& each) { return each.second.is_null(); });
  return errc::ok;
}

}  // namespace tablecast::testing
