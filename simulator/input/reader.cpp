#include "simulator/input/reader.h"

#include <fmt/core.h>

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <system_error>
#include <utility>

#include "api/meta.h"
#include "base/yaml.h"

namespace berth::simulator {
namespace {

namespace fs = std::filesystem;
using OnProgress = std::function<void(std::size_t)>;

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

  void write(const YamlNode& value, bool as_text) {
    lines_.push_back(value.line);
    switch (value.kind) {
      case YamlNode::Kind::Null: out_ += as_text ? R"("")" : "null"; break;
      case YamlNode::Kind::Plain: as_text ? write_text(value.text) : write_plain(value.text); break;
      case YamlNode::Kind::Quoted: write_text(value.text); break;
      case YamlNode::Kind::List: write_list(value, as_text); break;
      case YamlNode::Kind::Map: write_map(value, as_text); break;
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

  void write_plain(std::string_view text) {
    if (const auto number = as_integer(text)) {
      out_ += std::to_string(*number);
    } else if (const auto boolean = as_boolean(text)) {
      out_ += *boolean ? "true" : "false";
    } else {
      write_text(text);
    }
  }

  void write_list(const YamlNode& list, bool as_text) {
    out_ += '[';
    for (const YamlNode& item : list.children) {
      if (out_.back() != '[') out_ += ',';
      write(item, as_text);
    }
    out_ += ']';
  }

  void write_map(const YamlNode& map, bool of_text) {
    const bool has_labels = of_text && is_among(map.key, {"labels", "annotations"});
    // Only a priority class has a `value` that is a number, and it has it at the top.
    const bool is_top = lines_.size() == 1;
    out_ += '{';
    for (const YamlNode* sorted : map.sorted_by_key()) {
      const YamlNode& entry = *sorted;
      if ((entry.kind == YamlNode::Kind::Null && !has_labels) || entry.key == "managedFields") continue;
      if (out_.back() != '{') out_ += ',';
      write_text(entry.key);
      out_ += ':';
      write(entry, !entry.is_collection() ? of_text || is_text_field(entry.key) || (entry.key == "value" && !is_top)
                                          : holds_only_text(entry.key));
    }
    out_ += '}';
  }

  std::string& out_;
  std::vector<std::uint32_t>& lines_;
};

// A plain scalar stays text where Kubernetes wants text, as in a label, and where it is a fraction.
Manifest to_manifest(const YamlNode& object, const Name& file) {
  Manifest manifest{.file = file};
  for (const YamlNode& entry : object.children) {
    if (entry.key == "apiVersion") manifest.api_version = entry.text;
    if (entry.key == "kind") manifest.kind = entry.text;
  }
  Writer(manifest).write(object, false);
  manifest.json.shrink_to_fit();
  manifest.lines.shrink_to_fit();
  return manifest;
}

bool is_list_kind(const YamlNode& object) {
  const YamlNode* kind = object.find("kind");
  return kind != nullptr && kind->text.ends_with("List");
}

// Makes Manifests of a file's documents and their items.
class Assembler {
 public:
  Assembler(Name file, std::vector<Manifest>& out) : file_(std::move(file)), out_(out) {}

  void add_item(const YamlNode& object) {
    if (object.kind == YamlNode::Kind::Null) return;
    if (object.kind != YamlNode::Kind::Map) {
      stray_item_ = stray_item_.value_or(object.line);
    } else if (const YamlNode* items = object.find("items"); items != nullptr && is_list_kind(object)) {
      for (const YamlNode& item : items->children) add_item(item);
    } else {
      out_.push_back(to_manifest(object, file_));
    }
  }

  // kubectl writes a List's kind after its items, so only now is it known whether they were objects.
  void end_document(const YamlNode& root) {
    if (root.is_scalar())
      throw InputError(file_, root.line, "a document must be an object with an apiVersion and a kind");
    if (root.kind == YamlNode::Kind::List || is_list_kind(root)) {
      if (stray_item_)
        throw InputError(file_, *stray_item_, "items: each must be an object with an apiVersion and a kind");
      type_items(root);
    } else {
      out_.resize(first_of_document_);
      add_item(root);
    }
    stray_item_.reset();
    first_of_document_ = out_.size();
  }

 private:
  // The API server's own lists, such as a NodeList, do not repeat the type in each item.
  void type_items(const YamlNode& list) {
    const YamlNode* items = list.find("items");
    if (items != nullptr && items->kind != YamlNode::Kind::List && items->kind != YamlNode::Kind::Null)
      throw InputError(file_, items->line, "items: must be a list");
    const YamlNode* version = list.find("apiVersion");
    const YamlNode* kind = list.find("kind");
    if (kind == nullptr || version == nullptr) return;
    for (Manifest& item : std::span(out_).subspan(first_of_document_)) {
      if (!item.kind.empty() || !item.api_version.empty()) continue;
      item.kind = kind->text.substr(0, kind->text.size() - std::string_view("List").size());
      item.api_version = version->text;
    }
  }

  Name file_;
  std::vector<Manifest>& out_;
  // Where in `out_` this document's objects begin.
  std::size_t first_of_document_ = out_.size();
  // A line with an item that is no object. That is a mistake only if the document turns out to be a List.
  std::optional<std::uint32_t> stray_item_;
};

// Appends the objects of one YAML or JSON file to `out`, with Lists taken apart. Throws InputError.
void assemble_manifests(ReadBytes read, const Name& file, std::vector<Manifest>& out) {
  Assembler assembler(file, out);
  try {
    stream_yaml(
        std::move(read), [&](const YamlNode& item) { assembler.add_item(item); },
        [&](const YamlNode& root) { assembler.end_document(root); });
  } catch (const YamlRemark& remark) {
    throw InputError(file, remark.line, remark.text());
  }
}

[[noreturn]] void refuse(std::string_view path, const std::error_code& error) {
  throw InputError(fmt::format("{}: cannot be read: {}", path, error.message()));
}

void require_type(const Manifest& object) {
  if (object.kind.empty()) object.reject("kind: is required");
  if (object.api_version.empty()) object.reject("apiVersion: is required");
}

// Such as a kustomization or a chart's values, which lie in folders beside the manifests.
bool is_no_object(const Manifest& document) {
  return document.kind.empty() && !JsonParser().parse(document.json)["metadata"];
}

void read_stream(std::FILE* stream, const Name& name, std::vector<Manifest>& out, const OnProgress& on_progress) {
  const auto read = [&](std::span<char> buffer) {
    const std::size_t got = std::fread(buffer.data(), 1, buffer.size(), stream);
    if (std::ferror(stream) != 0) refuse(name.str(), {errno, std::generic_category()});
    if (on_progress) on_progress(out.size());
    return got;
  };
  assemble_manifests(read, name, out);
}

std::vector<std::string> files_below(const std::string& folder) {
  std::vector<std::string> files;
  try {
    for (fs::recursive_directory_iterator entry(folder), end; entry != end; ++entry) {
      const std::string extension = api::lower_case(entry->path().extension().string());
      if (entry->path().filename().string().starts_with('.')) {
        entry.disable_recursion_pending();
      } else if ((extension == ".yaml" || extension == ".yml" || extension == ".json") && !entry->is_directory()) {
        files.push_back(entry->path().string());
      }
    }
  } catch (const fs::filesystem_error& error) {
    refuse(error.path1().empty() ? folder : error.path1().string(), error.code());
  }
  if (files.empty()) throw InputError(fmt::format("{}: holds no .yaml, .yml or .json file", folder));
  std::ranges::sort(files);
  return files;
}

void read_file(const std::string& path, std::vector<Manifest>& out, const OnProgress& on_progress) {
  const auto close = [](std::FILE* file) { std::fclose(file); };
  const std::unique_ptr<std::FILE, decltype(close)> file(std::fopen(path.c_str(), "rb"));
  if (!file) refuse(path, {errno, std::generic_category()});
  read_stream(file.get(), path, out, on_progress);
}

}  // namespace

std::vector<Manifest> read_manifests(std::span<const std::string> paths, const OnProgress& on_progress) {
  std::vector<Manifest> manifests;
  for (const std::string& path : paths) {
    // Opening it will say what is wrong.
    std::error_code ignored;
    const bool is_folder = path != "-" && fs::is_directory(path, ignored);
    const std::size_t first = manifests.size();
    if (path == "-") {
      read_stream(stdin, "<stdin>", manifests, on_progress);
    } else if (is_folder) {
      for (const std::string& file : files_below(path)) read_file(file, manifests, on_progress);
    } else {
      read_file(path, manifests, on_progress);
    }
    for (Manifest& document : std::span(manifests).subspan(first)) {
      if (is_folder && is_no_object(document)) {
        document = {.file = document.file, .json = "{}", .lines = {document.lines.front()}};
      } else {
        require_type(document);
      }
    }
  }
  return manifests;
}

std::vector<Manifest> read_text(std::string_view text, const Name& name) {
  std::vector<Manifest> manifests;
  assemble_manifests(bytes_of(text), name, manifests);
  std::ranges::for_each(manifests, require_type);
  return manifests;
}

}  // namespace berth::simulator
