#include "filter_lexer.hpp"

#include "record.hpp"
#include "text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <utility>

namespace tablecast {
namespace {

constexpr std::string_view blanks = " \t\r\n";
constexpr std::string_view word_ends = " \t\r\n(),'\"=<>!&|/:";

bool is_digit(char c) { return c >= '0' && c <= '9'; }

bool starts_number(std::string_view word) {
  if (word.starts_with('-')) word.remove_prefix(1);
  return !word.empty() && is_digit(word[0]);
}

template <class Number>
std::errc convert(std::string_view text, Number& number) {
  const auto [end, failure] = std::from_chars(text.begin(), text.end(), number);
  return end == text.end() ? failure : std::errc::invalid_argument;
}

}  // namespace

filter_lexer::filter_lexer(std::string_view text) : text_(text) { advance(); }

filter_token filter_lexer::take() {
  filter_token taken = std::exchange(next_, {});
  advance();
  return taken;
}

bool filter_lexer::accept(std::string_view text) {
  if (next_.text != text) return false;
  take();
  return true;
}

void filter_lexer::fail_expecting(std::string_view wanted) const {
  const bool at_end = next_.is == filter_token::kind::end;
  fail(fmt::format("expected {}, but found {}", wanted, at_end ? "the end" : excerpt(next_.text)));
}

void filter_lexer::fail(std::string_view problem) const {
  const std::size_t column = utf16_length(text_.substr(0, start_)).value_or(start_) + 1;
  throw exception(errc::invalid_filter,
                  fmt::format("{} at character {} of the filter", problem, column));
}

void filter_lexer::advance() {
  start_ = std::min(text_.find_first_not_of(blanks, end_), text_.size());
  end_ = std::min(text_.find_first_of(word_ends, start_), text_.size());
  if (start_ == text_.size()) return;

  const std::string_view word = text_.substr(start_, end_ - start_);
  const bool quote_follows = text_.substr(end_).starts_with('\'');
  const bool is_type = word == "datetime" || word == "guid" || word == "X" || word == "binary";
  next_.is = filter_token::kind::literal;
  if (quote_follows && word.empty()) {
    next_.literal = read_quoted();
  } else if (quote_follows && is_type) {
    next_.literal = read_typed_literal(word);
  } else if (starts_number(word)) {
    next_.literal = read_number(word);
  } else if (word == "true" || word == "false") {
    next_.literal = word == "true";
  } else if (word.empty()) {
    next_.is = filter_token::kind::symbol;
    ++end_;
  } else {
    next_.is = filter_token::kind::word;
  }
  next_.text = text_.substr(start_, end_ - start_);
}

std::string filter_lexer::read_quoted() {
  std::string content;
  while (true) {
    const std::size_t closing = text_.find('\'', end_ + 1);
    if (closing == std::string_view::npos) {
      fail("a string is not closed (write a quote inside one as '')");
    }
    content += text_.substr(end_ + 1, closing - end_ - 1);
    end_ = closing + 1;
    if (!text_.substr(end_).starts_with('\'')) return content;
    content += '\'';
  }
}

value filter_lexer::read_typed_literal(std::string_view type) {
  const std::string content = read_quoted();
  const auto checked = [&](const auto& parsed) {
    if (!parsed) fail(parsed.error().message());
    return *parsed;
  };
  if (type == "datetime") return checked(parse_datetime(content));
  if (type == "guid") return checked(guid::parse(content));
  const auto bytes = from_hex(content);
  if (!bytes) fail(excerpt(content) + " is not pairs of hex digits");
  return value_view{value_type::binary, *bytes}.copy();
}

value filter_lexer::read_number(std::string_view text) const {
  const auto read = [&](auto number, std::string_view digits, std::string_view too_large) {
    const std::errc failure = convert(digits, number);
    if (failure == std::errc::result_out_of_range) {
      fail(fmt::format("{} {}", excerpt(text), too_large));
    }
    if (failure != std::errc()) fail(excerpt(text) + " is not a number");
    return number;
  };
  if (text.ends_with('L') || text.ends_with('l')) {
    return read(std::int64_t{}, text.substr(0, text.size() - 1), "does not fit an Int64");
  }
  if (text.find_first_of(".eE") != std::string_view::npos) {
    return read(double{}, text, "does not fit a Double");
  }
  return read(std::int32_t{}, text, "does not fit an Int32 (an Int64 ends in L)");
}

}  // namespace tablecast
