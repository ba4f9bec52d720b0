#include "config/blocks.h"

namespace berth::config {
namespace {

api::Requirement read_requirement(const YamlField& field) {
  using Operator = api::Requirement::Operator;
  api::Requirement requirement{.key = *field["key"].required().text(api::is_qualified_name, "a label key")};
  const std::string op = *field["operator"].required().one_of({"In", "NotIn", "Exists", "DoesNotExist"});
  const YamlField values = field["values"];
  for (const YamlField& value : values.items()) {
    requirement.values.emplace_back(*value.required().text(api::is_label_value, "a label value"));
  }
  if (op == "In" || op == "NotIn") {
    if (requirement.values.empty()) values.reject("must not be empty for In and NotIn");
    requirement.op = op == "In" ? Operator::In : Operator::NotIn;
  } else {
    if (!requirement.values.empty()) values.reject("must be empty for Exists and DoesNotExist");
    requirement.op = op == "Exists" ? Operator::Exists : Operator::DoesNotExist;
  }
  return requirement;
}

}  // namespace

std::optional<api::LabelSelector> read_selector(const YamlField& field) {
  if (!field) return std::nullopt;
  api::LabelSelector selector;
  for (const YamlField& label : field["matchLabels"].members()) {
    if (!api::is_qualified_name(label.key())) label.reject("is not a label key");
    const std::string value = label.text(api::is_label_value, "a label value").value_or("");
    selector.requirements.push_back({.key = label.key(), .values = {value}});
  }
  for (const YamlField& expression : field["matchExpressions"].items()) {
    selector.requirements.push_back(read_requirement(expression));
  }
  return selector;
}

}  // namespace berth::config
