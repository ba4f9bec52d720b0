#include "test/simulation/checks/devices.h"

#include "test/simulation/checks/accounts.h"
#include "test/simulation/checks/violation.h"

namespace berth::simulation {
namespace {

bool is_in_use(const Store& store, const ResourceClaim& claim) {
  return std::ranges::any_of(store.all<Pod>(), [&](const Ptr<Pod>& pod) {
    return claim.is_reserved_for(*pod) && !pod->node.empty() && !pod->has_ended();
  });
}

void check_binding(const Store& store, const Pod& pod) {
  constexpr std::string_view rule = "a pod is bound only with its devices";
  const std::string name = pod.key.string();
  const Ptr<ResourceClaim> claim = store.find<ResourceClaim>(pod.key.ns, pod.claim);
  require(claim && claim->is_reserved_for(pod) && claim->has_finalizer(claim_finalizer), rule, "{} has no claim", name);
  require(std::ssize(claim->devices) == pod.requests.gpus, rule, "{} has {}", name, claim->devices.size());
  for (const std::string& device : claim->devices) {
    require(device.starts_with(pod.node + "/"), rule, "{} is on {} and has {}", name, pod.node, device);
    for (const Ptr<ResourceClaim>& other : claims_with(store, device)) {
      require(other == claim || !is_in_use(store, *other), "no device is given twice", "{} has {}, as {} does", name,
              device, other->key.string());
    }
  }
}

}  // namespace

void check_devices(const Store& store, const Change& change) {
  if (!change.is_berths() || !change.before) return;
  const auto* pod = change.now<Pod>();
  if (pod != nullptr && pod->requests.gpus > 0 && pod->node != change.was<Pod>()->node) check_binding(store, *pod);
  if (const auto* was = change.was<ResourceClaim>(); was != nullptr && is_in_use(store, *was)) {
    const auto* now = change.now<ResourceClaim>();
    require(now != nullptr && now->devices == was->devices && now->reserved_for == was->reserved_for,
            "no device is taken from a pod on a node", "{} has lost its own", was->key.string());
  }
}

void check_no_device_is_stranded(const Store& store) {
  for (const Ptr<ResourceClaim>& claim : store.all<ResourceClaim>()) {
    require(claim->devices.empty() || is_in_use(store, *claim), "no device is stranded", "{} keeps some for nobody",
            claim->key.string());
  }
}

}  // namespace berth::simulation
