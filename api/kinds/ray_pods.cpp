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

Json cluster_spec_of(Json job) {
  const Json spec = job["spec"];
  const Json nested = spec["rayClusterSpec"] ? spec["rayClusterSpec"] : spec["rayClusterConfig"];
  return nested ? nested : spec;
}

// Without an image, as Kueue lists it, so that Kueue takes the Workload for its own.
json sidecar(std::string_view name, Json options, const json& usual_requests, const json& usual_limits) {
  const Json given = options["resources"];
  return {
      {"name", name},
      {"resources", given ? json::parse(given.dump()) : json{{"requests", usual_requests}, {"limits", usual_limits}}}};
}

json sidecars_of_every_pod(Json cluster) {
  const Json collector = cluster["historyServerOptions"]["collectorOptions"];
  if (!collector) return json::array();
  return json::array({sidecar("ray-history-collector", collector, {{"cpu", "50m"}, {"memory", "64Mi"}},
                              {{"cpu", "200m"}, {"memory", "256Mi"}})});
}

json with_sidecars(Json written, const json& sidecars) {
  json pod = json::parse(written.dump());
  for (const json& each : sidecars) pod["spec"]["containers"].push_back(each);
  return pod;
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
  return group_labels(scope.object, cluster_spec_of(scope.object)["headGroupSpec"], "head");
}

Labels ray_worker_labels(const Scope& scope) { return group_labels(scope.object, scope.item, "worker"); }

std::string ray_head(Json job, Json head, bool cleans_redis) {
  const Json cluster = cluster_spec_of(job);
  json sidecars = sidecars_of_every_pod(cluster);
  if (cluster["enableInTreeAutoscaling"].boolean()) {
    const json usual{{"cpu", "500m"}, {"memory", "512Mi"}};
    sidecars.insert(sidecars.begin(), sidecar("autoscaler", cluster["autoscalerOptions"], usual, usual));
  }
  if (job["spec"]["submissionMode"].text() == "SidecarMode") sidecars.push_back(submitter_container());
  if ((!cleans_redis && sidecars.empty()) || !first_container(head)) return {};
  json pod = with_sidecars(head, sidecars);
  if (cleans_redis) {
    const Json resources = first_container(head)["resources"];
    raise_request(pod["spec"]["containers"].front(), resources, "cpu", "200m");
    raise_request(pod["spec"]["containers"].front(), resources, "memory", "256Mi");
  }
  return pod.dump();
}

std::string ray_worker(Json job, Json worker) {
  const json sidecars = sidecars_of_every_pod(cluster_spec_of(job));
  return sidecars.empty() || !first_container(worker) ? "" : with_sidecars(worker, sidecars).dump();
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
