#include <fmt/format.h>

#include "base/json.h"
#include "test/simulation/checks/accounts.h"
#include "test/simulation/cluster/stand_in.h"
#include "test/simulation/fill.h"

namespace berth::simulation {
namespace {

constexpr Actor scheduler_actor = "scheduler";

bool matches_selector(const Pod& pod, const Node& node) {
  JsonParser parser;
  for (const Json wanted : parser.parse(pod.text)["spec"]["nodeSelector"].members()) {
    if (node.label(wanted.key()) != wanted.text()) return false;
  }
  return true;
}

class DefaultScheduler final : public StandIn {
 public:
  explicit DefaultScheduler(World& world) : StandIn(world) {}

 private:
  bool notice(const Change& change) override {
    return change.is<Pod>() || change.is<Node>() || change.object().key.resource.starts_with("resourceclaim") ||
           change.object().key.resource == "resourceslices";
  }

  void sync() override {
    for (const Ptr<Pod>& pod : world_.store.all<Pod>()) {
      if (!pod->placed && pod->node.empty() && pod->is_live() && !pod->gated) place(*pod);
    }
  }

  void place(const Pod& pod) {
    for (const Ptr<Node>& node : world_.store.all<Node>()) {
      if (!pod.requests.fits_in(free_room(world_.store, *node)) || !matches_selector(pod, *node)) continue;
      if (world_.has_devices && pod.requests.gpus > 0 && !allocate(pod, *node)) continue;
      world_.store.bind(scheduler_actor, pod.key, pod.uid, node->key.name);
      return;
    }
  }

  // Returns false, and writes nothing, if the pod lacks its claim or the node its devices.
  bool allocate(const Pod& pod, const Node& node) {
    Store& store = world_.store;
    const std::string& name = node.key.name;
    std::vector<std::string> results;
    for (int index = 0; index < node.allocatable.gpus && std::ssize(results) < pod.requests.gpus; ++index) {
      if (claims_with(store, fill("$/$", name, index)).empty())
        results.push_back(
            fill(R"({"request": "gpus", "driver": "example.com", "pool": "$", "device": "$"})", name, index));
    }
    if (std::ssize(results) < pod.requests.gpus || !store.find({"resourceslices", "", name})) return false;
    const Ptr<ResourceClaim> claim =
        pod.claim_template.empty() ? create_claim(pod) : store.find<ResourceClaim>(pod.key.ns, pod.claim);
    if (!claim || claim->deleted) return false;
    store.patch(scheduler_actor, claim->key, {.body = fill(R"({"metadata": {"finalizers": ["$"]}})", claim_finalizer)});
    const std::string status = fill(R"({"status": {"allocation": {"devices": {"results": [$]}},
        "reservedFor": [{"resource": "pods", "name": "$", "uid": "$"}]}})",
                                    fmt::to_string(fmt::join(results, ", ")), pod.key.name, pod.uid);
    store.patch(scheduler_actor, claim->key, {.body = status, .of_status = true});
    return true;
  }

  // For an extended resource. Null if the namespace is going.
  Ptr<ResourceClaim> create_claim(const Pod& pod) {
    const std::string name = fill("$-extended-$", pod.key.name, pod.uid);
    world_.store.create(scheduler_actor, fill(R"({"kind": "ResourceClaim", "metadata": {"namespace": "$", "name": "$",
        "annotations": {"resource.kubernetes.io/extended-resource-claim": "true"},
        "ownerReferences": [{"apiVersion": "v1", "kind": "Pod", "name": "$", "uid": "$", "controller": true}]},
        "spec": {"devices": {"requests": [{"name": "gpus", "exactly": {"deviceClassName": "gpu", "count": $}}]}}})",
                                              pod.key.ns, name, pod.key.name, pod.uid, pod.requests.gpus));
    return world_.store.find<ResourceClaim>(pod.key.ns, name);
  }
};

}  // namespace

std::unique_ptr<StandIn> make_default_scheduler(World& world) { return std::make_unique<DefaultScheduler>(world); }

}  // namespace berth::simulation
