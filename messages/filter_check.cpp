// The keys are always text and Timestamp is always a time, so comparing them with anything else is
// a mistake that can be named before any entity is read.

#include "filter_node.hpp"
#include "validation.hpp"

#include <fmt/format.h>

namespace tablecast {
namespace {

std::string advice_on_time(const filter::term& compared) {
  const comparison op = is_function(compared.op) ? comparison::ge : compared.op;
  if (const auto time = parse_datetime(to_string(compared.operand)))
    return "write " + to_string(filter(compared.property, op, *time));
  return "a time is written like datetime'2020-01-31T12:00:00Z'";
}

error first_key_mismatch(const filter& where) {
  const filter::node& node = where.root();
  if (node.is == filter::node::kind::compare && is_system_property(node.property))
    return key_mismatch_in({node.property, node.op, node.operand});
  for (const filter& operand : node.operands) {
    if (error mismatch = first_key_mismatch(operand)) return mismatch;
  }
  return {};
}

}  // namespace

error key_mismatch_in(const filter::term& compared, std::string_view as_typed) {
  const bool is_time = compared.property == timestamp_name;
  const value_type given = compared.operand.type();
  if (!is_system_property(compared.property) || compared.op == comparison::exists ||
      given == (is_time ? value_type::datetime : value_type::string)) {
    return {};
  }
  // 007 and 1.50 are other keys than 7 and 1.5.
  if (as_typed.ends_with('L') || as_typed.ends_with('l')) as_typed.remove_suffix(1);
  const std::string text =
      is_number(given) && !as_typed.empty() ? std::string(as_typed) : to_string(compared.operand);
  const std::string advice =
      is_time ? advice_on_time(compared)
              : "write " + to_string(filter(compared.property, compared.op, text));
  return {errc::invalid_filter,
          fmt::format("{} is {}, but is compared with a value of type {}; {}", compared.property,
                      is_time ? "a time" : "text", to_string(given), advice)};
}

result<void> filter::check() const {
  return root_->refusal ? root_->refusal : first_key_mismatch(*this);
}

}  // namespace tablecast
