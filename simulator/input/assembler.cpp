#include "simulator/input/assembler.h"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>
#include <span>
#include <tuple>
#include <utility>

namespace berth::simulator {
namespace {

using Type = Value::Type;

constexpr std::size_t deepest_document = 100;
constexpr std::size_t bytes_of_punctuation = 8;
// More than etcd stores.
constexpr std::size_t largest_object = 4U << 20U;
// A line for each job, which refers to a shared template, stays well within this.
constexpr std::size_t most_copies_per_byte = 50;

bool is_list_kind(Value& object) {
  const Value* kind = object.find("kind");
  return kind != nullptr && kind->text.ends_with("List");
}

void sort_by_key(std::vector<Value>& entries) {
  std::ranges::sort(entries, {}, [](const Value& entry) { return std::tie(entry.key, entry.line); });
}

}  // namespace

void Assembler::reject(std::uint32_t line, std::string_view problem) const { throw InputError(file_, line, problem); }

void Assembler::scalar(Type type, std::string text, std::uint32_t line, std::string_view anchor) {
  const std::size_t bytes = text.size() + bytes_of_punctuation;
  bytes_written_ += bytes;
  add({.type = type, .line = line, .bytes = bytes, .text = std::move(text)}, anchor);
}

void Assembler::open(Type type, std::uint32_t line, std::string_view anchor) {
  if (open_.size() == deepest_document) reject(line, "values are nested too deeply");
  if (open_.empty()) first_of_document_ = out_.size();
  const bool of_objects = open_.empty() || (open_.size() == 1 && open_[0].key && open_[0].key->text == "items");
  open_.push_back({.value = {.type = type, .line = line, .bytes = bytes_of_punctuation},
                   .anchor = std::string(anchor),
                   .streams = type == Type::List && of_objects});
}

void Assembler::close() {
  Frame frame = std::move(open_.back());
  open_.pop_back();
  if (frame.value.type == Type::Map) settle_keys(frame.value);
  add(std::move(frame.value), frame.anchor);
}

void Assembler::alias(std::string_view anchor, std::uint32_t line) {
  const auto found = anchors_.find(std::string(anchor));
  if (found == anchors_.end()) reject(line, fmt::format("*{} refers to no earlier value of this document", anchor));
  charge_copy(found->second, line);
  add(found->second, {});
}

void Assembler::charge_copy(const Value& value, std::uint32_t line) {
  bytes_copied_ += value.bytes;
  if (bytes_copied_ > largest_object + (most_copies_per_byte * bytes_written_)) {
    reject(line, fmt::format("aliases make the file more than {} times as large", most_copies_per_byte));
  }
}

void Assembler::add(Value value, std::string_view anchor) {
  if (!anchor.empty()) {
    charge_copy(value, value.line);
    anchors_[std::string(anchor)] = value;
  }
  if (open_.empty()) return end_document(std::move(value));
  Frame& parent = open_.back();
  if (parent.streams) return emit(std::move(value));
  if (parent.value.type == Type::List || parent.key) return add_to(parent, std::move(value));
  if (value.type == Type::List || value.type == Type::Map) reject(value.line, "a key must be text");
  parent.key = std::move(value);
}

void Assembler::add_to(Frame& parent, Value value) {
  Value& whole = parent.value;
  if (parent.key) {
    value.key = std::move(parent.key->text);
    value.line = parent.key->line;
    whole.bytes += parent.key->bytes;
    parent.key.reset();
  }
  whole.bytes += value.bytes;
  whole.height = std::max<std::uint16_t>(whole.height, value.height + 1);
  if (whole.bytes > largest_object) reject(value.line, "the object is larger than 4 MiB, with its aliases expanded");
  if (whole.height > deepest_document) reject(value.line, "values are nested too deeply");
  whole.children.push_back(std::move(value));
}

// Sorts the entries, and adds those that `<<` stands for unless the map has its own.
void Assembler::settle_keys(Value& map) const {
  std::vector<Value>& entries = map.children;
  sort_by_key(entries);
  if (const auto twice = std::ranges::adjacent_find(entries, {}, &Value::key); twice != entries.end()) {
    reject(std::next(twice)->line, fmt::format("{}: is given twice{}", twice->key,
                                               open_.empty() ? ". Is a line of --- missing between objects?" : ""));
  }
  const auto merge = std::ranges::find(entries, "<<", &Value::key);
  if (merge == entries.end()) return;
  Value merged = std::move(*merge);
  entries.erase(merge);
  for (Value& source : merged.type == Type::List ? std::span(merged.children) : std::span(&merged, 1)) {
    if (source.type != Type::Map) reject(merged.line, "<<: must refer to a map");
    std::erase_if(source.children,
                  [&](const Value& entry) { return std::ranges::binary_search(entries, entry.key, {}, &Value::key); });
    std::ranges::move(source.children, std::back_inserter(entries));
    sort_by_key(entries);
  }
}

// kubectl writes a List's kind after its items.
void Assembler::end_document(Value root) {
  anchors_.clear();
  const std::optional<std::uint32_t> stray = std::exchange(stray_item_, std::nullopt);
  if (root.type == Type::Null) return;
  if (root.is_scalar()) reject(root.line, "a document must be an object with an apiVersion and a kind");
  if (root.type == Type::List || is_list_kind(root)) {
    if (stray) reject(*stray, "items: each must be an object with an apiVersion and a kind");
    type_items(root);
  } else {
    out_.resize(first_of_document_);
    emit(std::move(root));
  }
}

void Assembler::emit(Value object) {
  if (object.type == Type::Null) return;
  if (object.type != Type::Map) {
    stray_item_ = stray_item_.value_or(object.line);
  } else if (Value* items = object.find("items"); items != nullptr && is_list_kind(object)) {
    for (Value& item : items->children) emit(std::move(item));
  } else {
    out_.push_back(to_manifest(object, file_));
  }
}

// The API server's own lists, such as a NodeList, do not repeat the type in each item.
void Assembler::type_items(Value& list) {
  const Value* items = list.find("items");
  if (items != nullptr && items->type != Type::List && items->type != Type::Null)
    reject(items->line, "items: must be a list");
  const Value* version = list.find("apiVersion");
  const Value* kind = list.find("kind");
  if (kind == nullptr || version == nullptr) return;
  for (Manifest& item : std::span(out_).subspan(first_of_document_)) {
    if (!item.kind.empty() || !item.api_version.empty()) continue;
    item.kind = kind->text.substr(0, kind->text.size() - std::string_view("List").size());
    item.api_version = version->text;
  }
}

}  // namespace berth::simulator
