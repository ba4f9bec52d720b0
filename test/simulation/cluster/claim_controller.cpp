#include <algorithm>
#include <set>

#include "base/json.h"
#include "test/simulation/cluster/stand_in.h"
#include "test/simulation/fill.h"

namespace berth::simulation {
namespace {

constexpr Actor claim_controller_actor = "claim-ctrl";

class ClaimController final : public StandIn {
 public:
  explicit ClaimController(World& world) : StandIn(world) {}

 private:
  bool notice(const Change& change) override {
    return world_.has_devices && (change.is<Pod>() || change.object().key.resource.starts_with("resourceclaim"));
  }

  void sync() override {
    std::set<std::string> live;
    for (const Ptr<Pod>& pod : world_.store.all<Pod>()) {
      if (!pod->has_ended() && (!pod->deleted || !pod->node.empty())) live.insert(pod->uid);
      if (pod->is_live() && !pod->claim_template.empty() && pod->claim.empty()) create_claim(*pod);
    }
    const auto is_live = [&](const std::string& uid) { return live.contains(uid); };
    for (const Ptr<ResourceClaim>& claim : world_.store.all<ResourceClaim>()) {
      if (std::ranges::any_of(claim->reserved_for, is_live)) continue;
      if (!claim->reserved_for.empty() || claim->deleted) release(*claim);
      if (std::ranges::none_of(claim->owners, is_live))
        world_.store.remove(claim_controller_actor, claim->key, claim->uid);
    }
  }

  void create_claim(const Pod& pod) {
    const Ptr<Object> source = world_.store.find({"resourceclaimtemplates", pod.key.ns, pod.claim_template});
    if (!source) return;
    JsonParser parser;
    const std::string name = fill("$-gpus-$", pod.key.name, pod.uid);
    const std::string claim =
        fill(R"({"kind": "ResourceClaim", "spec": $, "metadata": {"namespace": "$", "name": "$",
        "annotations": {"resource.kubernetes.io/pod-claim-name": "gpus"},
        "ownerReferences": [{"apiVersion": "v1", "kind": "Pod", "name": "$", "uid": "$", "controller": true}]}})",
             parser.parse(source->text)["spec"]["spec"].dump(), pod.key.ns, name, pod.key.name, pod.uid);
    if (world_.store.create(claim_controller_actor, claim).status != client::status::ok) return;
    const std::string status =
        fill(R"({"status": {"resourceClaimStatuses": [{"name": "gpus", "resourceClaimName": "$"}]}})", name);
    world_.store.patch(claim_controller_actor, pod.key, {.body = status, .of_status = true});
  }

  void release(const ResourceClaim& claim) {
    world_.store.patch(claim_controller_actor, claim.key,
                       {.body = R"({"status": {"allocation": null, "reservedFor": null}})", .of_status = true});
    world_.store.patch(claim_controller_actor, claim.key, {.body = R"({"metadata": {"finalizers": null}})"});
  }
};

}  // namespace

std::unique_ptr<StandIn> make_claim_controller(World& world) { return std::make_unique<ClaimController>(world); }

}  // namespace berth::simulation
