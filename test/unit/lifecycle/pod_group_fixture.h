#pragma once

#include <map>
#include <optional>
#include <string>

#include "lifecycle/podgroup/group_plan.h"
#include "test/unit/lifecycle/workload_fixture.h"

namespace berth::test {

// Each string but the name holds members of a JSON object, each followed by a comma.
struct GatedPodSketch {
  std::string name;
  int cpus = 1;
  std::string annotations{};
  std::string labels{};
  std::string spec{};
  std::string queue = "team";
};

// One group of gated pods with its Workload, and stand-ins for the kubelet and the garbage collector. Each decided
// write is stored at once, and the garbage collector never lags.
class PodGroupFixture : public WorkloadFixture {
 public:
  explicit PodGroupFixture(lifecycle::GroupKind kind, int size = 1);

  // As the webhook leaves it.
  void add(const GatedPodSketch& sketch);
  // For a set: creates or replaces its StatefulSet.
  void put_stateful_set(int replicas, int cpus = 1, const std::string& queue = "team");
  void put_parent(const api::ParentType& type, const std::string& object);

  // Berth's steps. Each is false if there was nothing to do.
  bool step_group();
  // Does the pod action at that place, modulo their number.
  bool step_pod_action(std::size_t which = 0);
  bool step_workload();

  // What others do.
  bool step_kubelet();
  void end(const Name& pod, api::GatedPod::Phase phase);
  void remove(const Name& pod);
  void delete_workload();

  // Takes all steps but `admit` until none is left. Pods start and stop only with `kubelet`.
  void settle(bool kubelet = true);
  void run();

  lifecycle::GroupPlan plan() const;
  // Such as `a:running b:gated! c:deleted`, where `!` marks a pod without a finalizer in a group that uses them.
  std::string pod_states() const;
  std::string warning() const;
  // In whole CPUs: what the pods use that have started and are not over.
  std::int64_t used() const;

  std::map<Name, api::GatedPod> pods;
  std::optional<api::PodParent> parent;
  // The Workload as it was created.
  std::string workload_json;
  // Pods whose start may yet be stored.
  std::vector<Name> in_flight;
  // By pod: why the API server keeps refusing writes to it.
  NameMap<Name> refusals;
  // The phase in which `step_kubelet` leaves a deleted pod.
  api::GatedPod::Phase stops_as = api::GatedPod::Phase::Failed;

 private:
  class Writer;

  lifecycle::GroupInputs inputs() const;
  void collect_garbage();

  lifecycle::GroupKind kind_;
  int size_;
  Name lone_uid_;
  int serial_ = 0;
};

}  // namespace berth::test
