// Input: {"selector": a label selector, "node": a node selector's requirement, "labels": {...}}

#include <regex.h>

#include <map>
#include <string>

#include "api/labels.h"
#include "test/fuzz/target.h"

namespace berth::fuzz {
namespace {

using Labels = std::map<std::string_view, std::string_view>;

class Pattern {
 public:
  explicit Pattern(const char* source) { regcomp(&compiled_, source, REG_EXTENDED | REG_NOSUB); }
  Pattern(const Pattern&) = delete;
  ~Pattern() { regfree(&compiled_); }

  bool matches(std::string_view text, std::size_t longest) const {
    return text.size() <= longest && !text.contains('\0') &&
           regexec(&compiled_, std::string(text).c_str(), 0, nullptr, 0) == 0;
  }

 private:
  regex_t compiled_{};
};

// Against the patterns that Kubernetes documents.
void check_syntax(std::string_view text) {
  static const Pattern label("^[a-z0-9]([-a-z0-9]*[a-z0-9])?$");
  static const Pattern subdomain(R"(^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$)");
  static const Pattern name("^([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9]$");
  require(api::is_dns_label(text) == label.matches(text, 63), "the syntax of a DNS label", text);
  require(api::is_dns_subdomain(text) == subdomain.matches(text, 253), "the syntax of a subdomain", text);
  require(api::is_label_value(text) == (text.empty() || name.matches(text, 63)), "the syntax of a value", text);
  const std::size_t slash = text.find('/');
  const bool prefix_fits = slash == std::string_view::npos || subdomain.matches(text.substr(0, slash), 253);
  require(api::is_qualified_name(text) == (prefix_fits && name.matches(text.substr(slash + 1), 63)),
          "the syntax of a key", text);
}

// Of a repeated key the last value counts, and the others may be anything.
Labels plain_labels(Json object) {
  std::map<std::string_view, Json> last;
  for (const Json value : object.members()) last.insert_or_assign(value.key(), value);
  Labels plain;
  for (const auto& [key, value] : last) plain[key] = value.text();
  return plain;
}

// The plainest reading of a selector, straight from its JSON.
bool selects(Json selector, const Labels& labels) {
  const auto has = [&](std::string_view key, Json value) {
    return labels.contains(key) && labels.at(key) == value.text();
  };
  bool all = true;
  for (const Json value : selector["matchLabels"].members()) all = all && has(value.key(), value);
  for (const Json expression : selector["matchExpressions"].items()) {
    const std::string_view key = expression["key"].text();
    const std::string_view op = expression["operator"].text();
    bool found = op.contains("Exist") && labels.contains(key);
    for (const Json value : expression["values"].items()) found = found || has(key, value);
    all = all && found != op.contains("Not");
  }
  return all;
}

void check_comparison(api::Requirement requirement, const api::Labels& labels) {
  using Operator = api::Requirement::Operator;
  if (requirement.op != Operator::Gt && requirement.op != Operator::Lt) return;
  const bool matched = requirement.matches(labels);
  requirement.op = requirement.op == Operator::Gt ? Operator::Lt : Operator::Gt;
  require(!matched || !requirement.matches(labels), "no label is both above and below a number");
}

}  // namespace

void check(std::string_view input) {
  JsonParser parser;
  const auto json = unless_refused<DecodeError>([&] { return parser.parse(input); });
  if (!json) return;
  const auto labels = unless_refused<DecodeError>([&] { return api::decode_labels((*json)["labels"]); });
  if (!labels) return;
  const Labels plain = plain_labels((*json)["labels"]);
  for (const auto& [key, value] : plain) check_syntax(key);
  require(labels->size() == plain.size(), "each label is kept once");
  const auto selector = unless_refused<DecodeError>([&] { return api::decode_selector((*json)["selector"]); });
  if (selector && *selector) {
    require((*selector)->matches(*labels) == selects((*json)["selector"], plain), "a selector means what it says");
  }
  const auto node = unless_refused<DecodeError>([&] { return api::decode_requirement((*json)["node"]); });
  if (node) check_comparison(*node, *labels);
}

}  // namespace berth::fuzz
