#include "api/node_selection.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

namespace berth::api {
namespace {

TaintEffect decode_effect(Json json) {
  for (const auto effect :
       {TaintEffect::Any, TaintEffect::NoSchedule, TaintEffect::PreferNoSchedule, TaintEffect::NoExecute}) {
    if (json.text() == to_string(effect)) return effect;
  }
  json.reject("must be NoSchedule, PreferNoSchedule or NoExecute");
}

// Kubernetes compares only numbers in their shortest form: no plus sign, and no leading zero.
std::optional<std::int64_t> as_number(const Name& text) {
  std::int64_t number = 0;
  std::from_chars(text.str().begin(), text.str().end(), number);
  return std::to_string(number) == text.str() ? std::optional(number) : std::nullopt;
}

}  // namespace

std::string_view to_string(TaintEffect effect) {
  switch (effect) {
    case TaintEffect::NoSchedule: return "NoSchedule";
    case TaintEffect::PreferNoSchedule: return "PreferNoSchedule";
    case TaintEffect::NoExecute: return "NoExecute";
    case TaintEffect::Any: break;
  }
  return "";
}

std::string Taint::string() const {
  return fmt::format("{}{}{}:{}", key.str(), value.empty() ? "" : "=", value.str(), to_string(effect));
}

bool Toleration::tolerates(const Taint& taint) const {
  if (effect != TaintEffect::Any && effect != taint.effect) return false;
  if (!key.empty() && key != taint.key) return false;
  if (op.str() == "Exists") return true;
  if (op.empty() || op.str() == "Equal") return value == taint.value;
  const std::optional<std::int64_t> bound = as_number(value);
  const std::optional<std::int64_t> level = as_number(taint.value);
  return bound && level && (op.str() == "Gt" ? *level > *bound : op.str() == "Lt" && *level < *bound);
}

Taint decode_taint(Json json) { return {json["key"].name(), json["value"].name(), decode_effect(json["effect"])}; }

Toleration decode_toleration(Json json) {
  const Json seconds = json["tolerationSeconds"];
  return {.key = json["key"].name(),
          .op = json["operator"].name(),
          .value = json["value"].name(),
          .effect = decode_effect(json["effect"]),
          .seconds = seconds ? std::optional(seconds.integer()) : std::nullopt};
}

bool is_tolerated(const Taint& taint, std::span<const Toleration> tolerations) {
  return std::ranges::any_of(tolerations, [&](const Toleration& toleration) { return toleration.tolerates(taint); });
}

const Taint* first_repelling(std::span<const Taint> taints, std::span<const Toleration> tolerations) {
  for (const Taint& taint : taints) {
    if (taint.effect != TaintEffect::PreferNoSchedule && !is_tolerated(taint, tolerations)) return &taint;
  }
  return nullptr;
}

bool NodeSelectorTerm::matches(const Name& node, const Labels& node_labels) const {
  if (labels.empty() && fields.empty()) return false;
  return std::ranges::all_of(labels, [&](const Requirement& rule) { return rule.matches(node_labels); }) &&
         std::ranges::all_of(fields, [&](const Requirement& rule) { return rule.accepts(&node); });
}

bool NodeSelector::matches(const Name& node, const Labels& node_labels) const {
  return std::ranges::any_of(terms, [&](const NodeSelectorTerm& term) { return term.matches(node, node_labels); });
}

NodeSelectorTerm decode_node_selector_term(Json json) {
  const Json fields = json["matchFields"];
  NodeSelectorTerm term{json["matchExpressions"].list(decode_requirement), fields.list(decode_requirement)};
  for (const Requirement& rule : term.fields) {
    if (rule.key.str() != "metadata.name") fields.reject("can select only on metadata.name");
  }
  return term;
}

std::optional<NodeSelector> decode_node_selector(Json json) {
  if (!json) return std::nullopt;
  return NodeSelector{json["nodeSelectorTerms"].list(decode_node_selector_term)};
}

}  // namespace berth::api
