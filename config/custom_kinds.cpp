#include "config/blocks.h"

#include <algorithm>
#include <cstdint>

namespace berth::config {
namespace {

using api::FieldPath;
using api::Number;
using api::Test;
using api::Text;

// Which of the two names have a value where an expression stands.
struct Names {
  bool item = false;
  bool pod_set = false;
};

template <typename Parsed>
Parsed read(const YamlField& field, Names names = {}) {
  const std::optional<std::string> source = field.text();
  if (!source) return {};
  try {
    Parsed parsed(*source);
    if (parsed.uses_item() && !names.item) field.reject("can use item only in a pod set that has forEach");
    if constexpr (requires { parsed.uses_pod_set(); }) {
      if (parsed.uses_pod_set() && !names.pod_set) field.reject("can use podSet only in a pod set that has its name");
    }
    return parsed;
  } catch (const api::SyntaxError& error) {
    field.reject(error.what());
  }
}

Name read_label_key(const YamlField& field) { return field.text(api::is_qualified_name, "a label key").value_or(""); }

void check_pod_set(const YamlField& entry, const api::PodSetRule& rule) {
  if (!rule.name.empty() && rule.name_from) entry["nameFrom"].reject("cannot be set together with name");
  if (!rule.for_each && rule.name.empty() && !rule.name_from) entry["name"].required();
  if (rule.for_each && !rule.name.empty()) entry["name"].reject("would be the same for every item: use nameFrom");
  if (rule.for_each && !rule.pod_template.uses_item()) entry["template"].reject("must start with item");
  if (!rule.for_each && !rule.order.empty()) entry["order"].reject("needs forEach");
  if (rule.sub_group_index_label.empty() == static_cast<bool>(rule.sub_group_count)) {
    entry["subGroupCount"].reject("must be set if, and only if, subGroupIndexLabel is");
  }
}

api::PodSetRule read_pod_set(const YamlField& entry) {
  const Names unnamed{.item = static_cast<bool>(entry["forEach"])};
  const Names named{.item = unnamed.item, .pod_set = true};
  api::PodSetRule rule{.for_each = read<FieldPath>(entry["forEach"]),
                       .order = entry["order"].texts(),
                       .when = read<Test>(entry["when"], unnamed),
                       .name = entry["name"].text(api::is_dns_label, "a lowercase DNS label").value_or(""),
                       .name_from = read<Text>(entry["nameFrom"], unnamed),
                       .pod_template = read<FieldPath>(entry["template"].required(), unnamed),
                       .count = read<Number>(entry["count"], named),
                       .reclaimable = read<Number>(entry["reclaimable"], named),
                       .pod_index_label = read_label_key(entry["podIndexLabel"]),
                       .sub_group_index_label = read_label_key(entry["subGroupIndexLabel"]),
                       .sub_group_count = read<Number>(entry["subGroupCount"], named)};
  for (const YamlField& label : entry["podLabels"].members()) {
    if (!api::is_qualified_name(label.key())) label.reject("is not a label key");
    rule.pod_labels.emplace_back(label.key(), read<Text>(label.required(), named));
  }
  check_pod_set(entry, rule);
  return rule;
}

std::vector<api::PodSetRule> read_pod_sets(const YamlField& list) {
  std::vector<api::PodSetRule> rules;
  for (const YamlField& entry : list.items()) {
    api::PodSetRule rule = read_pod_set(entry.required());
    const auto is_twin = [&](const api::PodSetRule& other) { return other.name == rule.name && !other.when; };
    if (!rule.name.empty() && std::ranges::any_of(rules, is_twin))
      entry["name"].reject("is that of an earlier pod set");
    rules.push_back(std::move(rule));
  }
  if (rules.empty()) list.reject("must list at least one pod set");
  return rules;
}

std::vector<api::Remark> read_remarks(const YamlField& list) {
  std::vector<api::Remark> remarks;
  for (const YamlField& entry : list.items()) {
    remarks.push_back({read<Test>(entry["when"].required()), *entry["message"].required().text()});
  }
  return remarks;
}

}  // namespace

api::JobKind read_custom_kind(const YamlField& entry) {
  const Text message = read<Text>(entry["message"]);
  return {.api_version =
              *entry["apiVersion"].required().text(is_api_version, "a group and a version, such as example.com/v1"),
          .name = *entry["kind"].required().text(is_kind_name, "a kind's name, such as Simulation"),
          .plural =
              *entry["resource"].required().text(api::is_dns_label, "the kind's lowercase plural, such as simulations"),
          .suspend = read<FieldPath>(entry["suspend"].required()),
          .pod_sets = read_pod_sets(entry["podSets"]),
          .active = read<Test>(entry["active"].required()),
          .ready = read<Test>(entry["ready"]),
          .succeeded = {read<Test>(entry["succeeded"]), message},
          .failed = {read<Test>(entry["failed"]), message},
          .on_hold = read<Test>(entry["onHold"]),
          .priority_class = read<Text>(entry["priorityClass"]),
          .exempt = read<Test>(entry["exempt"]),
          .refusals = read_remarks(entry["refuse"]),
          .warnings = read_remarks(entry["warn"])};
}

bool is_kind_name(std::string_view text) { return api::is_dns_label(api::lower_case(text)); }

bool is_api_version(std::string_view text) {
  const std::string_view group = api::group_of(text);
  return api::is_dns_subdomain(group) && api::is_dns_label(text.substr(group.size() + 1));
}

}  // namespace berth::config
