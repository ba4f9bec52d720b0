#pragma once

#include <algorithm>

#include "scheduler/gangs/planner.h"
#include "test/support/pod_fixture.h"

namespace berth::test {

using cache::PodSetShape;
using Sets = std::vector<PodSetShape>;

inline PodSketch member(const std::string& name, PodSketch pod, const std::string& workload = "gang",
                        const std::string& set = "main") {
  pod.name = name;
  pod.annotations += (pod.annotations.empty() ? "" : ",") + ("'kueue.x-k8s.io/workload':'" + workload + "'");
  pod.labels += (pod.labels.empty() ? "" : ",") + ("'kueue.x-k8s.io/podset':'" + set + "'");
  return pod;
}

inline PodSetShape set_of(std::int32_t count, const PodSketch& pod, const std::string& name = "main") {
  return {.name = name, .pod = make_pod(member("", pod, "gang", name)), .count = count};
}

// Plans gangs and holds their room, with no Workload or quota.
struct GangFixture : PodFixture {
  using PodFixture::PodFixture;

  auto plan(const Sets& sets) { return scheduler::plan_pods(handle(), sets); }
  // The nodes of all pod sets, sorted. Nothing if they do not fit.
  std::string planned(const Sets& sets) {
    std::vector<std::string> names;
    for (const auto& set : plan(sets).value_or(cache::Plan()).pod_sets) {
      for (const Name& node : set.nodes) names.push_back(node.string());
    }
    std::ranges::sort(names);
    return joined(names);
  }
  void open(const Sets& sets, const cache::Plan& where = {}, const Name& workload = "gang", Time since = {}) {
    nodes.open_gang({.workload = {"default", workload}, .uid = "uid", .reserved_at = since, .pod_sets = sets}, where);
  }
  void admit(const Sets& sets) { open(sets, plan(sets).value()); }
  void close() { nodes.close_gang({"default", "gang"}); }
  std::string empty_nodes() { return fits({.requests = cpu(4)}); }
  void cordon(const std::string& node) { add_node({.name = node, .spec = "'unschedulable':true"}); }
};

inline const PodSketch whole{.requests = cpu(4)};

}  // namespace berth::test
