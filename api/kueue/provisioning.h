// The objects of the admission check that orders a Workload's nodes from an autoscaler.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "api/kueue/conditions.h"
#include "api/kueue/pod_template.h"
#include "api/kueue/queues.h"

namespace berth::api {

inline constexpr std::string_view provisioning_controller = "kueue.x-k8s.io/provisioning-request";
// A job's annotations with this prefix become parameters of its requests.
inline constexpr std::string_view provisioning_parameter_prefix = "provreq.kueue.x-k8s.io/";
inline constexpr Kind pod_templates{"v1", "PodTemplate", "podtemplates"};

namespace annotation {
// On a request: tells it from one of the same name that was made for an earlier quota reservation.
inline const Name made_for = "berth.dev/made-for";
// On a request: a JSON list of the parameters that its job has set, whatever the config says.
inline const Name own_parameters = "berth.dev/own-parameters";
}  // namespace annotation

struct ProvisioningRequestConfig {
  static constexpr Kind kind{kueue_version, "ProvisioningRequestConfig", "provisioningrequestconfigs"};
  static ProvisioningRequestConfig decode(Json json);

  enum class MergePolicy : std::uint8_t { None, IdenticalPodTemplates, IdenticalSchedulingRequirements };

  struct Spec {
    // Whether nodes are ordered for such pods.
    bool manages(const PodTemplate& pod) const;
    bool operator==(const Spec&) const = default;

    Name class_name;
    Labels parameters;
    // Empty for all.
    std::vector<Name> managed_resources;
    std::int32_t backoff_limit_count = 3;
    std::int32_t backoff_base_seconds = 60;
    std::int32_t backoff_max_seconds = 1800;
    // For each key of the pods' node selector, the detail of the request's status that gives its value.
    Labels selector_details;
    MergePolicy merge_policy = MergePolicy::None;
  };

  ObjectMeta meta;
  Spec spec;
};

struct ProvisioningRequest {
  static constexpr Kind kind{"autoscaling.x-k8s.io/v1", "ProvisioningRequest", "provisioningrequests"};
  static ProvisioningRequest decode(Json json);

  ObjectMeta meta;
  // Empty for a request that Kueue made.
  Name made_for;
  Name own_parameters;
  Name class_name;
  Labels parameters;
  Conditions conditions;
  Labels details;
};

}  // namespace berth::api
