#include "api/core/resource_quota.h"

#include <algorithm>
#include <optional>

namespace berth::api {
namespace {

using Ceiling = ResourceQuota::Ceiling;
using Measure = Ceiling::Measure;
using Operator = Requirement::Operator;

Requirement decode_scope(Json json) {
  Requirement scope = decode_requirement(json);
  scope.key = json["scopeName"].name();
  return scope;
}

// False for a scope of other objects than pods.
bool is_within(const Requirement& scope, const PodScopes& pod) {
  const std::string_view name = scope.key.str();
  if (name == "PriorityClass") return scope.accepts(pod.priority_class.empty() ? nullptr : &pod.priority_class);
  if (name == "CrossNamespacePodAffinity") return pod.cross_namespace_affinity;
  return name == (pod.terminating ? "Terminating" : "NotTerminating") ||
         name == (pod.best_effort ? "BestEffort" : "NotBestEffort");
}

// Empty for a key that counts something other than pods.
std::optional<Ceiling> ceiling_named(const Name& key) {
  constexpr std::string_view requests = "requests.";
  constexpr std::string_view limits = "limits.";
  const std::string_view text = key.str();
  if (key == resource::pods || text == "count/pods") return Ceiling{key, Measure::Pods, resource::pods};
  if (text.starts_with(limits)) return Ceiling{key, Measure::Limits, text.substr(limits.size())};
  if (text.starts_with(requests)) return Ceiling{key, Measure::Requests, text.substr(requests.size())};
  const bool bare =
      key == resource::cpu || key == resource::memory || key == resource::ephemeral_storage || is_huge_pages(key);
  return bare ? std::optional(Ceiling{key, Measure::Requests, key}) : std::nullopt;
}

}  // namespace

// The API server enforces the status, which follows the spec a moment later. So the lower of the two counts.
ResourceQuota ResourceQuota::decode(Json json) {
  ResourceQuota quota{.meta = decode_meta(json)};
  const Json spec = json["spec"];
  for (const Json scope : spec["scopes"].items()) quota.scopes.push_back({scope.name(), Operator::Exists, {}});
  for (const Json scope : spec["scopeSelector"]["matchExpressions"].items())
    quota.scopes.push_back(decode_scope(scope));
  Quantities hard = decode_quantities(spec["hard"]);
  for (const auto& [key, enforced] : decode_quantities(json["status"]["hard"])) {
    hard[key] = hard.contains(key) ? std::min(hard.get(key), enforced) : enforced;
  }
  const Quantities used = decode_quantities(json["status"]["used"]);
  for (const auto& [key, limit] : hard) {
    std::optional<Ceiling> ceiling = ceiling_named(key);
    if (!ceiling) continue;
    ceiling->hard = to_amount(ceiling->resource, limit);
    ceiling->used = to_amount(ceiling->resource, used.get(key));
    quota.ceilings.push_back(*std::move(ceiling));
  }
  return quota;
}

bool ResourceQuota::covers(const PodScopes& pod) const {
  return std::ranges::all_of(scopes, [&](const Requirement& scope) { return is_within(scope, pod); });
}

bool Ceiling::is_unstated_by(const Pod& pod) const {
  const PodLimits::Stated& stated = measure == Measure::Limits ? pod.limits.limited : pod.limits.requested;
  return (resource == resource::cpu && !stated.cpu) || (resource == resource::memory && !stated.memory);
}

void PodLoad::add(const Pod& pod, Total pods) {
  Sums& sums = by_scopes_[pod.scopes];
  sums.pods += pods;
  for (const auto& [name, amount] : pod.requests) sums.requests[name] += amount * pods;
  const auto add_limit = [&](const Name& name, Amount amount) {
    if (amount != 0) sums.limits[name] += amount * pods;
  };
  add_limit(resource::cpu, pod.limits.cpu);
  add_limit(resource::memory, pod.limits.memory);
  add_limit(resource::ephemeral_storage, pod.limits.ephemeral_storage);
  // Pods that are to come and others that are to go may cancel out in number alone.
  const auto is_zero = [](const auto& entry) { return entry.second == 0; };
  if (sums.pods == 0 && std::ranges::all_of(sums.requests, is_zero) && std::ranges::all_of(sums.limits, is_zero))
    by_scopes_.erase(pod.scopes);
}

Total PodLoad::of(const ResourceQuota& quota, const Ceiling& ceiling) const {
  Total total = 0;
  for (const auto& [scopes, sums] : by_scopes_) {
    if (!quota.covers(scopes)) continue;
    const NameMap<Total>& amounts = ceiling.measure == Measure::Limits ? sums.limits : sums.requests;
    total += ceiling.measure == Measure::Pods ? sums.pods : amounts.get(ceiling.resource);
  }
  return total;
}

}  // namespace berth::api
