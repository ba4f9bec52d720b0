#include "api/core/declared_features.h"

#include <algorithm>
#include <array>
#include <string_view>

namespace berth::api {
namespace {

// Whether `test` holds for an entry of that list in any container.
bool in_any_container(Json spec, std::string_view list, bool (*test)(Json entry)) {
  for (const Json containers : {spec["initContainers"], spec["containers"]}) {
    for (const Json container : containers.items()) {
      for (const Json entry : container[list].items()) {
        if (test(entry)) return true;
      }
    }
  }
  return false;
}

bool restarts_all_containers(Json spec) {
  return in_any_container(spec, "restartPolicyRules",
                          [](Json rule) { return rule["action"].text() == "RestartAllContainers"; });
}

bool has_own_users_on_host_network(Json spec) {
  return spec["hostNetwork"].boolean() && !spec["hostUsers"].boolean(true);
}

bool has_bind_mount_options(Json spec) {
  return in_any_container(spec, "volumeMounts", [](Json mount) { return mount["bindMountOptions"].size() > 0; });
}

struct NodeFeature {
  std::string_view name;
  bool (*is_needed_by)(Json spec);
};

// Those of Kubernetes 1.37. Its others bear only on the update of a running pod.
constexpr std::array node_features{NodeFeature{"RestartAllContainersOnContainerExits", restarts_all_containers},
                                   NodeFeature{"UserNamespacesHostNetworkSupport", has_own_users_on_host_network},
                                   NodeFeature{"VolumeBindMountOptions", has_bind_mount_options}};

DeclaredFeatures features_where(const auto& test) {
  unsigned bits = 0;
  for (const NodeFeature& feature : node_features) bits = (bits << 1U) | (test(feature) ? 1U : 0U);
  return static_cast<DeclaredFeatures>(bits);
}

}  // namespace

DeclaredFeatures features_declared_by(Json node_status) {
  const auto names = node_status["declaredFeatures"].list([](Json name) { return name.text(); });
  return features_where([&](const NodeFeature& feature) { return std::ranges::count(names, feature.name) > 0; });
}

DeclaredFeatures features_needed_by(Json pod_spec) {
  return features_where([&](const NodeFeature& feature) { return feature.is_needed_by(pod_spec); });
}

}  // namespace berth::api
