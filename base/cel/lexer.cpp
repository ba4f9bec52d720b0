#include "base/cel/lexer.h"

#include <fmt/core.h>

#include <algorithm>
#include <string>

#include "base/cel/characters.h"
#include "base/cel/common.h"
#include "base/cel/syntax.h"

namespace berth::cel {
namespace {

bool is_name_part(char letter) { return is_letter(letter) || is_digit(letter) || letter == '_'; }
bool is_hex_digit(char letter) { return is_digit(letter) || (to_lower(letter) >= 'a' && to_lower(letter) <= 'f'); }

class Lexer {
 public:
  explicit Lexer(std::string_view expression) : expression_(expression) {}

  Token next() {
    skip_blanks();
    start_ = at_;
    if (at_ == expression_.size()) return token(Token::Sort::End);
    if (is_digit(peek()) || (peek() == '.' && is_digit(peek(1)))) return numeral();
    if (peek() == '`') return quoted_name();
    const bool bytes = take("b") || take("B");
    const bool raw = take("r") || take("R");
    if (peek() == '"' || peek() == '\'') return quoted_text(bytes, raw);
    skip_while(is_name_part);
    return at_ > start_ ? word() : symbol();
  }

 private:
  char peek(std::size_t ahead = 0) const { return at_ + ahead < expression_.size() ? expression_[at_ + ahead] : '\0'; }
  std::string_view taken() const { return expression_.substr(start_, at_ - start_); }
  Token token(Token::Sort sort, Value value = {}) const { return {sort, taken(), std::move(value)}; }
  [[noreturn]] void refuse(std::string_view problem) const { refuse_at(expression_, taken(), problem); }

  bool take(std::string_view text) {
    if (!expression_.substr(at_).starts_with(text)) return false;
    at_ += text.size();
    return true;
  }

  void skip_while(bool (*wanted)(char)) {
    while (at_ < expression_.size() && wanted(peek())) ++at_;
  }

  void skip_blanks() {
    while (true) {
      skip_while([](char letter) { return std::string_view(" \t\n\r\f").contains(letter); });
      if (!take("//")) return;
      skip_while([](char letter) { return letter != '\n'; });
    }
  }

  Token word() const {
    if (taken() == "true" || taken() == "false") return token(Token::Sort::Literal, taken() == "true");
    if (taken() == "null") return token(Token::Sort::Literal);
    return token(taken() == "in" ? Token::Sort::Symbol : Token::Sort::Name, taken());
  }

  Token symbol() {
    for (const std::string_view pair : {"&&", "||", "==", "!=", "<=", ">="}) {
      if (take(pair)) return token(Token::Sort::Symbol);
    }
    at_ += first_character(expression_.substr(at_)).size();
    if (!std::string_view("()[]{}.,:?!+-*/%<>").contains(taken()))
      refuse(fmt::format("unexpected '{}'", excerpt(taken())));
    return token(Token::Sort::Symbol);
  }

  Token quoted_name() {
    take("`");
    skip_while([](char letter) { return is_name_part(letter) || std::string_view(".-/ ").contains(letter); });
    const std::string_view name = taken().substr(1);
    if (name.empty() || !take("`")) refuse("invalid quoted name");
    return token(Token::Sort::QuotedName, name);
  }

  // Whether there was a fraction or an exponent.
  bool skip_real_part() {
    const std::size_t before = at_;
    if (is_digit(peek(1)) && take(".")) skip_while(is_digit);
    const std::size_t marks = peek(1) == '+' || peek(1) == '-' ? 2 : 1;
    if (to_lower(peek()) == 'e' && is_digit(peek(marks))) {
      at_ += marks;
      skip_while(is_digit);
    }
    return at_ > before;
  }

  Token numeral() {
    const bool hex = is_hex_digit(peek(2)) && (take("0x") || take("0X"));
    skip_while(hex ? is_hex_digit : is_digit);
    if (!hex && skip_real_part()) {
      if (const auto real = read_number<double>(taken())) return token(Token::Sort::Literal, *real);
      // Too small a number is zero.
      if (taken().contains('-')) return token(Token::Sort::Literal, 0.0);
    } else if (const auto natural = read_number<std::uint64_t>(taken().substr(hex ? 2 : 0), hex ? 16 : 10)) {
      return token(take("u") || take("U") ? Token::Sort::Literal : Token::Sort::Integer, *natural);
    }
    refuse(fmt::format("number out of range: {}", excerpt(taken())));
  }

  Token quoted_text(bool bytes, bool raw) {
    const std::string quotes(peek(1) == peek() && peek(2) == peek() ? 3 : 1, peek());
    take(quotes);
    std::string text;
    while (!take(quotes)) {
      if (at_ == expression_.size() || (quotes.size() == 1 && (peek() == '\n' || peek() == '\r')))
        refuse("unterminated string");
      if (!raw && take("\\")) {
        text += escape(bytes);
      } else {
        text += expression_[at_++];
      }
    }
    return token(Token::Sort::Literal, Value(bytes ? Kind::Bytes : Kind::String, std::move(text)));
  }

  // Reads what follows a backslash.
  std::string escape(bool bytes) {
    constexpr std::string_view written = "abfnrtv\\?\"'`";
    constexpr std::string_view meant = "\a\b\f\n\r\t\v\\?\"'`";
    if (const std::size_t found = written.find(peek()); found != std::string_view::npos) {
      ++at_;
      return std::string(meant.substr(found, 1));
    }
    if (take("x") || take("X")) return numbered_escape(2, 16, bytes);
    if (peek() >= '0' && peek() <= '3') return numbered_escape(3, 8, bytes);
    if (!bytes && take("u")) return numbered_escape(4, 16, false);
    if (!bytes && take("U")) return numbered_escape(8, 16, false);
    refuse("invalid escape in a string");
  }

  std::string numbered_escape(std::size_t width, int base, bool as_byte) {
    const auto code = read_number<std::uint32_t>(expression_.substr(at_, width), base);
    if (!code || at_ + width > expression_.size() || !encode(*code)) refuse("invalid escape in a string");
    at_ += width;
    return as_byte ? std::string(1, static_cast<char>(*code)) : *encode(*code);
  }

  std::string_view expression_;
  std::size_t start_ = 0;
  std::size_t at_ = 0;
};

}  // namespace

std::vector<Token> tokenize(std::string_view expression) {
  Lexer lexer(expression);
  std::vector<Token> tokens{lexer.next()};
  while (tokens.back().sort != Token::Sort::End) tokens.push_back(lexer.next());
  return tokens;
}

void refuse_at(std::string_view expression, std::string_view place, std::string_view problem) {
  const auto lines = pieces_of({expression.begin(), place.begin()}, "\n");
  throw SyntaxError(fmt::format("{}:{}: {}", lines.size(), count_characters(lines.back()) + 1, problem));
}

}  // namespace berth::cel
