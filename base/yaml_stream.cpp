// Feeds the builder from libyaml's events, since manifests can be large. On the 54 MB that `simulate_bench --print`
// writes, and a 2 GHz Xeon, libyaml takes 1.2 s and 4 MiB, and yaml-cpp 7.3 s and 51 MiB.

#include <fmt/core.h>
#include <yaml.h>

#include <algorithm>
#include <exception>
#include <iterator>
#include <memory>
#include <new>
#include <nlohmann/json.hpp>
#include <utility>

#include "base/yaml.h"
#include "base/yaml_builder.h"

namespace berth {
namespace {

using nlohmann::json;

// More than etcd stores.
constexpr std::size_t largest_manifest_mib = 4;

// A file's bytes, a block at a time, and the line that they have reached. UTF-8 byte order marks are left out: files
// that were joined have them in the middle too.
class ByteSource {
 public:
  explicit ByteSource(ReadBytes read) : read_(std::move(read)) {}

  // The unread input: at least `bytes`, unless the input ends sooner. The view is valid until the next call.
  std::string_view peek(std::size_t bytes = 1) {
    while (buffer_.size() - at_ < bytes && !ended_) fill();
    return std::string_view(buffer_).substr(at_);
  }
  void skip(std::size_t bytes) {
    for (; bytes > 0; --bytes) line_ += buffer_[at_++] == '\n' ? 1 : 0;
  }
  std::uint32_t line() const { return line_; }

 private:
  void append(std::size_t bytes) {
    const std::size_t kept = buffer_.size();
    buffer_.resize(kept + bytes);
    const std::size_t got = read_(std::span(buffer_).subspan(kept));
    buffer_.resize(kept + got);
    ended_ = got < bytes;
  }

  void fill() {
    constexpr std::size_t block = 64U << 10U;
    constexpr std::string_view mark = "\xEF\xBB\xBF";
    buffer_.erase(0, std::exchange(at_, 0));
    append(block);
    while (!ended_ && (buffer_.ends_with(mark[0]) || buffer_.ends_with(mark.substr(0, 2)))) append(1);
    for (std::size_t at = buffer_.find(mark); at != std::string::npos; at = buffer_.find(mark, at))
      buffer_.erase(at, mark.size());
  }

  ReadBytes read_;
  std::string buffer_;
  std::size_t at_ = 0;
  std::uint32_t line_ = 1;
  bool ended_ = false;
};

std::string_view from_libyaml(const yaml_char_t* text) {
  return text == nullptr ? "" : reinterpret_cast<const char*>(text);
}

class YamlEvents {
 public:
  YamlEvents(ByteSource& source, YamlBuilder& builder)
      : source_(source), builder_(builder), first_line_(source.line()) {
    if (yaml_parser_initialize(&parser_) == 0) throw std::bad_alloc();
    yaml_parser_set_input(&parser_, &YamlEvents::supply, this);
  }
  YamlEvents(const YamlEvents&) = delete;
  YamlEvents& operator=(const YamlEvents&) = delete;
  ~YamlEvents() { yaml_parser_delete(&parser_); }

  void run() {
    for (;;) {
      yaml_event_t event;
      if (yaml_parser_parse(&parser_, &event) == 0) fail();
      const std::unique_ptr<yaml_event_t, decltype(&yaml_event_delete)> owner(&event, yaml_event_delete);
      if (event.type == YAML_STREAM_END_EVENT) return;
      take(event);
    }
  }

 private:
  [[noreturn]] void fail() const {
    if (failure_) std::rethrow_exception(failure_);
    if (parser_.problem == nullptr) throw std::bad_alloc();
    std::string problem = fmt::format("is not valid YAML: {}", parser_.problem);
    if (parser_.context != nullptr)
      problem += fmt::format(", {} that begins on line {}", parser_.context, line_of(parser_.context_mark));
    throw YamlRemark{parser_.error == YAML_READER_ERROR ? last_line_ : line_of(parser_.problem_mark), "", problem};
  }

  // A line at a time, so that the source knows where a byte is that cannot be decoded. No exception may cross C.
  static int supply(void* self, unsigned char* buffer, std::size_t room, std::size_t* given) noexcept {
    YamlEvents& reader = *static_cast<YamlEvents*>(self);
    try {
      std::string_view next = reader.source_.peek().substr(0, room);
      if (const std::size_t end = next.find('\n'); end != std::string_view::npos) next = next.substr(0, end + 1);
      std::ranges::copy(next, buffer);
      reader.last_line_ = reader.source_.line();
      reader.source_.skip(*given = next.size());
      return 1;
    } catch (...) {
      reader.failure_ = std::current_exception();
      return 0;
    }
  }

  std::uint32_t line_of(const yaml_mark_t& mark) const { return first_line_ + static_cast<std::uint32_t>(mark.line); }

  void take(const yaml_event_t& event) {
    const std::uint32_t line = line_of(event.start_mark);
    switch (event.type) {
      case YAML_SCALAR_EVENT: return take_scalar(event, line);
      case YAML_ALIAS_EVENT: return builder_.alias(from_libyaml(event.data.alias.anchor), line);
      case YAML_SEQUENCE_START_EVENT:
        return builder_.open(YamlNode::Kind::List, line, from_libyaml(event.data.sequence_start.anchor));
      case YAML_MAPPING_START_EVENT:
        return builder_.open(YamlNode::Kind::Map, line, from_libyaml(event.data.mapping_start.anchor));
      case YAML_SEQUENCE_END_EVENT:
      case YAML_MAPPING_END_EVENT: return builder_.close();
      default: return;
    }
  }

  void take_scalar(const yaml_event_t& event, std::uint32_t line) {
    const auto& scalar = event.data.scalar;
    const std::string_view text(reinterpret_cast<const char*>(scalar.value), scalar.length);
    const bool plain =
        scalar.tag == nullptr ? scalar.style == YAML_PLAIN_SCALAR_STYLE : from_libyaml(scalar.tag) != YAML_STR_TAG;
    const bool null = text.empty() || text == "~" || text == "null" || text == "Null" || text == "NULL";
    builder_.scalar(!plain ? YamlNode::Kind::Quoted : (null ? YamlNode::Kind::Null : YamlNode::Kind::Plain),
                    std::string(text), line, from_libyaml(scalar.anchor));
  }

  ByteSource& source_;
  YamlBuilder& builder_;
  std::uint32_t first_line_;
  std::uint32_t last_line_ = 1;
  std::exception_ptr failure_;
  yaml_parser_t parser_{};
};

// So much tells JSON from YAML that merely starts with a brace.
constexpr std::size_t json_sample_size = 4096;

// Any two are equal once the input has ended.
struct SourceIterator {
  using iterator_category = std::input_iterator_tag;
  using value_type = char;
  using difference_type = std::ptrdiff_t;
  using pointer = const char*;
  using reference = char;

  char operator*() const { return source->peek().front(); }
  SourceIterator& operator++() {
    source->skip(1);
    return *this;
  }
  bool operator==(const SourceIterator& /*other*/) const { return source->peek().empty(); }

  ByteSource* source;
};

// Without a builder, it only notes where the first error is.
class JsonEvents {
 public:
  JsonEvents(const ByteSource& source, YamlBuilder* builder) : source_(source), builder_(builder) {}

  std::size_t error_at() const { return error_at_; }

  bool null() { return scalar(YamlNode::Kind::Null, {}); }
  bool boolean(bool value) { return scalar(YamlNode::Kind::Plain, value ? "true" : "false"); }
  bool number_integer(json::number_integer_t value) { return scalar(YamlNode::Kind::Plain, std::to_string(value)); }
  bool number_unsigned(json::number_unsigned_t value) { return scalar(YamlNode::Kind::Plain, std::to_string(value)); }
  bool number_float(json::number_float_t /*value*/, const std::string& written) {
    return scalar(YamlNode::Kind::Plain, written);
  }
  bool string(const std::string& text) { return scalar(YamlNode::Kind::Quoted, text); }
  bool key(const std::string& text) { return string(text); }
  static bool binary(const json::binary_t& /*bytes*/) { return false; }
  bool start_object(std::size_t /*size*/) { return open(YamlNode::Kind::Map); }
  bool start_array(std::size_t /*size*/) { return open(YamlNode::Kind::List); }
  bool end_object() { return close(); }
  bool end_array() { return close(); }

  bool parse_error(std::size_t position, const std::string& /*token*/, const json::exception& error) {
    error_at_ = position;
    if (builder_ == nullptr) return false;
    const std::string_view message = error.what();
    const std::size_t dash = message.find(" - ");
    const std::string_view problem = dash == std::string_view::npos ? message : message.substr(dash + 3);
    throw YamlRemark{source_.line(), "", fmt::format("is not valid JSON: {:.200}", problem)};
  }

 private:
  bool scalar(YamlNode::Kind kind, std::string text) {
    if (builder_ != nullptr) builder_->scalar(kind, std::move(text), source_.line());
    return true;
  }
  bool open(YamlNode::Kind kind) {
    if (builder_ != nullptr) builder_->open(kind, source_.line());
    return true;
  }
  bool close() {
    if (builder_ != nullptr) builder_->close();
    return true;
  }

  const ByteSource& source_;
  YamlBuilder* builder_;
  std::size_t error_at_ = 0;
};

// Skips the blanks before a JSON value, but no YAML's indentation.
bool finds_json(ByteSource& source) {
  const std::string_view sample = source.peek(json_sample_size).substr(0, json_sample_size);
  const std::size_t start = sample.find_first_not_of(" \t\r\n");
  if (start == std::string_view::npos || (sample[start] != '{' && sample[start] != '[')) return false;
  JsonEvents probe(source, nullptr);
  if (!json::sax_parse(sample, &probe, json::input_format_t::json, false) && probe.error_at() < json_sample_size)
    return false;
  source.skip(start);
  return true;
}

}  // namespace

ReadBytes bytes_of(std::string_view text) {
  return [text](std::span<char> buffer) mutable {
    const std::size_t got = text.copy(buffer.data(), buffer.size());
    text.remove_prefix(got);
    return got;
  };
}

void stream_yaml(ReadBytes read, OnYaml on_item, OnYaml on_document) {
  ByteSource source(std::move(read));
  YamlBuilder builder({.largest_object_mib = largest_manifest_mib,
                       .on_item = std::move(on_item),
                       .on_document = std::move(on_document)});
  // YAML is no superset of JSON in practice: it has neither surrogate pairs nor values that simply follow each other.
  JsonEvents json_events(source, &builder);
  while (finds_json(source))
    json::sax_parse(SourceIterator{&source}, SourceIterator{&source}, &json_events, json::input_format_t::json, false);
  YamlEvents(source, builder).run();
}

}  // namespace berth
