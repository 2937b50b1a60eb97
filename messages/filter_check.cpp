// The keys are always text and Timestamp is always a time, so comparing them with anything else is
// a mistake that can be named before any entity is read.

#include "filter_node.hpp"
#include "text.hpp"
#include "validation.hpp"

#include <fmt/format.h>

namespace tablecast {
namespace {

filter corrected_time_comparison(const filter::term& compared) {
  const auto time = parse_datetime(to_string(compared.operand));
  using namespace std::chrono_literals;
  const datetime example = std::chrono::sys_days(2020y / 1 / 31);
  return {compared.property, is_function(compared.op) ? comparison::ge : compared.op,
          time ? *time : example};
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

error key_mismatch_in(const filter::term& compared) {
  const bool is_time = compared.property == timestamp_name;
  const value_type given = compared.operand.type();
  if (!is_system_property(compared.property) ||
      given == (is_time ? value_type::datetime : value_type::string)) {
    return {};
  }
  const filter corrected =
      is_time ? corrected_time_comparison(compared)
              : filter(compared.property, compared.op, to_string(compared.operand));
  return {errc::invalid_filter,
          fmt::format("{} is {}, but is compared with the {} {}; write it as in {}",
                      compared.property, is_time ? "a time" : "text", to_string(given),
                      given == value_type::string ? excerpt(to_string(compared.operand))
                                                  : to_literal(compared.operand),
                      to_string(corrected))};
}

result<void> filter::check() const {
  return root_->refusal ? root_->refusal : first_key_mismatch(*this);
}

}  // namespace tablecast
