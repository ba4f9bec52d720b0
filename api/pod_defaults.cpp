#include "api/pod_defaults.h"

#include <fmt/core.h>

namespace berth::api {
namespace {

void fill(Quantities& missing, const Quantities& defaults) {
  for (const auto& [name, quantity] : defaults) {
    if (!missing.contains(name)) missing[name] = quantity;
  }
}

// A pod-level limit brings a pod-level request: what the containers ask for, or else the limit.
void default_pod_level(PodResources& pod) {
  if (pod.pod_level.limits.empty()) return;
  for (const auto& [name, quantity] : containers_peak(pod, &ResourceRequirements::requests)) {
    if ((name == resource::cpu || name == resource::memory) && !pod.pod_level.requests.contains(name)) {
      pod.pod_level.requests[name] = quantity;
    }
  }
  fill(pod.pod_level.requests, pod.pod_level.limits);
}

std::string show(const Name& resource, Quantity quantity) {
  return format_amount(resource, to_amount(resource, quantity));
}

std::optional<std::string> inconsistency(const ResourceRequirements& asked) {
  for (const auto& [name, request] : asked.requests) {
    if (request < Quantity{}) return fmt::format("requests a negative amount of {}", name.str());
    if (const Quantity* limit = asked.limits.find(name); limit != nullptr && request > *limit) {
      return fmt::format("requests {} of {}, but requests must not exceed its limits ({})", show(name, request),
                         name.str(), show(name, *limit));
    }
  }
  return std::nullopt;
}

std::optional<std::string> breach(const ResourceRequirements& asked, const LimitRange::Rule& rule) {
  for (const auto& [name, least] : rule.min) {
    if (const Quantity* request = asked.requests.find(name); request != nullptr && *request < least) {
      return fmt::format("requests {} of {}, below the minimum of {}", show(name, *request), name.str(),
                         show(name, least));
    }
  }
  for (const auto& [name, most] : rule.max) {
    if (const Quantity highest = std::max(asked.requests.get(name), asked.limits.get(name)); highest > most) {
      return fmt::format("asks for {} of {}, above the maximum of {}", show(name, highest), name.str(),
                         show(name, most));
    }
  }
  for (const auto& [name, ratio] : rule.max_ratio) {
    if (asked.limits.get(name) > asked.requests.get(name) * ratio) {
      return fmt::format("has a {} limit of more than {} times its request", name.str(), ratio.approximately());
    }
  }
  return std::nullopt;
}

ResourceRequirements as_a_whole(const PodResources& pod) {
  ResourceRequirements whole = pod.pod_level;
  fill(whole.requests, containers_peak(pod, &ResourceRequirements::requests));
  fill(whole.limits, containers_peak(pod, &ResourceRequirements::limits));
  return whole;
}

std::optional<std::string> breach(const PodResources& pod, const LimitRange::Rule& rule) {
  if (rule.whole_pod) {
    if (const auto found = breach(as_a_whole(pod), rule)) return "the pod " + *found;
    return std::nullopt;
  }
  for (const ContainerResources& container : pod.containers) {
    if (const auto found = breach(container.resources, rule)) {
      return fmt::format("container {} {}", container.name.str(), *found);
    }
  }
  return std::nullopt;
}

}  // namespace

LimitRange LimitRange::decode(Json json) {
  LimitRange range{.meta = decode_meta(json)};
  for (const Json rule : json["spec"]["limits"].items()) {
    const std::string_view type = rule["type"].text();
    if (type != "Container" && type != "Pod") continue;
    range.spec.push_back({.whole_pod = type == "Pod",
                          .defaults = {decode_quantities(rule["defaultRequest"]), decode_quantities(rule["default"])},
                          .min = decode_quantities(rule["min"]),
                          .max = decode_quantities(rule["max"]),
                          .max_ratio = decode_quantities(rule["maxLimitRequestRatio"])});
  }
  return range;
}

RuntimeClass RuntimeClass::decode(Json json) {
  const Json scheduling = json["scheduling"];
  return {decode_meta(json),
          {decode_quantities(json["overhead"]["podFixed"]), decode_labels(scheduling["nodeSelector"]),
           scheduling["tolerations"].list(decode_toleration)}};
}

PriorityClass PriorityClass::decode(Json json) {
  return {decode_meta(json), json["value"].int32(), json["globalDefault"].boolean(),
          json["preemptionPolicy"].text() != "Never"};
}

PodResources with_defaults(PodResources pod, LimitRanges ranges, const RuntimeClass* runtime) {
  // The pod's own defaults come before any LimitRange, so a container with only a limit requests that limit.
  for (ContainerResources& container : pod.containers) fill(container.resources.requests, container.resources.limits);
  default_pod_level(pod);
  for (const auto& range : ranges) {
    for (const LimitRange::Rule& rule : range->spec) {
      if (rule.whole_pod) continue;
      for (ContainerResources& container : pod.containers) {
        fill(container.resources.requests, rule.defaults.requests);
        fill(container.resources.limits, rule.defaults.limits);
      }
    }
  }
  if (runtime != nullptr && pod.overhead.empty()) pod.overhead = runtime->spec.overhead;
  return pod;
}

std::optional<std::string> refusal_of(const PodResources& pod, LimitRanges ranges) {
  const auto invalid = [](std::string_view what, std::string_view problem) {
    return fmt::format("resources validation failed: {} {}", what, problem);
  };
  for (const ContainerResources& container : pod.containers) {
    if (const auto found = inconsistency(container.resources))
      return invalid("container " + container.name.string(), *found);
  }
  if (const auto found = inconsistency(pod.pod_level)) return invalid("the pod", *found);
  if (const auto found = inconsistency({.requests = pod.overhead})) return invalid("the overhead", *found);
  for (const auto& range : ranges) {
    for (const LimitRange::Rule& rule : range->spec) {
      if (const auto found = breach(pod, rule)) {
        return fmt::format("resources didn't satisfy LimitRange constraints: {} in LimitRange {}", *found,
                           range->meta.key.name.str());
      }
    }
  }
  return std::nullopt;
}

}  // namespace berth::api
