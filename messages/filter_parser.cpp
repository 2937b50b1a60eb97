// expression = term { "or" term }
// term       = unary { "and" unary }
// unary      = "not" unary | "(" expression ")" | function | path [ op literal ]
//            | path "in" "(" literal { "," literal } ")" | path "between" literal "and" literal
//            | literal op path | "true" | "false" | path "/any(" [ NAME ":" expression ] ")"
// function   = ( ( "startswith" | "contains" ) "(" path "," string ")" | "exists" "(" path ")" )
//              [ ( "eq" | "ne" ) boolean ]
// path       = NAME { "/" NAME }

#include <tablecast/filter.hpp>
#include <tablecast/limits.hpp>

#include "filter_lexer.hpp"
#include "filter_node.hpp"
#include "text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <optional>

namespace tablecast {
namespace {

using token_kind = filter_token::kind;

std::optional<comparison> comparison_named(std::string_view word) {
  const auto* found = std::ranges::find(comparison_words, word);
  if (found == comparison_words.end()) return std::nullopt;
  return static_cast<comparison>(found - comparison_words.begin());
}

comparison with_sides_swapped(comparison op) {
  switch (op) {
    case comparison::lt: return comparison::gt;
    case comparison::le: return comparison::ge;
    case comparison::gt: return comparison::lt;
    case comparison::ge: return comparison::le;
    default: return op;
  }
}

class parser {
 public:
  parser(std::string_view text, on_key_mismatch mismatch) : tokens_(text), mismatch_(mismatch) {}

  filter whole() {
    if (tokens_.peek().is == token_kind::end) return {};
    filter parsed = expression(0);
    if (tokens_.peek().is != token_kind::end) {
      tokens_.fail_expecting("'and', 'or' or one of eq, ne, gt, ge, lt, le");
    }
    parsed.check().value();
    return parsed;
  }

 private:
  filter expression(std::size_t depth) {
    std::vector<filter> terms{term(depth)};
    while (tokens_.accept("or")) terms.push_back(term(depth));
    return terms.size() == 1 ? terms[0] : filter::any_of(terms);
  }

  filter term(std::size_t depth) {
    std::vector<filter> factors{unary(depth)};
    while (tokens_.accept("and")) factors.push_back(unary(depth));
    return factors.size() == 1 ? factors[0] : filter::all_of(factors);
  }

  filter unary(std::size_t depth) {
    if (depth > limits::filter_depth_max) {
      tokens_.fail(fmt::format("nesting passes the limit of {} levels", limits::filter_depth_max));
    }
    if (tokens_.accept("not")) return !unary(depth + 1);
    if (tokens_.accept("(")) {
      filter inner = expression(depth + 1);
      expect(")");
      return inner;
    }
    if (tokens_.peek().is == token_kind::literal) return literal_first();

    std::string name = path();
    if (tokens_.peek().text == "(") {
      if (!name.ends_with("/any")) return function(name);
      return any_element(name.substr(0, name.rfind('/')), depth);
    }
    if (tokens_.accept("in")) return one_of(name);
    if (tokens_.accept("between")) return between(name);
    if (const auto op = accept_operator()) return compare({std::move(name), *op, literal()});
    return compare({std::move(name), comparison::eq, true});
  }

  filter compare(filter::term written) const {
    if (error mismatch = key_mismatch_in(written, last_literal_)) {
      if (mismatch_ == on_key_mismatch::refuse) throw exception(std::move(mismatch));
      return filter::any_of({});
    }
    return {std::move(written.property), written.op, std::move(written.operand)};
  }

  filter any_element(std::string property, std::size_t depth) {
    expect("(");
    if (tokens_.accept(")")) return filter::any_element(std::move(property), "x", {});
    std::string variable = property_name();
    expect(":");
    const filter condition = expression(depth + 1);
    expect(")");
    return filter::any_element(std::move(property), std::move(variable), condition);
  }

  filter one_of(const std::string& property) {
    expect("(");
    std::vector<filter> choices{compare({property, comparison::eq, literal()})};
    while (tokens_.accept(",")) choices.push_back(compare({property, comparison::eq, literal()}));
    expect(")");
    return filter::any_of(choices);
  }

  filter between(const std::string& property) {
    const filter from = compare({property, comparison::ge, literal()});
    expect("and");
    return from && compare({property, comparison::le, literal()});
  }

  filter literal_first() {
    value operand = literal();
    if (const auto op = accept_operator()) {
      return compare({path(), with_sides_swapped(*op), std::move(operand)});
    }
    if (operand.type() != value_type::boolean)
      tokens_.fail_expecting("one of eq, ne, gt, ge, lt, le");
    return operand.as<bool>() ? filter::all_of({}) : filter::any_of({});
  }

  filter function(std::string_view name) {
    const auto op = comparison_named(name);
    if (!op || *op <= comparison::ge) {
      tokens_.fail(excerpt(name) + " is not one of the functions startswith, contains and exists");
    }
    expect("(");
    std::string property = path();
    if (is_function(*op)) expect(",");
    filter call = compare({std::move(property), *op, is_function(*op) ? literal() : value()});
    expect(")");

    const bool equal = tokens_.accept("eq");
    if (!equal && !tokens_.accept("ne")) return call;
    if (tokens_.peek().literal.type() != value_type::boolean)
      tokens_.fail_expecting("true or false");
    return literal().as<bool>() == equal ? call : !call;
  }

  std::optional<comparison> accept_operator() {
    const auto op = comparison_named(tokens_.peek().text);
    if (!op || *op > comparison::ge) return std::nullopt;
    tokens_.take();
    return op;
  }

  std::string property_name() {
    if (!is_identifier(tokens_.peek().text) || tokens_.peek().is != token_kind::word) {
      tokens_.fail_expecting("a property name");
    }
    return std::string(tokens_.take().text);
  }

  std::string path() {
    std::string names = property_name();
    while (tokens_.accept("/")) names.append("/").append(property_name());
    return names;
  }

  value literal() {
    last_literal_ = tokens_.peek().text;
    // Only a value can stand here, so these words stay free as the names of properties.
    using doubles = std::numeric_limits<double>;
    if (tokens_.accept("NaN")) return doubles::quiet_NaN();
    if (tokens_.accept("Infinity") || tokens_.accept("INF")) return doubles::infinity();
    if (tokens_.accept("-Infinity") || tokens_.accept("-INF")) return -doubles::infinity();
    if (tokens_.peek().is != token_kind::literal) {
      tokens_.fail_expecting("a value such as 42 or 'text in single quotes'");
    }
    return tokens_.take().literal;
  }

  void expect(std::string_view symbol) {
    if (!tokens_.accept(symbol)) tokens_.fail_expecting(excerpt(symbol));
  }

  filter_lexer tokens_;
  on_key_mismatch mismatch_;
  std::string_view last_literal_;
};

}  // namespace

result<filter> filter::parse(std::string_view text, on_key_mismatch mismatch) {
  if (text.size() > limits::filter_text_bytes_max) {
    return error(errc::invalid_filter, fmt::format("the filter has {} bytes; the limit is {}",
                                                   text.size(), limits::filter_text_bytes_max));
  }
  return detail::capture<filter>([&] { return parser(text, mismatch).whole(); });
}

}  // namespace tablecast
