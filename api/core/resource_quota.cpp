#include "api/core/resource_quota.h"

#include <algorithm>
#include <optional>

namespace berth::api {
namespace {

using Ceiling = ResourceQuota::Ceiling;
using Measure = Ceiling::Measure;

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
  if (spec["scopes"].size() > 0 || spec["scopeSelector"]["matchExpressions"].size() > 0) return quota;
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

bool Ceiling::is_unstated_by(const Pod& pod) const {
  const PodLimits::Stated& stated = measure == Measure::Limits ? pod.limits.limited : pod.limits.requested;
  return (resource == resource::cpu && !stated.cpu) || (resource == resource::memory && !stated.memory);
}

void PodLoad::add(const Pod& pod, Total pods) {
  pods_ += pods;
  for (const auto& [name, amount] : pod.requests) requests_[name] += amount * pods;
  const auto add_limit = [&](const Name& name, Amount amount) {
    if (amount != 0) limits_[name] += amount * pods;
  };
  add_limit(resource::cpu, pod.limits.cpu);
  add_limit(resource::memory, pod.limits.memory);
  add_limit(resource::ephemeral_storage, pod.limits.ephemeral_storage);
}

Total PodLoad::of(const Ceiling& ceiling) const {
  if (ceiling.measure == Measure::Pods) return pods_;
  return (ceiling.measure == Measure::Limits ? limits_ : requests_).get(ceiling.resource);
}

}  // namespace berth::api
