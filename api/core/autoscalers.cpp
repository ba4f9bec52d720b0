#include "api/core/autoscalers.h"

#include <algorithm>

#include "api/core/node.h"

namespace berth::api {
namespace {

// Whether Karpenter or its cloud provider gives the label a value although the NodePool does not mention it. Each
// provider has a list of its own, so this goes by the domain.
bool is_well_known(const Name& key) {
  if (key == label::hostname || !key.str().contains('/')) return false;
  const std::string_view domain = key.str().substr(0, key.str().find('/'));
  constexpr std::array<std::string_view, 5> owners{"kubernetes.io", "k8s.io", "k8s.aws", "eks.amazonaws.com",
                                                   "kubernetes.azure.com"};
  return domain.starts_with("karpenter.") ||
         std::ranges::any_of(owners, [&](std::string_view owner) { return domain.ends_with(owner); });
}

// Karpenter has two operators that node selectors lack. Each is taken to allow any value.
Requirement decode_pool_requirement(Json json) {
  const std::string_view op = json["operator"].text();
  if (op == "Gte" || op == "Lte") return {.key = json["key"].name(), .op = Requirement::Operator::Exists};
  return decode_requirement(json);
}

}  // namespace

NodePool NodePool::decode(Json json) {
  const Json node = json["spec"]["template"];
  NodePool pool{decode_meta(json),
                {.requirements = node["spec"]["requirements"].list(decode_pool_requirement),
                 .is_static = static_cast<bool>(json["spec"]["replicas"])}};
  Labels labels = decode_labels(node["metadata"]["labels"]);
  labels["karpenter.sh/nodepool"] = pool.meta.key.name;
  for (const auto& [key, value] : labels) pool.spec.requirements.push_back({.key = key, .values = {value}});
  return pool;
}

bool NodePool::could_provide(const Labels& labels) const {
  const auto allows = [&](const Labels::Entry& label) {
    bool is_defined = false;
    for (const Requirement& rule : spec.requirements) {
      if (rule.key != label.first) continue;
      if (!rule.accepts(&label.second)) return false;
      is_defined = true;
    }
    return is_defined || is_well_known(label.first);
  };
  return !spec.is_static && !meta.deleted && std::ranges::all_of(labels, allows);
}

}  // namespace berth::api
