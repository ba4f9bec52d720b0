#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "test/support/fake_cluster.h"

namespace berth::test {

// Each string but the names holds the members of a JSON object or array, without the brackets.
struct NodeSketch {
  std::string name{};
  // Its hostname label is added.
  std::string labels{};
  // Where it says nothing: 4 CPUs, 8Gi and 110 pods.
  std::string allocatable{};
  std::string spec{};
  std::string images{};
};

struct PodSketch {
  std::string name = "probe";
  std::string node{};
  int priority = 0;
  std::string requests{};
  std::string labels{};
  std::string spec{};
  std::string ports{};
  std::string annotations{};
  std::string meta{};
  std::string status{};
  std::string ns = "default";
};

std::shared_ptr<const api::Node> make_node(const NodeSketch& sketch);
api::PodPtr make_pod(const PodSketch& sketch);

inline const std::string host = "kubernetes.io/hostname";
inline const std::string zone = "topology.kubernetes.io/zone";
inline const std::string terminating = "'deletionTimestamp':'2026-01-01T00:00:00Z'";

std::string cpu(int count);
std::string in_zone(std::string_view name);
std::string app(std::string_view name);
// The members of an affinity term or a spread constraint.
std::string pods_of(std::string_view name, std::string_view key, std::string_view more = {});
std::string near(std::string_view term);
std::string apart(std::string_view term);
std::string spread(std::string_view term, int skew = 1, std::string_view when = "DoNotSchedule");
std::string mounting(std::string_view claim);

// Builds nodes and pods from sketches, and places the pods. Its clock starts at zero.
struct PodFixture : FakeCluster {
  PodFixture() : PodFixture({}, {}) {}
  explicit PodFixture(const std::vector<NodeSketch>& node_sketches, const std::vector<PodSketch>& pod_sketches = {});

  void add_node(const NodeSketch& node) { put(make_node(node)); }
  api::PodPtr add_pod(const PodSketch& sketch);
  void remove_pod(const Name& name) { erase<api::Pod>({"default", name}); }

  // The names of the nodes that pass every filter, in the order of their adding.
  std::string fits(const PodSketch& sketch);
  // Runs the scheduler until it has nothing left to do.
  scheduler::Decisions settle();
  // Adds the pod and settles. Returns its node, or nothing.
  std::string place(const PodSketch& sketch);

  scheduler::Handle handle() { return scheduling_context().handle(); }
};

std::string joined(const std::vector<std::string>& words);

}  // namespace berth::test
