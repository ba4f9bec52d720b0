#include "api/kueue/gated_pod.h"

#include <fmt/core.h>
#include <openssl/sha.h>

#include <algorithm>
#include <array>

#include "api/keys.h"
#include "api/kueue/workload.h"

namespace berth::api {
namespace {

using Phase = GatedPod::Phase;
using Stop = GatedPod::Stop;

Phase decode_phase(std::string_view phase) {
  if (phase == "Succeeded") return Phase::Succeeded;
  if (phase == "Failed") return Phase::Failed;
  return phase == "Running" ? Phase::Running : Phase::Pending;
}

void decode_progress(Json json, GatedPod& pod) {
  const Json status = json["status"];
  for (const Json each : json["spec"]["schedulingGates"].items()) {
    pod.gated |= each["name"].text() == admission_gate.str();
  }
  pod.workload = json["metadata"]["annotations"][annotation::workload.str()].name();
  pod.phase = decode_phase(status["phase"].text());
  pod.message = status["message"].name();
  pod.grace = std::chrono::seconds{json["metadata"]["deletionGracePeriodSeconds"].integer()};
  for (const Json condition : status["conditions"].items()) {
    if (condition["status"].text() != "True") continue;
    pod.ready |= condition["type"].text() == "Ready";
    pod.is_termination_target |= condition["type"].text() == GatedPod::termination_target.str();
  }
}

// The last sign of life that its kubelet has recorded.
std::optional<Time> ended_at(Json status) {
  std::optional<Time> last;
  for (const Json container : status["containerStatuses"].items())
    last = std::max(last, container["state"]["terminated"]["finishedAt"].time());
  for (const Json condition : status["conditions"].items()) {
    const std::string_view type = condition["type"].text();
    if (type == "Ready" || type == "PodReadyToStartContainers")
      last = std::max(last, condition["lastTransitionTime"].time());
  }
  return last;
}

Json true_condition(Json status, std::string_view type) {
  for (const Json condition : status["conditions"].items()) {
    if (condition["type"].text() == type && condition["status"].text() == "True") return condition;
  }
  return {};
}

Stop decode_stop(Json status, const GatedPod& pod) {
  // Once a deleted pod has ended, its kubelet deletes it again, which moves the deletion's time to then.
  constexpr std::chrono::seconds kubelet_delay{5};
  const Json disruption = true_condition(status, "DisruptionTarget");
  if (disruption["reason"].text() == "TerminationByKubelet") return Stop::Told;
  if (!pod.meta.deleted || true_condition(status, GatedPod::ended_by_itself.str())) return Stop::Untold;
  // A pod that has ended is deleted without a grace period.
  if (pod.is_termination_target || !pod.has_ended() || pod.grace > Duration{}) return Stop::Told;
  const std::optional<Time> ended = ended_at(status);
  if (!ended) return Stop::Unclear;
  // A drain marks pods that have ended too.
  if (const std::optional<Time> told = disruption["lastTransitionTime"].time(); told && told != ended)
    return told < ended ? Stop::Told : Stop::Untold;
  return *pod.meta.deleted > *ended + kubelet_delay ? Stop::Untold : Stop::Unclear;
}

// A ReplicaSet is named after its Deployment and its template's hash.
Name deployment_of(const ObjectMeta& pod) {
  static const Name hash_label = "pod-template-hash";
  const std::string suffix = fmt::format("-{}", pod.labels.get(hash_label).str());
  const std::string_view set = pod.controller ? pod.controller->name.str() : "";
  return set.ends_with(suffix) ? set.substr(0, set.size() - suffix.size()) : "";
}

void decode_group_index(GatedPod& pod) {
  const Name index = pod.meta.labels.get(label::lws_group);
  pod.group_index = parse_positive(index.str()).value_or(0);
  if (pod.group_index > 0 || index.str() == "0") return;
  pod.parent_name = {};
  pod.problem = fmt::format("metadata.labels[{}]: must be the number of its group", label::lws_group.str());
}

void decode_parent(Json notes, GatedPod& pod) {
  pod.parent = parent_type::of_framework(notes[annotation::suspending_parent.str()].text());
  if (pod.parent == &parent_type::deployment) {
    pod.parent_name = deployment_of(pod.meta);
  } else if (pod.parent == &parent_type::stateful_set) {
    if (pod.meta.controller && pod.meta.controller->is(pod.parent->kind)) pod.parent_name = pod.meta.controller->name;
  } else if (pod.parent == &parent_type::leader_worker_set) {
    pod.parent_name = pod.meta.labels.get(label::lws_name);
    pod.follows_leader = static_cast<bool>(notes["leaderworkerset.sigs.k8s.io/leader-name"]);
    decode_group_index(pod);
  }
}

void decode_membership(Json json, GatedPod& pod) {
  const Json notes = json["metadata"]["annotations"];
  pod.role = notes[annotation::role.str()].name();
  pod.group = group_name_of(json);
  pod.group_size = parse_positive(notes[annotation::group_size.str()].text());
  pod.fast_admission = notes[annotation::fast_admission.str()].text() == "true";
  pod.serving = notes[annotation::serving.str()].text() == "true";
  pod.retriable = notes[annotation::retriable.str()].text() != "false";
  pod.gated_by = notes[annotation::admission_gated_by.str()].name();
  pod.prebuilt_workload = notes[label::prebuilt_workload.str()].name();
  if (pod.prebuilt_workload.empty()) pod.prebuilt_workload = pod.meta.labels.get(label::prebuilt_workload);
  decode_parent(notes, pod);
}

void decode_needs(Json json, GatedPod& pod) {
  PodTemplate whole = PodTemplate::decode(json);
  if (!whole.problem.empty()) pod.problem = whole.problem;
  pod.scheduler_name = whole.pod.scheduler_name;
  pod.priority_class = whole.priority_class;
  pod.requests = std::move(whole.pod.requests);
  if (!pod.gated) return;
  pod.info = std::move(whole.info);
  pod.info.annotations.erase("kubectl.kubernetes.io/last-applied-configuration");
  pod.node_selection_hash = whole.node_selection_hash;
  for (const ClaimedVolume& volume : whole.pod.rules().claims) {
    if (!volume.ephemeral) pod.claims.push_back(volume.name);
  }
}

std::string or_null(Json value) {
  const bool empty = !value || ((value.is_list() || value.is_object()) && value.size() == 0);
  return empty ? "null" : value.dump();
}

std::string containers_shape(Json containers) {
  std::string list;
  for (const Json each : containers.items()) {
    list += fmt::format(R"({}{{"ports":{},"resources":{{"requests":{}}}}})", list.empty() ? "[" : ",",
                        or_null(each["ports"]), or_null(each["resources"]["requests"]));
  }
  return list.empty() ? "null" : list + "]";
}

}  // namespace

GatedPod GatedPod::decode(Json json) {
  GatedPod pod{.meta = decode_meta(json)};
  decode_progress(json, pod);
  pod.stop = decode_stop(json["status"], pod);
  decode_membership(json, pod);
  decode_needs(json, pod);
  return pod;
}

void GatedPod::recall(const GatedPod& earlier) {
  if (earlier.stop == Stop::Told) stop = Stop::Told;
  if (earlier.has_succeeded() && !has_succeeded()) stop = Stop::RecalledUntold;
}

Name GatedPod::queue() const { return meta.labels.get(label::queue_name); }

std::string_view group_name_of(Json pod) {
  const std::string_view noted = pod["metadata"]["annotations"][label::group_name.str()].text();
  return noted.empty() ? pod["metadata"]["labels"][label::group_name.str()].text() : noted;
}

std::vector<ShapePart> shape_of(Json spec) {
  std::vector<ShapePart> shape;
  for (const std::string_view field : {"containers", "initContainers"}) {
    shape.push_back({field, containers_shape(spec[field])});
  }
  for (const std::string_view field : {"nodeSelector", "overhead", "priority", "resourceClaims", "runtimeClassName",
                                       "tolerations", "topologySpreadConstraints"}) {
    shape.push_back({field, or_null(spec[field])});
  }
  shape.push_back({"affinity", spec["affinity"] ? spec["affinity"].dump() : "null"});
  if (spec["resources"]) shape.push_back({"resources", or_null(spec["resources"]["requests"])});
  std::ranges::sort(shape, {}, &ShapePart::field);
  return shape;
}

std::string role_hash(Json spec) {
  std::string fields;
  for (const auto& [field, value] : shape_of(spec)) {
    fields += fmt::format(R"({}"{}":{})", fields.empty() ? "" : ",", field, value);
  }
  const std::string shape = fmt::format(R"({{"spec":{{{}}}}})", fields);
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256(reinterpret_cast<const unsigned char*>(shape.data()), shape.size(), digest.data());
  return fmt::format("{:02x}{:02x}{:02x}{:02x}", digest[0], digest[1], digest[2], digest[3]);
}

}  // namespace berth::api
