#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "api/core/extended_resource_claim.h"
#include "api/core/pod_rules.h"
#include "api/meta.h"
#include "api/node_selection.h"
#include "api/pod_resources.h"

namespace berth::api {

// What a namespace's ResourceQuota reads of a pod, besides its requests.
struct PodLimits {
  // By every container.
  struct Stated {
    bool cpu = true;
    bool memory = true;

    bool operator==(const Stated&) const = default;
  };

  Amount cpu = 0;
  Amount memory = 0;
  Amount ephemeral_storage = 0;
  Stated requested;
  Stated limited;

  bool operator==(const PodLimits&) const = default;
};

// What the scopes of a ResourceQuota read of a pod.
struct PodScopes {
  Name priority_class;
  // It has `activeDeadlineSeconds`.
  bool terminating = false;
  bool best_effort = false;
  bool cross_namespace_affinity = false;

  auto operator<=>(const PodScopes&) const = default;
};

// Whether a pod ends by itself, going by its `restartPolicy` and `activeDeadlineSeconds`.
enum class Lifetime : std::uint8_t {
  // A template that leaves the policy to its controller.
  Unstated,
  Finite,
  Endless,
};

// What placement needs of a pod. A bound pod keeps only what bears on other pods: no selectors, tolerations or images.
struct Pod {
  static constexpr Kind kind{"v1", "Pod", "pods"};
  // Never throws for a pod that has a name: what cannot be read goes into `problem`.
  static Pod decode(Json json);
  // The pod of a PodTemplateSpec, without name, namespace or the API server's defaults. Throws DecodeError.
  static Pod from_template(Json json);

  // Sets what the pod takes from a node.
  void set_resources(const PodResources& resources);
  const PodRules& rules() const { return rare ? *rare : no_rules; }
  // Null when the pod has none.
  const NodeSelector* required_node_affinity() const;
  bool has_resource_claims() const { return !rules().resource_claims.empty(); }
  // ResourceClaims or PersistentVolumeClaims.
  bool has_claims() const { return has_resource_claims() || !rules().claims.empty(); }
  // For a template.
  bool lacks_a_claim_template() const;
  // Whether it stands for pods that do not exist yet.
  bool is_template() const { return meta.key.name.empty(); }
  // The claim behind one of its volumes. Empty for a template's ephemeral volume.
  Name claim_name(const ClaimedVolume& volume) const;

  ObjectMeta meta;
  Name scheduler_name;
  // The filters read the fields from here to `rare` for every waiting pod, so those share CPU cache lines.
  Name node_name;
  // The node that Berth has had its own scheduler bind it to.
  Name ungated_to;
  std::int32_t priority = 0;
  bool gated = false;
  // The pod's only gate is the topology gate, which Berth removes once it has chosen a node.
  bool awaits_ungating = false;
  // The pod belongs to an elastic job, and is still behind that job's gate.
  bool is_elastic = false;
  bool awaits_a_place = false;
  bool may_preempt = true;
  // Whether a scheduler has marked it as the victim of a preemption.
  bool preempted = false;
  Resources requests;
  Labels node_selector;
  std::vector<Toleration> tolerations;
  // Null for most pods: read it through `rules()`.
  std::shared_ptr<const PodRules> rare;
  Lifetime lifetime = Lifetime::Unstated;
  PodLimits limits;
  PodScopes scopes;
  // For the resource score, in which a container that requests neither still counts for a little.
  Amount scored_cpu = 0;
  Amount scored_memory = 0;
  // One for each container.
  std::vector<Name> images;
  // For the claim that the pod needs if its node has those resources as devices. Empty for a template.
  std::vector<ExtendedRequest> extended_requests;
  // The Workload, in the pod's namespace, and the pod set that it belongs to. Empty for an unqueued pod. The pods of
  // an elastic job all name its first slice: see Workload::gang.
  Name workload;
  Name pod_set;
  // Why the pod cannot be judged. Such a pod is never bound; if it is bound already, its node takes no more.
  Name problem;
  Time started = Time::max();
  // What the status of an unbound pod says.
  Name nominated_node;
  Name waiting_reason;
  Name waiting_message;

 private:
  static inline const PodRules no_rules;
};

using PodPtr = std::shared_ptr<const Pod>;

// A Pod's `workload`, from its JSON.
Name workload_named_by(Json pod);

}  // namespace berth::api
