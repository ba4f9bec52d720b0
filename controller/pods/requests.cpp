#include "controller/pods/requests.h"

#include <nlohmann/json.hpp>

#include "api/core/node.h"
#include "api/keys.h"
#include "api/kueue/encode.h"
#include "controller/framework/api_call.h"

namespace berth::controller::pods::requests {
namespace {

using client::Method;
using nlohmann::json;

client::Request status_patch(const api::Pod& pod, const json& body) {
  return {.method = Method::Patch,
          .path = api::Pod::kind.path(pod.meta.key, "status"),
          .body = api::to_body(body),
          .content_type = client::content_type::strategic_merge_patch};
}

}  // namespace

client::Request patch_before_binding(const api::Kind& kind, const api::ObjectMeta& meta, json patch,
                                     std::string_view subresource) {
  client::Request request = merge_call(kind, meta, std::move(patch), subresource).request;
  request.urgency = client::Urgency::Binding;
  return request;
}

client::Request bind(const api::Pod& pod, const Name& node) {
  json body;
  body["apiVersion"] = "v1";
  body["kind"] = "Binding";
  body["metadata"]["name"] = pod.meta.key.name.str();
  body["metadata"]["uid"] = pod.meta.uid.str();
  body["target"]["kind"] = api::Node::kind.name;
  body["target"]["name"] = node.str();
  return {.method = Method::Post,
          .path = api::Pod::kind.path(pod.meta.key, "binding"),
          .body = api::to_body(body),
          .urgency = client::Urgency::Binding};
}

client::Request ungate_to_node(const api::Pod& pod, const api::Node* node) {
  json body;
  body["metadata"]["uid"] = pod.meta.uid.str();
  body["spec"]["schedulingGates"].push_back(json{{"name", api::topology_gate.str()}, {"$patch", "delete"}});
  if (node != nullptr) {
    const Name* hostname = node->meta.labels.find(api::label::hostname);
    body["metadata"]["annotations"][api::ungated_to_annotation.string()] = node->meta.key.name.str();
    body["spec"]["nodeSelector"][api::label::hostname.string()] =
        (hostname != nullptr ? *hostname : node->meta.key.name).str();
  }
  return {.method = Method::Patch,
          .path = api::Pod::kind.path(pod.meta.key),
          .body = api::to_body(body),
          .content_type = client::content_type::strategic_merge_patch,
          .urgency = client::Urgency::Binding};
}

client::Request mark_waiting(const api::Pod& pod, const scheduler::PendingPod& notice, Time now) {
  json condition{
      {"type", "PodScheduled"}, {"status", "False"}, {"reason", notice.reason}, {"message", notice.why->message()}};
  if (pod.waiting_reason.empty()) condition["lastTransitionTime"] = format_time(now);
  json body;
  body["metadata"]["resourceVersion"] = pod.meta.resource_version;
  body["status"]["conditions"].push_back(std::move(condition));
  if (notice.nominated_node != pod.nominated_node) body["status"]["nominatedNodeName"] = notice.nominated_node.str();
  return status_patch(pod, body);
}

client::Request mark_disrupted(const api::Pod& pod, std::string_view reason, std::string_view message, Time now) {
  json body;
  body["metadata"]["uid"] = pod.meta.uid.str();
  body["status"]["conditions"].push_back(json{{"type", "DisruptionTarget"},
                                              {"status", "True"},
                                              {"reason", reason},
                                              {"message", message},
                                              {"lastTransitionTime", format_time(now)}});
  return status_patch(pod, body);
}

client::Request untrack(const api::Pod& pod) {
  json body;
  body["metadata"]["uid"] = pod.meta.uid.str();
  body["metadata"]["$deleteFromPrimitiveList/finalizers"].push_back(api::job_tracking_finalizer.str());
  return {.method = Method::Patch,
          .path = api::Pod::kind.path(pod.meta.key),
          .body = api::to_body(body),
          .content_type = client::content_type::strategic_merge_patch};
}

client::Request remove(const api::Pod& pod) {
  json body;
  body["apiVersion"] = "v1";
  body["kind"] = "DeleteOptions";
  body["preconditions"]["uid"] = pod.meta.uid.str();
  return {.method = Method::Delete, .path = api::Pod::kind.path(pod.meta.key), .body = api::to_body(body)};
}

client::Request reserve_volume(const api::PersistentVolume& volume, const api::PersistentVolumeClaim& claim) {
  json body;
  body["spec"]["claimRef"] = {{"apiVersion", api::PersistentVolumeClaim::kind.api_version},
                              {"kind", api::PersistentVolumeClaim::kind.name},
                              {"namespace", claim.meta.key.ns.str()},
                              {"name", claim.meta.key.name.str()},
                              {"uid", claim.meta.uid.str()}};
  // Without it, the volume controller takes the reservation for an administrator's, and never clears it.
  if (volume.claim.name.empty()) body["metadata"]["annotations"][api::annotation::bound_by_controller] = "yes";
  return patch_before_binding(api::PersistentVolume::kind, volume.meta, std::move(body));
}

client::Request select_node(const api::PersistentVolumeClaim& claim, const Name& node) {
  json body;
  body["metadata"]["annotations"][api::annotation::selected_node] = node.str();
  return patch_before_binding(api::PersistentVolumeClaim::kind, claim.meta, std::move(body));
}

}  // namespace berth::controller::pods::requests
