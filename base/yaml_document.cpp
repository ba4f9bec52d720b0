// Feeds the builder from yaml-cpp's events. yaml-cpp's own tree hides repeated keys and lets an alias contain itself.

#include <yaml-cpp/depthguard.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <functional>
#include <set>
#include <sstream>
#include <utility>

#include "base/yaml.h"
#include "base/yaml_builder.h"

namespace berth {
namespace {

// A kubeconfig may hold thousands of certificates.
constexpr std::size_t largest_document_mib = 64;
constexpr std::size_t most_yaml_marks = 200'000;
constexpr int most_empty_documents = 8;

// yaml-cpp can scan a whole file before it reports one value, and keeps some hundred bytes for each mark that it meets.
// So a limit on the file's size does not bound its memory.
void check_marks(std::string_view text) {
  constexpr std::string_view marks = "[]{},:?&*!'\"\n\r";
  std::size_t count = 0;
  char before = '\0';
  for (const char letter : text) {
    // A dash within a word is text. UTF-16 has a zero after each.
    const bool opens_item = before == '-' && static_cast<unsigned char>(letter) <= ' ';
    if (opens_item || marks.contains(letter)) ++count;
    before = letter;
  }
  if (count > most_yaml_marks) throw YamlRemark{0, "", "has more than 200,000 line ends and punctuation marks"};
}

// YAML lets a carriage return end a line, and yaml-cpp does not.
std::string with_line_feeds(std::string text) {
  if (!text.contains('\n')) std::ranges::replace(text, '\r', '\n');
  return text;
}

std::uint32_t line_of(const YAML::Mark& mark) { return static_cast<std::uint32_t>(mark.line + 1); }

// Holds the events until the file has ended. The builder copies each value that has an anchor, and only then is it
// known which anchors no alias uses.
class DocumentEvents final : public YAML::EventHandler {
 public:
  void replay(YamlBuilder& builder) const {
    for (const auto& [anchor, step] : steps_) step(builder, aliased_.contains(anchor) ? std::to_string(anchor) : "");
  }

  void OnDocumentStart(const YAML::Mark& /*mark*/) override {}
  void OnDocumentEnd() override {}
  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override { scalar(Kind::Null, "", mark, anchor); }
  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& text) override {
    scalar(tag == "!" ? Kind::Quoted : Kind::Plain, text, mark, anchor);
  }
  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    aliased_.insert(anchor);
    steps_.emplace_back(anchor, [=](YamlBuilder& to, std::string_view name) { to.alias(name, line_of(mark)); });
  }
  void OnSequenceStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    open(Kind::List, mark, anchor);
  }
  void OnMapStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    open(Kind::Map, mark, anchor);
  }
  void OnSequenceEnd() override { close(); }
  void OnMapEnd() override { close(); }

 private:
  using Kind = YamlNode::Kind;
  using Step = std::function<void(YamlBuilder& to, std::string_view anchor_name)>;

  void scalar(Kind kind, const std::string& text, const YAML::Mark& mark, YAML::anchor_t anchor) {
    steps_.emplace_back(anchor,
                        [=](YamlBuilder& to, std::string_view name) { to.scalar(kind, text, line_of(mark), name); });
  }
  void open(Kind kind, const YAML::Mark& mark, YAML::anchor_t anchor) {
    steps_.emplace_back(anchor, [=](YamlBuilder& to, std::string_view name) { to.open(kind, line_of(mark), name); });
  }
  void close() {
    steps_.emplace_back(YAML::NullAnchor, [](YamlBuilder& to, std::string_view /*name*/) { to.close(); });
  }

  std::vector<std::pair<YAML::anchor_t, Step>> steps_;
  std::set<YAML::anchor_t> aliased_;
};

void read_events(std::string_view text, YamlExtras extras, DocumentEvents& events) {
  check_marks(text);
  std::istringstream stream{with_line_feeds(std::string(text))};
  try {
    YAML::Parser parser(stream);
    // At a stray comma, yaml-cpp yields empty documents for ever.
    for (int documents = 0; parser.HandleNextDocument(events) && extras == YamlExtras::Refuse; ++documents) {
      if (documents > most_empty_documents) throw YamlRemark{0, "", "is not valid YAML"};
    }
  } catch (const YAML::DeepRecursion& error) {
    throw YamlRemark{line_of(error.mark), "", "values are nested too deeply"};
  } catch (const YAML::Exception& error) {
    // After a colon, yaml-cpp quotes the file, which may be secret.
    const std::size_t colon = error.msg.find(": ");
    throw YamlRemark{line_of(error.mark), colon == std::string::npos ? "" : error.msg.substr(colon + 2),
                     "is not valid YAML: " + error.msg.substr(0, colon)};
  }
}

}  // namespace

YamlNode parse_yaml(std::string_view text, YamlExtras extras) {
  DocumentEvents events;
  read_events(text, extras, events);
  YamlNode root;
  const auto keep = [&](YamlNode document) {
    if (document.kind == YamlNode::Kind::Null) return;
    if (root.kind != YamlNode::Kind::Null) throw YamlRemark{document.line, "", "the file must hold one YAML document"};
    root = std::move(document);
  };
  YamlBuilder builder({.largest_object_mib = largest_document_mib, .extras = extras, .on_document = keep});
  events.replay(builder);
  return root;
}

}  // namespace berth
