#include "api/core/resource_quota.h"

#include <algorithm>
#include <optional>

namespace berth::api {
namespace {

using Ceiling = ResourceQuota::Ceiling;
using Measure = Ceiling::Measure;
using Operator = Requirement::Operator;

const Name claim_count = "count/resourceclaims.resource.k8s.io";
constexpr std::string_view devices_suffix = ".deviceclass.resource.k8s.io/devices";

// The API server counts the most that a request could be given.
void add_claim(NameMap<Total>& sums, const DeviceClaim& claim, Total claims) {
  sums[claim_count] += claims;
  for (const std::vector<DeviceRequest>& alternatives : claim.requests) {
    NameMap<Amount> most;
    for (const DeviceRequest& each : alternatives) {
      Amount& devices = most[each.device_class];
      devices = std::max(devices, each.takes_all ? most_devices_per_claim : each.count);
    }
    for (const auto& [device_class, devices] : most)
      sums[device_class.string().append(devices_suffix)] += devices * claims;
  }
}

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

// Empty for a key that counts something other than pods and their claims.
std::optional<Ceiling> ceiling_named(const Name& key) {
  constexpr std::string_view requests = "requests.";
  constexpr std::string_view limits = "limits.";
  const std::string_view text = key.str();
  if (key == resource::pods || text == "count/pods") return Ceiling{key, Measure::Pods, resource::pods};
  if (key == claim_count || text.ends_with(devices_suffix)) return Ceiling{key, Measure::Claims, key};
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
  for (const PodResourceClaim& claim : pod.rules().resource_claims) {
    if (claim.spec) add_claim(sums.claims, *claim.spec, pods);
  }
  // Pods that are to come and others that are to go may cancel out in number alone.
  const auto is_zero = [](const auto& entry) { return entry.second == 0; };
  const auto is_empty = [&](const NameMap<Total>& amounts) { return std::ranges::all_of(amounts, is_zero); };
  if (sums.pods == 0 && is_empty(sums.requests) && is_empty(sums.limits) && is_empty(sums.claims))
    by_scopes_.erase(pod.scopes);
}

Total PodLoad::of(const ResourceQuota& quota, const Ceiling& ceiling) const {
  Total total = 0;
  for (const auto& [scopes, sums] : by_scopes_) {
    if (!quota.covers(scopes)) continue;
    switch (ceiling.measure) {
      case Measure::Pods: total += sums.pods; break;
      case Measure::Requests: total += sums.requests.get(ceiling.resource); break;
      case Measure::Limits: total += sums.limits.get(ceiling.resource); break;
      // A ResourceQuota with scopes counts no claim.
      case Measure::Claims: total += quota.scopes.empty() ? sums.claims.get(ceiling.resource) : 0; break;
    }
  }
  return total;
}

}  // namespace berth::api
