#include "simulator/input/value.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <optional>

namespace berth::simulator {
namespace {

using Type = Value::Type;

bool is_among(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

bool holds_only_text(std::string_view key) {
  return is_among(key, {"labels", "annotations", "matchLabels", "nodeLabels", "nodeSelector", "requests", "limits",
                        "values", "taints", "nodeTaints", "env", "args", "command", "onFlavors"});
}

bool is_text_field(std::string_view key) {
  return key.ends_with("Name") || is_among(key, {"name", "namespace", "clusterQueue", "cohort", "key", "image", "uid",
                                                 "resourceVersion", "message"});
}

// YAML 1.1's, as kubectl reads them.
std::optional<bool> as_boolean(std::string_view text) {
  if (is_among(text, {"true", "True", "TRUE", "yes", "Yes", "YES", "on", "On", "ON"})) return true;
  if (is_among(text, {"false", "False", "FALSE", "no", "No", "NO", "off", "Off", "OFF"})) return false;
  return std::nullopt;
}

std::optional<std::int64_t> as_integer(std::string_view text) {
  if (text.starts_with('+')) text.remove_prefix(1);
  if (text.ends_with(".0")) text.remove_suffix(2);
  int base = text.starts_with('0') ? 8 : 10;
  if (text.starts_with("0x") || text.starts_with("0o")) {
    base = text[1] == 'x' ? 16 : 8;
    text.remove_prefix(2);
  }
  std::int64_t number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number, base);
  return error == std::errc{} && end == text.end() ? std::optional(number) : std::nullopt;
}

class Writer {
 public:
  explicit Writer(Manifest& manifest) : out_(manifest.json), lines_(manifest.lines) {}

  void write(const Value& value, bool as_text) {
    lines_.push_back(value.line);
    switch (value.type) {
      case Type::Null: out_ += as_text ? R"("")" : "null"; break;
      case Type::Bare: as_text ? write_text(value.text) : write_bare(value.text); break;
      case Type::Text: write_text(value.text); break;
      case Type::List: write_list(value, as_text); break;
      case Type::Map: write_map(value, as_text); break;
    }
  }

 private:
  void write_text(std::string_view text) {
    out_ += '"';
    for (const char letter : text) {
      if (static_cast<unsigned char>(letter) < ' ') {
        out_ += fmt::format("\\u{:04x}", static_cast<int>(letter));
        continue;
      }
      if (letter == '"' || letter == '\\') out_ += '\\';
      out_ += letter;
    }
    out_ += '"';
  }

  void write_bare(std::string_view text) {
    if (const auto number = as_integer(text)) {
      out_ += std::to_string(*number);
    } else if (const auto boolean = as_boolean(text)) {
      out_ += *boolean ? "true" : "false";
    } else {
      write_text(text);
    }
  }

  void write_list(const Value& list, bool as_text) {
    out_ += '[';
    for (const Value& item : list.children) {
      if (out_.back() != '[') out_ += ',';
      write(item, as_text);
    }
    out_ += ']';
  }

  void write_map(const Value& map, bool of_text) {
    const bool has_labels = of_text && is_among(map.key, {"labels", "annotations"});
    // Only a priority class has a `value` that is a number, and it has it at the top.
    const bool is_top = lines_.size() == 1;
    out_ += '{';
    for (const Value& entry : map.children) {
      if ((entry.type == Type::Null && !has_labels) || entry.key == "managedFields") continue;
      if (out_.back() != '{') out_ += ',';
      write_text(entry.key);
      out_ += ':';
      write(entry, entry.is_scalar() || entry.type == Type::Null
                       ? of_text || is_text_field(entry.key) || (entry.key == "value" && !is_top)
                       : holds_only_text(entry.key));
    }
    out_ += '}';
  }

  std::string& out_;
  std::vector<std::uint32_t>& lines_;
};

}  // namespace

Value* Value::find(std::string_view name) {
  const auto found = std::ranges::find(children, name, &Value::key);
  return found == children.end() ? nullptr : &*found;
}

Manifest to_manifest(const Value& object, const Name& file) {
  Manifest manifest{.file = file};
  for (const Value& entry : object.children) {
    if (entry.key == "apiVersion") manifest.api_version = entry.text;
    if (entry.key == "kind") manifest.kind = entry.text;
  }
  Writer(manifest).write(object, false);
  manifest.json.shrink_to_fit();
  manifest.lines.shrink_to_fit();
  return manifest;
}

}  // namespace berth::simulator
