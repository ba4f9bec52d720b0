#pragma once

#include <optional>

#include "cache/nodes/claim_choice.h"
#include "cache/nodes/device_cache.h"

namespace berth::cache {

// One request, held against a node's devices without regard to the pod's other requests or to constraints.
struct RequestCount {
  // Whether the node has too few such devices even if none is in use.
  bool is_beyond_the_node() const { return suitable < needed; }

  const RequestMatcher* matcher = nullptr;
  // The request's name, or the extended resource.
  Name name;
  std::int64_t needed = 0;
  // The devices that suit it, and those of them that it could have now.
  std::int64_t suitable = 0;
  std::int64_t free = 0;
  // The devices that would suit it but for a taint.
  std::int64_t tainted = 0;
  // A device on which one of its selectors fails, or null.
  const api::Device* failing = nullptr;
  // Upper bounds on how many such requests the node could serve.
  std::int64_t copies = 0;
  std::int64_t copies_if_empty = 0;
};

// How the nodes' devices serve one pod. Answers follow the cluster as pods are added and removed. A node passed in must
// exist.
class DeviceFit {
 public:
  DeviceFit(DeviceCache& cache, const api::Pod& pod);

  const DeviceNeeds& needs() const { return needs_; }
  // Whether the pod needs any devices allocated, on some nodes at least.
  bool allocates() const { return !needs_.unallocated.empty(); }
  // Whether a node's answer rests on nothing but that node's pods.
  bool is_local() const { return is_local_; }

  // Whether the node can use the pod's claims that are allocated, or planned for other pods.
  bool reaches(const NodeInfo& node) const;
  SearchResult search(const NodeInfo& node) const { return search(node, claims_on(node)); }
  // A choice for each of the pod's claims. Returns false if the node cannot serve them.
  bool choose(const NodeInfo& node, ClaimChoices& choices) const;
  // The error of a selector on a free device that kube-scheduler's search would have looked at. Empty if there is none.
  std::string selector_error(const NodeInfo& node) const;

  // The request that the node is furthest from serving, with the copies of the whole pod. Empty if the pod needs no
  // devices there.
  std::optional<RequestCount> tightest(const NodeInfo& node) const;
  // The fraction of the node's devices that must be freed before it takes `copies` of the pod, once the `absent` pods
  // are back. At most zero if they fit.
  double share_in_the_way(const NodeInfo& node, std::int64_t copies, std::span<const PodPlacement> absent) const;

 private:
  using Need = DeviceNeeds::Need;

  bool is_to_allocate(const Need& need, const NodeInfo& node) const;
  ClaimList claims_on(const NodeInfo& node) const;
  SearchResult search(const NodeInfo& node, const ClaimList& claims) const;
  RequestCount count(const NodeInfo& node, const RequestMatcher& matcher, const ClaimList& unserved) const;
  std::optional<PlannedDevices::SharedClaim> planned_as(const Need& need) const;
  std::shared_ptr<const api::ExtendedResourceClaim> extended_claim_on(const NodeInfo& node) const;
  DeviceChoice choice_for(const Need& need, std::span<const DeviceUse> devices, const NodeInfo& node) const;

  DeviceCache& cache_;
  const api::Pod& pod_;
  DeviceNeeds needs_;
  bool is_local_ = true;
  // An earlier attempt has left the claim for the pod's extended resources allocated.
  bool has_extended_claim_ = false;
  // After a few costly searches the rest get fewer steps, so that many nodes cannot multiply the cost.
  mutable int costly_searches_ = 0;
};

}  // namespace berth::cache
