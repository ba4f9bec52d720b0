#include <fmt/core.h>

#include <iterator>
#include <nlohmann/json.hpp>

#include "simulator/input/parsers.h"

namespace berth::simulator {
namespace {

using nlohmann::json;
using Type = Value::Type;

// So much tells JSON from YAML that merely starts with a brace.
constexpr std::size_t sample_size = 4096;

// Any two are equal once the input has ended.
struct Cursor {
  using iterator_category = std::input_iterator_tag;
  using value_type = char;
  using difference_type = std::ptrdiff_t;
  using pointer = const char*;
  using reference = char;

  char operator*() const { return source->peek().front(); }
  Cursor& operator++() {
    source->skip(1);
    return *this;
  }
  bool operator==(const Cursor& /*other*/) const { return source->peek().empty(); }

  Source* source;
};

// Without an assembler, it only notes where the first error is.
class Events {
 public:
  Events(const Source& source, Assembler* assembler) : source_(source), assembler_(assembler) {}

  std::size_t error_at() const { return error_at_; }

  bool null() { return scalar(Type::Null, {}); }
  bool boolean(bool value) { return scalar(Type::Bare, value ? "true" : "false"); }
  bool number_integer(json::number_integer_t value) { return scalar(Type::Bare, std::to_string(value)); }
  bool number_unsigned(json::number_unsigned_t value) { return scalar(Type::Bare, std::to_string(value)); }
  bool number_float(json::number_float_t /*value*/, const std::string& written) { return scalar(Type::Bare, written); }
  bool string(const std::string& text) { return scalar(Type::Text, text); }
  bool key(const std::string& text) { return string(text); }
  static bool binary(const json::binary_t& /*bytes*/) { return false; }
  bool start_object(std::size_t /*size*/) { return open(Type::Map); }
  bool start_array(std::size_t /*size*/) { return open(Type::List); }
  bool end_object() { return close(); }
  bool end_array() { return close(); }

  bool parse_error(std::size_t position, const std::string& /*token*/, const json::exception& error) {
    error_at_ = position;
    if (assembler_ == nullptr) return false;
    const std::string_view message = error.what();
    const std::size_t dash = message.find(" - ");
    assembler_->reject(
        source_.line(),
        fmt::format("is not valid JSON: {:.200}", dash == std::string_view::npos ? message : message.substr(dash + 3)));
  }

 private:
  bool scalar(Type type, std::string text) {
    if (assembler_ != nullptr) assembler_->scalar(type, std::move(text), source_.line());
    return true;
  }
  bool open(Type type) {
    if (assembler_ != nullptr) assembler_->open(type, source_.line());
    return true;
  }
  bool close() {
    if (assembler_ != nullptr) assembler_->close();
    return true;
  }

  const Source& source_;
  Assembler* assembler_;
  std::size_t error_at_ = 0;
};

// Skips the blanks before a JSON value, but no YAML's indentation.
bool finds_json(Source& source) {
  const std::string_view sample = source.peek(sample_size).substr(0, sample_size);
  const std::size_t start = sample.find_first_not_of(" \t\r\n");
  if (start == std::string_view::npos || (sample[start] != '{' && sample[start] != '[')) return false;
  Events probe(source, nullptr);
  if (!json::sax_parse(sample, &probe, json::input_format_t::json, false) && probe.error_at() < sample_size)
    return false;
  source.skip(start);
  return true;
}

}  // namespace

void parse_json(Source& source, Assembler& assembler) {
  Events events(source, &assembler);
  while (finds_json(source))
    json::sax_parse(Cursor{&source}, Cursor{&source}, &events, json::input_format_t::json, false);
}

}  // namespace berth::simulator
