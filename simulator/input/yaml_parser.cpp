// libyaml, because yaml-cpp takes five times as long to give the same events.

#include <fmt/core.h>
#include <yaml.h>

#include <algorithm>
#include <exception>
#include <memory>
#include <new>

#include "simulator/input/parsers.h"

namespace berth::simulator {
namespace {

using Type = Value::Type;

std::string_view text_of(const yaml_char_t* text) { return text == nullptr ? "" : reinterpret_cast<const char*>(text); }

class YamlReader {
 public:
  YamlReader(Source& source, Assembler& assembler)
      : source_(source), assembler_(assembler), first_line_(source.line()) {
    if (yaml_parser_initialize(&parser_) == 0) throw std::bad_alloc();
    yaml_parser_set_input(&parser_, &YamlReader::supply, this);
  }
  YamlReader(const YamlReader&) = delete;
  YamlReader& operator=(const YamlReader&) = delete;
  ~YamlReader() { yaml_parser_delete(&parser_); }

  void run() {
    for (bool more = true; more;) {
      yaml_event_t event;
      if (yaml_parser_parse(&parser_, &event) == 0) fail();
      const std::unique_ptr<yaml_event_t, decltype(&yaml_event_delete)> owner(&event, yaml_event_delete);
      take(event);
      more = event.type != YAML_STREAM_END_EVENT;
    }
  }

 private:
  // A line at a time, so that the source knows where a byte is that cannot be decoded. No exception may cross C.
  static int supply(void* self, unsigned char* buffer, std::size_t room, std::size_t* given) noexcept {
    YamlReader& reader = *static_cast<YamlReader*>(self);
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

  [[noreturn]] void fail() const {
    if (failure_) std::rethrow_exception(failure_);
    if (parser_.problem == nullptr) throw std::bad_alloc();
    std::string problem = fmt::format("is not valid YAML: {}", parser_.problem);
    if (parser_.context != nullptr)
      problem += fmt::format(", {} that begins on line {}", parser_.context, line_of(parser_.context_mark));
    assembler_.reject(parser_.error == YAML_READER_ERROR ? last_line_ : line_of(parser_.problem_mark), problem);
  }

  void take(const yaml_event_t& event) {
    const std::uint32_t line = line_of(event.start_mark);
    switch (event.type) {
      case YAML_SCALAR_EVENT: return take_scalar(event, line);
      case YAML_ALIAS_EVENT: return assembler_.alias(text_of(event.data.alias.anchor), line);
      case YAML_SEQUENCE_START_EVENT:
        return assembler_.open(Type::List, line, text_of(event.data.sequence_start.anchor));
      case YAML_MAPPING_START_EVENT: return assembler_.open(Type::Map, line, text_of(event.data.mapping_start.anchor));
      case YAML_SEQUENCE_END_EVENT:
      case YAML_MAPPING_END_EVENT: return assembler_.close();
      default: return;
    }
  }

  void take_scalar(const yaml_event_t& event, std::uint32_t line) {
    const auto& scalar = event.data.scalar;
    const std::string_view text(reinterpret_cast<const char*>(scalar.value), scalar.length);
    const bool bare =
        scalar.tag == nullptr ? scalar.style == YAML_PLAIN_SCALAR_STYLE : text_of(scalar.tag) != YAML_STR_TAG;
    const bool null = text.empty() || text == "~" || text == "null" || text == "Null" || text == "NULL";
    assembler_.scalar(!bare ? Type::Text : (null ? Type::Null : Type::Bare), std::string(text), line,
                      text_of(scalar.anchor));
  }

  Source& source_;
  Assembler& assembler_;
  std::uint32_t first_line_;
  std::uint32_t last_line_ = 1;
  std::exception_ptr failure_;
  yaml_parser_t parser_{};
};

}  // namespace

void parse_yaml(Source& source, Assembler& assembler) { YamlReader(source, assembler).run(); }

}  // namespace berth::simulator
