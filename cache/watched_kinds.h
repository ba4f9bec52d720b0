// The kinds that decisions rest on, besides Namespaces, Nodes, Pods and Workloads. The caches, the daemon's informers,
// `simulate` and `explain` all go by these three lists.
#pragma once

#include <string>
#include <tuple>

#include "api/core/autoscalers.h"
#include "api/core/pod_group.h"
#include "api/core/pod_selectors.h"
#include "api/core/resource_claim.h"
#include "api/core/resource_quota.h"
#include "api/core/storage.h"
#include "api/kueue/provisioning.h"
#include "api/kueue/queues.h"
#include "api/kueue/reservation.h"
#include "api/pod_defaults.h"

namespace berth::cache {

template <typename... Each>
struct KindList {
  template <template <typename> typename Holder>
  using Tuple = std::tuple<Holder<Each>...>;
  template <typename Object>
  static constexpr bool contains = (std::is_same_v<Object, Each> || ...);

  // Calls `visit.operator()<Object>()` for each kind.
  static void for_each(auto visit) { (visit.template operator()<Each>(), ...); }
  // Like `for_each`, but returns the results as a tuple.
  template <template <typename> typename Holder>
  static Tuple<Holder> make(auto create) {
    return { create.template operator()<Each>()... };
  }
};

// Kept in the Context.
using QueueKinds =
    KindList<api::ResourceFlavor, api::ClusterQueue, api::LocalQueue, api::Cohort, api::AdmissionCheck, api::Topology,
             api::WorkloadPriorityClass, api::PriorityClass, api::RuntimeClass, api::LimitRange,
             api::ClusterAutoscalerStatus, api::NodePool, api::Reservation, api::ProvisioningRequestConfig>;
// Kept in the SchedulerCache.
using PlacementKinds = KindList<api::PersistentVolumeClaim, api::PersistentVolume, api::StorageClass, api::CsiNode,
                                api::CsiDriver, api::CsiStorageCapacity, api::VolumeAttachment, api::Service,
                                api::PodDisruptionBudget, api::ResourceQuota, api::PodGroup>;

// Kept in either cache or both, as `Scheduler::update_devices` says. The rest are listed only once there is a
// DeviceClass, or something asks for a claim.
using DeviceKinds = KindList<api::DeviceClass, api::ResourceSlice, api::DeviceTaintRule, api::ResourceClaimTemplate,
                             api::ResourceClaim>;

// Of a type that has an `only_name`, the kind's other objects are of no interest.
template <typename Object>
bool is_watched(const Name& name) {
  if constexpr (requires { Object::only_name; }) return name.str() == Object::only_name;
  return true;
}

template <typename Object>
std::string field_selector_of() {
  if constexpr (requires { Object::only_name; }) return "metadata.name=" + std::string(Object::only_name);
  return {};
}

}  // namespace berth::cache
