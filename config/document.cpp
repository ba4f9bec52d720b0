#include "config/document.h"

#include <fmt/core.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <map>
#include <set>
#include <sstream>
#include <utility>

#include "base/yaml_text.h"

namespace berth::config {
namespace {

constexpr std::size_t most_expanded_bytes = 16U << 20U;
constexpr std::size_t deepest_nesting = 32;
constexpr int most_empty_documents = 8;

std::size_t bytes_of(const Node& node) {
  std::size_t bytes = sizeof(Node) + node.key.size() + node.text.size();
  for (const Node& child : node.children) bytes += bytes_of(child);
  return bytes;
}

// Adds the entries that a `<<` key stands for, but for those that the map already has.
void merge(Node& map, std::set<std::string>& keys, Node& source) {
  if (source.kind == Node::Kind::List) {
    for (Node& item : source.children) merge(map, keys, item);
    return;
  }
  if (source.kind != Node::Kind::Map) throw Remark{source.line, "<< must refer to a map"};
  for (Node& entry : source.children) {
    if (keys.insert(entry.key).second) map.children.push_back(std::move(entry));
  }
}

// The parser gives a map's keys and values in turn.
void pair_up(Node& map) {
  std::vector<Node> flat = std::exchange(map.children, {});
  std::set<std::string> keys;
  Node merged{.kind = Node::Kind::List};
  for (std::size_t i = 0; i + 1 < flat.size(); i += 2) {
    const Node& key = flat[i];
    Node& value = flat[i + 1];
    if (key.kind != Node::Kind::Scalar) throw Remark{key.line, "a key must be text"};
    if (!keys.insert(key.text).second) throw Remark{key.line, fmt::format("{}: is given twice", key.text)};
    value.key = key.text;
    value.line = key.line;
    (key.text == "<<" ? merged : map).children.push_back(std::move(value));
  }
  merge(map, keys, merged);
}

// Builds from events, because yaml-cpp's own tree hides repeated keys and lets an alias contain itself.
class Builder final : public YAML::EventHandler {
 public:
  Node take_root() { return std::move(root_); }

  void OnDocumentStart(const YAML::Mark& /*mark*/) override { anchors_.clear(); }
  void OnDocumentEnd() override {}
  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override { add({.line = mark.line + 1}, anchor); }
  void OnScalar(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                const std::string& value) override {
    add({.kind = Node::Kind::Scalar, .line = mark.line + 1, .text = value}, anchor);
  }
  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const auto found = anchors_.find(anchor);
    if (found == anchors_.end()) throw Remark{mark.line + 1, "an alias refers to the value that holds it"};
    add(copy(found->second, mark.line + 1), YAML::NullAnchor);
  }
  void OnSequenceStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    open(Node::Kind::List, mark, anchor);
  }
  void OnSequenceEnd() override { close(); }
  void OnMapStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    open(Node::Kind::Map, mark, anchor);
  }
  void OnMapEnd() override { close(); }

 private:
  void open(Node::Kind kind, const YAML::Mark& mark, YAML::anchor_t anchor) {
    if (open_.size() == deepest_nesting) throw Remark{mark.line + 1, "values are nested too deeply"};
    open_.emplace_back(Node{.kind = kind, .line = mark.line + 1}, anchor);
  }

  void close() {
    auto [node, anchor] = std::move(open_.back());
    open_.pop_back();
    if (node.kind == Node::Kind::Map) pair_up(node);
    add(std::move(node), anchor);
  }

  void add(Node node, YAML::anchor_t anchor) {
    if (anchor != YAML::NullAnchor) anchors_[anchor] = copy(node, node.line);
    if (!open_.empty()) {
      open_.back().first.children.push_back(std::move(node));
    } else if (node.kind != Node::Kind::Null) {
      if (root_.kind != Node::Kind::Null) throw Remark{node.line, "the file must hold one YAML document"};
      root_ = std::move(node);
    }
  }

  Node copy(const Node& node, int line) {
    expanded_bytes_ += bytes_of(node);
    if (expanded_bytes_ > most_expanded_bytes) throw Remark{line, "aliases expand to more than 16 MiB"};
    return node;
  }

  Node root_;
  std::vector<std::pair<Node, YAML::anchor_t>> open_;
  std::map<YAML::anchor_t, Node> anchors_;
  std::size_t expanded_bytes_ = 0;
};

}  // namespace

Node parse_document(std::string_view text) {
  if (const auto excess = find_excess_in_yaml(text)) throw Remark{0, std::string(*excess)};
  std::istringstream stream{with_line_feeds(std::string(text))};
  Builder builder;
  try {
    YAML::Parser parser(stream);
    // At a stray comma, yaml-cpp yields empty documents for ever.
    for (int documents = 0; parser.HandleNextDocument(builder); ++documents) {
      if (documents > most_empty_documents) throw Remark{0, "is not valid YAML"};
    }
  } catch (const YAML::Exception& error) {
    throw Remark{error.mark.line + 1, "is not valid YAML: " + error.msg};
  }
  return builder.take_root();
}

}  // namespace berth::config
