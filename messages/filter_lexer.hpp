#pragma once

#include <tablecast/value.hpp>

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace tablecast {

struct filter_token {
  enum class kind : std::uint8_t { end, word, literal, symbol };

  kind is = kind::end;
  std::string_view text;
  value literal;
};

/// Cuts OData text into words, literals and symbols. Throws `errc::invalid_filter`.
class filter_lexer {
 public:
  explicit filter_lexer(std::string_view text);

  const filter_token& peek() const { return next_; }
  filter_token take();

  /// Takes the next token if it is this word or symbol.
  bool accept(std::string_view text);

  /// Says that `wanted` should stand where the next token does.
  [[noreturn]] void fail_expecting(std::string_view wanted) const;
  [[noreturn]] void fail(std::string_view problem) const;

 private:
  void advance();
  std::string read_quoted();
  value read_typed_literal(std::string_view type);
  value read_number(std::string_view text) const;

  std::string_view text_;
  std::size_t start_ = 0;  // Of the next token.
  std::size_t end_ = 0;
  filter_token next_;
};

}  // namespace tablecast
