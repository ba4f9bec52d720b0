#include "controller/gated/group_calls.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "api/keys.h"
#include "api/kueue/encode.h"
#include "controller/framework/api_call.h"
#include "lifecycle/job/job_patch.h"

namespace berth::controller::gated {
namespace {

using api::GatedPod;
using api::Workload;
using lifecycle::GroupKind;
using nlohmann::json;

}  // namespace

ApiCall ungate_call(const GatedPod& pod, const api::PodSetInfo& started) {
  return merge_call(GatedPod::kind, pod.meta, lifecycle::pod_set_info_patch(pod.info, started));
}

ApiCall condition_call(const GatedPod& pod, const Name& type, const Name& reason, const Name& message, Time now) {
  const json condition{{"type", type},
                       {"status", "True"},
                       {"reason", reason},
                       {"message", message},
                       {"lastTransitionTime", format_time(now)}};
  ApiCall call =
      merge_call(GatedPod::kind, pod.meta, {{"status", {{"conditions", json::array({condition})}}}}, "status");
  call.request.content_type = client::content_type::strategic_merge_patch;
  return call;
}

// The patch names the UID and not the version, which the kubelet changes all the time as a pod ends.
ApiCall release_call(const GatedPod& pod) {
  const json patch{
      {"metadata",
       {{"uid", pod.meta.uid}, {"$deleteFromPrimitiveList/finalizers", json::array({api::pod_finalizer})}}}};
  return {.request = {client::Method::Patch, GatedPod::kind.path(pod.meta.key), api::to_body(patch),
                      client::content_type::strategic_merge_patch},
          .basis = pod.meta.uid.string()};
}

// An apply, since that leaves the owners and finalizers of others alone.
ApiCall adopt_workload_call(const lifecycle::GroupInputs& group, std::span<const lifecycle::GatedPodPtr> owners) {
  const json metadata = group.kind == GroupKind::Lone ? lifecycle::owned_by(api::ref_of(*owners.front()))
                                                      : json{{"ownerReferences", lifecycle::references_to(owners)},
                                                             {"finalizers", json::array({api::in_use_finalizer})}};
  return apply_call(Workload::kind, group.workload->meta, {{"metadata", metadata}}, "berth");
}

}  // namespace berth::controller::gated
