#include "api/kinds/refinements.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

namespace berth::api {
namespace {

using nlohmann::json;

Json first_container(Json pod) {
  for (const Json container : pod["spec"]["containers"].items()) return container;
  return {};
}

json submitter_container() {
  return {{"name", "ray-job-submitter"},

          {"resources",
           {{"requests", {{"cpu", "500m"}, {"memory", "200Mi"}}}, {"limits", {{"cpu", "1"}, {"memory", "1Gi"}}}}}};
}

// A request that is left out defaults to the limit.
void raise_request(json& container, Json resources, const char* resource, const char* least) {
  const Json request = resources["requests"][resource];
  const Json asked = request ? request : resources["limits"][resource];
  if (asked.quantity() >= Quantity::parse(least).value()) return;
  container["resources"]["requests"][resource] = least;
  if (resources["limits"][resource] && resources["limits"][resource].quantity() < Quantity::parse(least).value()) {
    container["resources"]["limits"][resource] = least;
  }
}

// The cluster of a RayJob or a RayService gets a random name, so the labels that are made from it are not known.
Labels group_labels(Json job, Json group, std::string_view node_type) {
  Labels labels = decode_labels(group["labels"]);
  labels["ray.io/node-type"] = node_type;
  labels["ray.io/group"] = group["groupName"].text("headgroup");
  Labels defaults{{"app.kubernetes.io/created-by", "kuberay-operator"},
                  {"app.kubernetes.io/name", "kuberay"},
                  {"ray.io/is-ray-node", "yes"}};
  if (job["spec"]["headGroupSpec"]) {
    const std::string_view cluster = job["metadata"]["name"].text();
    labels["ray.io/cluster"] = cluster;
    defaults["ray.io/identifier"] = fmt::format("{}-{}", cluster, node_type);
  }
  for (const auto& [key, value] : defaults) {
    if (!labels.contains(key)) labels[key] = value;
  }
  return labels;
}

}  // namespace

Labels ray_head_labels(const Scope& scope) {
  const Json spec = scope.object["spec"];
  const Json nested = spec["rayClusterSpec"] ? spec["rayClusterSpec"] : spec["rayClusterConfig"];
  return group_labels(scope.object, (nested ? nested : spec)["headGroupSpec"], "head");
}

Labels ray_worker_labels(const Scope& scope) { return group_labels(scope.object, scope.item, "worker"); }

std::string ray_head(Json head, RayHeadExtras extras) {
  if ((!extras.redis_cleanup && !extras.submitter) || !first_container(head)) return {};
  json pod = json::parse(head.dump());
  json& containers = pod["spec"]["containers"];
  if (extras.redis_cleanup) {
    const Json resources = first_container(head)["resources"];
    raise_request(containers.front(), resources, "cpu", "200m");
    raise_request(containers.front(), resources, "memory", "256Mi");
  }
  // Without an image, as Kueue lists it, so that Kueue takes the Workload for its own.
  if (extras.submitter) containers.push_back(submitter_container());
  return pod.dump();
}

std::string ray_submitter(Json head) {
  json spec{{"restartPolicy", "Never"}, {"containers", json::array({submitter_container()})}};
  spec["containers"][0]["image"] = first_container(head)["image"].text();
  // The submitter runs the head's image, and belongs to the head's scheduler.
  for (const char* field : {"imagePullSecrets", "schedulerName"}) {
    if (const Json value = head["spec"][field]) spec[field] = json::parse(value.dump());
  }
  return json{{"spec", std::move(spec)}}.dump();
}

}  // namespace berth::api
