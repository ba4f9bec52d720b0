#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "simulator/input/value.h"

namespace berth::simulator {

// Makes Manifests of a parser's events. It holds one object at a time, even within a List. All methods throw
// InputError.
class Assembler {
 public:
  Assembler(Name file, std::vector<Manifest>& out) : file_(std::move(file)), out_(out) {}

  // In a map, keys and values come in turn. `anchor` is empty for none.
  void scalar(Value::Type type, std::string text, std::uint32_t line, std::string_view anchor = {});
  void open(Value::Type type, std::uint32_t line, std::string_view anchor = {});
  void close();
  void alias(std::string_view anchor, std::uint32_t line);

  [[noreturn]] void reject(std::uint32_t line, std::string_view problem) const;

 private:
  struct Frame {
    Value value;
    std::string anchor;
    // The one whose value comes next.
    std::optional<Value> key;
    // Its items are objects, which leave as they end.
    bool streams = false;
  };

  void add(Value value, std::string_view anchor);
  void add_to(Frame& parent, Value value);
  void settle_keys(Value& map) const;
  void end_document(Value root);
  void emit(Value object);
  void type_items(Value& list);
  void charge_copy(const Value& value, std::uint32_t line);

  Name file_;
  std::vector<Manifest>& out_;
  std::vector<Frame> open_;
  std::unordered_map<std::string, Value> anchors_;
  // Where in `out_` this document's objects begin.
  std::size_t first_of_document_ = 0;
  // A line with an item that is no object. That is a mistake only if the document turns out to be a List.
  std::optional<std::uint32_t> stray_item_;
  std::size_t bytes_written_ = 0;
  std::size_t bytes_copied_ = 0;
};

}  // namespace berth::simulator
