#include "test/simulation/cluster/administrator.h"

#include <fmt/format.h>

#include <ranges>

#include "test/simulation/fill.h"

namespace berth::simulation {
namespace {

constexpr Actor administrator_actor = "admin";
constexpr std::array<std::string_view, 4> terms_of_time{
    R"("berth.dev/order": "short-first")", R"("berth.dev/max-wait": "30s")", R"("berth.dev/opportunistic": "true")",
    R"("berth.dev/movable": "true")"};

std::string manifest(std::string_view kind, std::string_view name, std::string_view rest,
                     std::string_view more_metadata = {}) {
  return fill(R"({"kind": "$", "metadata": {"name": "$"$}, $})", kind, name, more_metadata, rest);
}

std::string joined(const auto& items) { return fmt::format("{}", fmt::join(items, ", ")); }

int draw_nominal(Dice& dice, const Resource& resource) {
  return resource.amount == &Amounts::cpus ? dice.between(2, 16) : dice.between(2, 8);
}

// `quota_of` gives the quota of a flavor and a resource.
std::string resource_groups(const auto& flavors, auto quota_of) {
  const auto text = [](std::optional<int> limit) { return limit ? std::to_string(*limit) : "null"; };
  std::vector<std::string> entries;
  for (const std::string_view flavor : flavors) {
    std::vector<std::string> quotas;
    for (const Resource& resource : resources) {
      const ClusterQueue::Quota quota = quota_of(flavor, resource);
      quotas.push_back(fill(R"({"name": "$", "nominalQuota": $, "borrowingLimit": $, "lendingLimit": $})",
                            resource.name, quota.nominal, text(quota.borrowing_limit), text(quota.lending_limit)));
    }
    entries.push_back(fill(R"({"name": "$", "resources": [$]})", flavor, joined(quotas)));
  }
  return fill(R"("resourceGroups": [{"coveredResources": ["$", "$"], "flavors": [$]}])", resources[0].name,
              resources[1].name, joined(entries));
}

std::string draw_quotas(Dice& dice, const std::vector<std::string_view>& pools, bool in_cohort) {
  return resource_groups(pools, [&](std::string_view /*flavor*/, const Resource& resource) {
    ClusterQueue::Quota quota{.nominal = draw_nominal(dice, resource)};
    if (in_cohort && dice.percent(30)) quota.borrowing_limit = dice.between(0, 6);
    if (in_cohort && dice.percent(20)) quota.lending_limit = dice.between(0, 2);
    return quota;
  });
}

// Only the nominal quotas change.
std::string redraw_quotas(Dice& dice, const ClusterQueue& queue) {
  const auto redraw = [&](std::string_view flavor, const Resource& resource) {
    ClusterQueue::Quota quota = queue.quotas.at(std::string(flavor)).at(resource.name);
    quota.nominal = draw_nominal(dice, resource);
    return quota;
  };
  return fill(R"({"spec": {$}})", resource_groups(std::views::keys(queue.quotas), redraw));
}

std::string draw_preemption(Dice& dice) {
  const auto* within = dice.one_of({"Never", "LowerPriority", "LowerPriority", "LowerOrNewerEqualPriority"});
  const std::string_view reclaim = dice.one_of({"Never", "LowerPriority", "Any"});
  const auto* borrow = reclaim != "Never" && dice.percent(30) ? "LowerPriority" : "Never";
  return fill(R"({"withinClusterQueue": "$", "reclaimWithinCohort": "$", "borrowWithinCohort": {"policy": "$"}})",
              within, reclaim, borrow);
}

std::string slice_of(const std::string& node, int count) {
  std::vector<std::string> devices;
  for (int index = 0; index < count; ++index) devices.push_back(fill(R"({"name": "$"})", index));
  return manifest("ResourceSlice", node,
                  fill(R"("spec": {"driver": "example.com", "nodeName": "$", "devices": [$],
      "pool": {"name": "$", "generation": 1, "resourceSliceCount": 1}})",
                       node, joined(devices), node));
}

std::string cordon(bool cordoned) { return fill(R"({"spec": {"unschedulable": $}})", cordoned); }
std::string pod_policy(std::string_view value) {
  return fill(R"({"metadata": {"labels": {"$": $}}})", policy_label, value);
}
std::string stop_policy(std::string_view policy) { return fill(R"({"spec": {"stopPolicy": "$"}})", policy); }

}  // namespace

Administrator::Administrator(World& world) : StandIn(world) {
  Dice& dice = world.dice;
  for (const std::string_view name : namespaces) {
    manifests_.push_back(
        manifest("Namespace", name, R"("spec": {})",
                 fill(R"(, "finalizers": ["kubernetes"], "labels": {"kubernetes.io/metadata.name": "$"})", name)));
  }
  for (const int value : {1, 2}) {
    manifests_.push_back(manifest("PriorityClass", fill("pods-$", value), fill(R"("value": $)", value)));
    manifests_.push_back(manifest("WorkloadPriorityClass", fill("work-$", value), fill(R"("value": $)", value)));
  }
  plan_check();
  manifests_.push_back(manifest(
      "Topology", "racks", R"("spec": {"levels": [{"nodeLabel": "rack"}, {"nodeLabel": "kubernetes.io/hostname"}]})"));

  if (world.has_devices) plan_device_class();
  std::vector<std::string_view> pools{"a"};
  if (dice.percent(50)) pools.emplace_back("b");
  const bool has_topology = dice.percent(20);
  // Work that has somewhere else to go seldom evicts in a ring.
  const bool cramped = dice.percent(35);
  for (const std::string_view pool : pools) plan_pool(pool, has_topology, cramped ? 1 : dice.between(2, 4));
  for (int left = dice.between(1, 3); left > 0; --left) plan_queue(fill("q$", left), pools);
  if (dice.percent(30)) {
    default_queue_namespace_ = namespaces.back();
    plan_local_queue(default_queue_namespace_, "default", queues_.front());
  }

  create_missing();
}

void Administrator::plan_check() {
  if (!world_.provisions) {
    return manifests_.push_back(manifest("AdmissionCheck", "check", R"("spec": {"controllerName": "example.com/check"},
        "status": {"conditions": [{"type": "Active", "status": "True"}]})"));
  }
  manifests_.push_back(manifest("ProvisioningRequestConfig", "nodes", R"("spec": {"provisioningClassName": "atomic",
      "retryStrategy": {"backoffLimitCount": 2, "backoffBaseSeconds": 5}})"));
  manifests_.push_back(manifest("AdmissionCheck", "check", R"("spec": {
      "controllerName": "kueue.x-k8s.io/provisioning-request",
      "parameters": {"apiGroup": "kueue.x-k8s.io", "kind": "ProvisioningRequestConfig", "name": "nodes"}})"));
}

void Administrator::plan_device_class() {
  manifests_.push_back(manifest("DeviceClass", "gpu", R"("spec": {"extendedResourceName": "example.com/gpu",
      "selectors": [{"cel": {"expression": "device.driver == 'example.com'"}}]})"));
  for (const std::string_view ns : namespaces) {
    for (const int count : {1, 2}) {
      manifests_.push_back(manifest("ResourceClaimTemplate", fill("$$", template_prefix, count),
                                    fill(R"("spec": {"spec": {"devices": {"requests": [
                                        {"name": "gpus", "exactly": {"deviceClassName": "gpu", "count": $}}]}}})",
                                         count),
                                    fill(R"(, "namespace": "$")", ns)));
    }
  }
}

void Administrator::plan_pool(std::string_view pool, bool has_topology, int nodes) {
  manifests_.push_back(manifest(
      "ResourceFlavor", pool,
      fill(R"("spec": {"nodeLabels": {"pool": "$"}, "topologyName": $})", pool, has_topology ? R"("racks")" : "null")));
  for (int left = nodes; left > 0; --left) {
    const std::string name = fill("$$", pool, left);
    const int cpus = world_.dice.one_of({3, 4, 8});
    const int gpus = world_.dice.one_of({0, 2, 4, 4});
    const int devices = world_.has_devices ? gpus : 0;
    if (devices > 0) manifests_.push_back(slice_of(name, devices));
    manifests_.push_back(manifest(
        "Node", name,
        fill(R"("status": {"allocatable": {"cpu": "$", "example.com/gpu": "$", "pods": "110"}})", cpus, gpus - devices),
        fill(R"(, "labels": {"pool": "$", "rack": "r$", "kubernetes.io/hostname": "$", "$": "$"})", pool, left / 2,
             name, devices_label, devices)));
  }
}

void Administrator::plan_queue(const std::string& name, const std::vector<std::string_view>& pools) {
  Dice& dice = world_.dice;
  const bool in_cohort = dice.percent(70);
  const bool strict = dice.percent(40);
  std::string spec = R"("namespaceSelector": {}, )" + draw_quotas(dice, pools, in_cohort);
  if (in_cohort) spec += R"(, "cohortName": "all")";
  if (strict) spec += R"(, "queueingStrategy": "StrictFIFO")";
  if (dice.percent(world_.provisions ? 60 : 15))
    spec += R"(, "admissionChecksStrategy": {"admissionChecks": [{"name": "check"}]})";
  if (dice.percent(50)) spec += R"(, "admissionScope": {"admissionMode": "UsageBasedAdmissionFairSharing"})";
  spec += fill(R"(, "fairSharing": {"weight": $})", dice.one_of({1, 1, 3}));
  spec += fill(R"(, "preemption": $)", draw_preemption(dice));
  std::vector<std::string_view> annotations;
  if (strict && dice.percent(40)) annotations.emplace_back(R"("berth.dev/backfill": "true")");
  if (dice.percent(20)) annotations.emplace_back(R"("berth.dev/min-runtime": "20s")");
  for (const std::string_view term : terms_of_time) {
    if (world_.plans_in_time && dice.percent(50)) annotations.push_back(term);
  }
  const std::string metadata = fill(R"(, "annotations": {$})", joined(annotations));
  manifests_.push_back(manifest("ClusterQueue", name, fill(R"("spec": {$})", spec), metadata));
  for (const std::string_view ns : namespaces) plan_local_queue(ns, name, name);
  world_.journal.note("config", fill("$: $$", name, spec, metadata));
  queues_.push_back(name);
}

void Administrator::plan_local_queue(std::string_view ns, std::string_view name, std::string_view cluster_queue) {
  const int weight = world_.dice.one_of({0, 1, 1, 100});
  manifests_.push_back(manifest(
      "LocalQueue", name, fill(R"("spec": {"clusterQueue": "$", "fairSharing": {"weight": $}})", cluster_queue, weight),
      fill(R"(, "namespace": "$")", ns)));
}

void Administrator::meddle() {
  Dice& dice = world_.dice;
  const auto nodes = world_.store.all<Node>();
  const auto cluster_queues = world_.store.all<ClusterQueue>();
  const auto queues = world_.store.all<Queue>(dice.one_of({ClusterQueue::resource, LocalQueue::resource}));
  const int roll = dice.between(1, 100);
  if (world_.plans_in_time && dice.percent(40)) {
    dice.percent(80) ? reserve() : remove_one("reservations");
  } else if (world_.has_devices && dice.percent(20)) {
    remove_one(dice.one_of({"resourceslices", "resourceslices", "resourceclaimtemplates", "deviceclasses"}));
    if (dice.percent(50)) create_missing();
  } else if (world_.provisions && dice.percent(10)) {
    remove_one(dice.one_of({"provisioningrequestconfigs", "provisioningrequests"}));
  } else if (roll <= 20) {
    remove_one(Node::resource);
  } else if (roll <= 35 && !nodes.empty()) {
    const Ptr<Node> node = dice.pick(nodes);
    edit(*node, cordon(!node->cordoned));
  } else if (roll <= 45 && !queues.empty()) {
    const Ptr<Queue> queue = dice.pick(queues);
    edit(*queue, stop_policy(dice.one_of({"Hold", "HoldAndDrain"})));
  } else if (roll <= 50 && !cluster_queues.empty()) {
    const Ptr<ClusterQueue> queue = dice.pick(cluster_queues);
    edit(*queue, redraw_quotas(dice, *queue));
  } else if (roll <= 65) {
    remove_one(
        dice.one_of({"namespaces", "localqueues", "clusterqueues", "resourceflavors", "workloadpriorityclasses"}));
    if (dice.percent(50)) create_missing();
  } else if (const auto all = world_.store.all("namespaces"); roll <= 77 && !all.empty()) {
    edit(*dice.pick(all), pod_policy(R"("yes")"));
  } else {
    restore();
  }
}

// A Reservation is over before a run could be taken to have come to rest.
void Administrator::reserve() {
  Dice& dice = world_.dice;
  const std::string spec =
      fill(R"("spec": {"start": "$", "duration": "$s", "leadTime": "20s", "nodes": $, "clusterQueues": [$]})",
           world_.clock.timestamp(dice.up_to(std::chrono::seconds{40})), dice.between(5, 60), dice.between(1, 2),
           dice.percent(50) ? fill(R"("$")", dice.pick(queues_)) : "");
  world_.store.create(administrator_actor, manifest("Reservation", fill("window$", ++reservations_), spec));
}

void Administrator::restore() {
  create_missing();
  for (const Ptr<Object>& object : world_.store.everything()) {
    if (const auto* node = dynamic_cast<const Node*>(object.get()); node && node->cordoned) edit(*node, cordon(false));
    if (const auto* queue = dynamic_cast<const Queue*>(object.get()); queue && queue->stopped)
      edit(*queue, stop_policy("None"));
    if (!object->label(policy_label).empty()) edit(*object, pod_policy("null"));
  }
}

void Administrator::dismantle() {
  manifests_.clear();
  for (const Ptr<Object>& object : world_.store.everything()) {
    if (object->key.ns.empty()) world_.store.remove(administrator_actor, object->key, object->uid);
  }
}

void Administrator::create_missing() {
  for (const std::string& each : manifests_) world_.store.create(administrator_actor, each);
}

void Administrator::remove_one(std::string_view resource) {
  const auto objects = world_.store.all(resource);
  if (objects.empty()) return;
  const Ptr<Object> object = world_.dice.pick(objects);
  if (object->key.name == "default" || has_default_queue(object->key.name)) return;
  world_.store.remove(administrator_actor, object->key, object->uid);
}

void Administrator::edit(const Object& object, std::string patch) {
  world_.store.patch(administrator_actor, object.key, {.body = std::move(patch)});
}

}  // namespace berth::simulation
