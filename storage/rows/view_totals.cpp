#include "rows/view_totals.hpp"

#include "wire.hpp"

#include <boost/multiprecision/cpp_int.hpp>

#include <cmath>

namespace tablecast {
namespace {

using big_integer = boost::multiprecision::number<boost::multiprecision::cpp_int_backend<>,
                                                  boost::multiprecision::et_off>;

/// Every finite Double is a whole multiple of two to the minus this.
constexpr int fraction_bits = 1074;
constexpr int double_digits = std::numeric_limits<double>::digits;

big_integer shifted(const big_integer& number, int bits) {
  const big_integer size = bits >= 0 ? abs(number) << bits : abs(number) >> -bits;
  return number < 0 ? -size : size;
}

/// A sum that loses nothing, so that taking a number out leaves no trace of it.
class exact_sum {
 public:
  void add(const value& number, int sign) {
    if (number.is_null()) return;
    count_ += sign;
    if (const auto* real = number.get_if<double>()) return add_real(*real, sign);
    const auto* small = number.get_if<std::int32_t>();
    const big_integer whole = small != nullptr ? *small : number.as<std::int64_t>();
    scaled_ += shifted(whole * sign, fraction_bits);
  }

  total rounded() const {
    constexpr double infinity = std::numeric_limits<double>::infinity();
    total shown{static_cast<std::uint64_t>(count_), 0, std::nullopt};
    if (nans_ > 0) shown.sum = std::numeric_limits<double>::quiet_NaN();
    if (infinities_above_ > 0) shown.sum += infinity;
    if (infinities_below_ > 0) shown.sum -= infinity;
    if (!std::isfinite(shown.sum)) return shown;

    shown.sum = nearest_double();
    const big_integer whole = shifted(scaled_, -fraction_bits);
    if (shifted(whole, fraction_bits) == scaled_ &&
        whole >= std::numeric_limits<std::int64_t>::min() &&
        whole <= std::numeric_limits<std::int64_t>::max()) {
      shown.whole_sum = static_cast<std::int64_t>(whole);
    }
    return shown;
  }

  void save(writer& out) const {
    const int zeros = scaled_ == 0 ? 0 : static_cast<int>(lsb(abs(scaled_)));
    std::string digits;
    export_bits(shifted(scaled_, -zeros), std::back_inserter(digits), 8);
    out(count_, nans_, infinities_above_, infinities_below_, scaled_ < 0,
        static_cast<std::uint16_t>(zeros), digits);
  }

  void load(reader& in) {
    bool is_negative = false;
    std::uint16_t zeros = 0;
    std::string_view digits;
    in(count_, nans_, infinities_above_, infinities_below_, is_negative, zeros, digits);
    scaled_ = 0;
    for (const char digit : digits) scaled_ = (scaled_ << 8) | static_cast<std::uint8_t>(digit);
    scaled_ = shifted(is_negative ? -scaled_ : scaled_, zeros);
  }

 private:
  void add_real(double number, int sign) {
    if (std::isnan(number)) {
      nans_ += sign;
    } else if (std::isinf(number)) {
      (number > 0 ? infinities_above_ : infinities_below_) += sign;
    } else {
      int exponent = 0;
      const auto digits =
          static_cast<std::int64_t>(std::ldexp(std::frexp(number, &exponent), double_digits));
      scaled_ += shifted(big_integer(digits * sign), exponent - double_digits + fraction_bits);
    }
  }

  double nearest_double() const {
    if (scaled_ == 0) return 0;
    const big_integer size = abs(scaled_);
    const int dropped = std::max(0, static_cast<int>(msb(size)) - 63);
    auto leading = static_cast<std::uint64_t>(size >> dropped);
    // One bit stands for all that was dropped, so that a near tie is not taken for a tie.
    if (static_cast<int>(lsb(size)) < dropped) leading |= 1U;
    return std::ldexp(static_cast<double>(leading), dropped - fraction_bits) * scaled_.sign();
  }

  std::int64_t count_ = 0;
  std::int64_t nans_ = 0;
  std::int64_t infinities_above_ = 0;
  std::int64_t infinities_below_ = 0;
  big_integer scaled_;
};

}  // namespace

struct group_totals::state {
  void serialize(auto& archive) { archive(members, group, sums); }

  std::int64_t members = 0;
  std::vector<value> group;
  std::vector<exact_sum> sums;
};

group_totals::group_totals(const std::optional<std::string>& stored)
    : state_(std::make_unique<state>()) {
  if (stored) decode_into(*stored, *state_);
}

group_totals::~group_totals() = default;

void group_totals::replace(const std::optional<std::string>& before,
                           const std::optional<std::string>& after) {
  if (before) add(view_member::decode(*before), -1);
  if (after) add(view_member::decode(*after), 1);
}

void group_totals::add(const view_member& member, int sign) {
  if (state_->members == 0) state_->group = member.group;
  state_->members += sign;
  state_->sums.resize(member.summed.size());
  for (std::size_t i = 0; i < member.summed.size(); ++i)
    state_->sums[i].add(member.summed[i], sign);
}

std::optional<std::string> group_totals::encode() const {
  return state_->members == 0 ? std::nullopt : std::optional(tablecast::encode(*state_));
}

view_row group_totals::to_row(const index_options& definition) const {
  view_row row{"", state_->group, static_cast<std::uint64_t>(state_->members), {}};
  auto sum = state_->sums.begin();
  for (const std::string& declared : definition.include) {
    if (aggregate::of(declared).is != aggregate::kind::sum) continue;
    if (sum == state_->sums.end()) throw_malformed("a view lacks a sum");
    row.totals[declared] = (sum++)->rounded();
  }
  return row;
}

}  // namespace tablecast
