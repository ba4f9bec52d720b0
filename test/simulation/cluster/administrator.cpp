#include "test/simulation/cluster/administrator.h"

#include "test/simulation/fill.h"

namespace berth::simulation {
namespace {

constexpr Actor actor = "admin";

std::string manifest(std::string_view kind, std::string_view name, std::string_view rest,
                     std::string_view more_metadata = {}) {
  return fill(R"({"kind": "$", "metadata": {"name": "$"$}, $})", kind, name, more_metadata, rest);
}

std::string draw_quota(Dice& dice, std::string_view pool, bool in_cohort) {
  const int nominal = dice.between(2, 16);
  std::string limits;
  if (in_cohort && dice.percent(30)) limits += fill(R"(, "borrowingLimit": $)", dice.between(0, 6));
  if (in_cohort && dice.percent(20)) limits += fill(R"(, "lendingLimit": $)", dice.between(0, 2));
  return fill(R"({"name": "$", "resources": [{"name": "cpu", "nominalQuota": $$}]})", pool, nominal, limits);
}

std::string resource_groups(std::string_view quotas) {
  return fill(R"("resourceGroups": [{"coveredResources": ["cpu"], "flavors": [$]}])", quotas);
}

// Only the nominal quotas change.
std::string redraw_quotas(Dice& dice, const ClusterQueue& queue) {
  std::string quotas;
  const auto text = [](std::optional<int> limit) { return limit ? std::to_string(*limit) : "null"; };
  for (const auto& [pool, quota] : queue.quotas) {
    quotas += fill(R"(${"name": "$", "resources": [
        {"name": "cpu", "nominalQuota": $, "borrowingLimit": $, "lendingLimit": $}]})",
                   quotas.empty() ? "" : ",", pool, dice.between(2, 16), text(quota.borrowing_limit),
                   text(quota.lending_limit));
  }
  return fill(R"({"spec": {$}})", resource_groups(quotas));
}

std::string cordon(bool cordoned) { return fill(R"({"spec": {"unschedulable": $}})", cordoned); }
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
  manifests_.push_back(manifest("AdmissionCheck", "check", R"("spec": {"controllerName": "example.com/check"},
      "status": {"conditions": [{"type": "Active", "status": "True"}]})"));
  manifests_.push_back(manifest(
      "Topology", "racks", R"("spec": {"levels": [{"nodeLabel": "rack"}, {"nodeLabel": "kubernetes.io/hostname"}]})"));

  std::vector<std::string_view> pools{"a"};
  if (dice.percent(50)) pools.emplace_back("b");
  const bool has_topology = dice.percent(20);
  for (const std::string_view pool : pools) plan_pool(pool, has_topology);
  for (int left = dice.between(1, 3); left > 0; --left) plan_queue(fill("q$", left), pools);

  create_missing();
}

void Administrator::plan_pool(std::string_view pool, bool has_topology) {
  manifests_.push_back(manifest(
      "ResourceFlavor", pool,
      fill(R"("spec": {"nodeLabels": {"pool": "$"}, "topologyName": $})", pool, has_topology ? R"("racks")" : "null")));
  for (int left = world_.dice.between(2, 4); left > 0; --left) {
    const std::string name = fill("$$", pool, left);
    manifests_.push_back(manifest(
        "Node", name, fill(R"("status": {"allocatable": {"cpu": "$", "pods": "110"}})", world_.dice.one_of({3, 4, 8})),
        fill(R"(, "labels": {"pool": "$", "rack": "r$", "kubernetes.io/hostname": "$"})", pool, left / 2, name)));
  }
}

void Administrator::plan_queue(const std::string& name, const std::vector<std::string_view>& pools) {
  Dice& dice = world_.dice;
  const bool in_cohort = dice.percent(70);
  const bool strict = dice.percent(30);
  std::string quotas;
  for (const std::string_view pool : pools)
    quotas.append(quotas.empty() ? "" : ",").append(draw_quota(dice, pool, in_cohort));
  std::string spec = R"("namespaceSelector": {}, )" + resource_groups(quotas);
  if (in_cohort) spec += R"(, "cohortName": "all")";
  if (strict) spec += R"(, "queueingStrategy": "StrictFIFO")";
  if (dice.percent(15)) spec += R"(, "admissionChecksStrategy": {"admissionChecks": [{"name": "check"}]})";
  const auto* within = dice.one_of({"Never", "LowerPriority", "LowerPriority"});
  spec += fill(R"(, "preemption": {"withinClusterQueue": "$", "reclaimWithinCohort": "$"})", within,
               dice.one_of({"Never", "LowerPriority", "Any"}));
  manifests_.push_back(
      manifest("ClusterQueue", name, fill(R"("spec": {$})", spec),
               strict && dice.percent(40) ? R"(, "annotations": {"berth.dev/backfill": "true"})" : ""));
  for (const std::string_view ns : namespaces) {
    manifests_.push_back(manifest("LocalQueue", name, fill(R"("spec": {"clusterQueue": "$"})", name),
                                  fill(R"(, "namespace": "$")", ns)));
  }
  world_.journal.note("config", fill("$: $", name, spec));
  queues_.push_back(name);
}

void Administrator::meddle() {
  Dice& dice = world_.dice;
  const auto nodes = world_.store.all<Node>();
  const auto cluster_queues = world_.store.all<ClusterQueue>();
  const auto queues = world_.store.all<Queue>(dice.one_of({ClusterQueue::resource, LocalQueue::resource}));
  const int roll = dice.between(1, 100);
  if (roll <= 20) {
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
  } else {
    restore();
  }
}

void Administrator::restore() {
  create_missing();
  for (const Ptr<Object>& object : world_.store.everything()) {
    if (const auto* node = dynamic_cast<const Node*>(object.get()); node && node->cordoned) edit(*node, cordon(false));
    if (const auto* queue = dynamic_cast<const Queue*>(object.get()); queue && queue->stopped)
      edit(*queue, stop_policy("None"));
  }
}

void Administrator::dismantle() {
  manifests_.clear();
  for (const Ptr<Object>& object : world_.store.everything()) {
    if (object->key.ns.empty()) world_.store.remove(actor, object->key, object->uid);
  }
}

void Administrator::create_missing() {
  for (const std::string& each : manifests_) world_.store.create(actor, each);
}

void Administrator::remove_one(std::string_view resource) {
  const auto objects = world_.store.all(resource);
  if (objects.empty()) return;
  const Ptr<Object> object = world_.dice.pick(objects);
  world_.store.remove(actor, object->key, object->uid);
}

void Administrator::edit(const Object& object, std::string patch) {
  world_.store.patch(actor, object.key, {.body = std::move(patch)});
}

}  // namespace berth::simulation
