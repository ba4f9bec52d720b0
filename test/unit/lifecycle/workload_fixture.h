#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "test/support/fake_cluster.h"

namespace berth::test {

// A cluster with at most one Workload, which the test admits in the Scheduler's place. The LocalQueues `team` and
// `other` of the namespace `ml` lead to the ClusterQueue `shared`, whose one flavor `spot` selects pool=spot.
class WorkloadFixture : public FakeCluster {
 public:
  static constexpr api::Amount one_cpu = 1000;

  WorkloadFixture(config::Configuration configuration, int quota_cpus);

  // `members` is a scrap of the object's top-level members. Only a LocalQueue gets a namespace.
  template <typename Object>
  void put_named(const std::string& name, const std::string& members = "'spec': {}") {
    const std::string ns = std::is_same_v<Object, api::LocalQueue> ? "ml" : "";
    put_json<Object>("'name': '" + name + "', 'namespace': '" + ns + "'", members);
  }
  // `more` is further members of the spec, each followed by a comma.
  void put_cluster_queue(const std::string& more = "");
  void put_local_queue(const std::string& more = "");

  // Admits as many pods as are needed, or only `pods` where a pod set allows fewer. False if no Workload is queued.
  bool admit(std::optional<std::int32_t> pods = {});
  void evict(const Name& reason = api::reason::preempted);

  // Such as `False/Pending`. Empty if there is no such condition.
  std::string condition(const Name& type) const;
  std::string message(const Name& type) const;
  // In whole CPUs.
  std::int64_t charged();

  // The Workload as tests and stand-ins edit it. Each step begins by publishing it.
  std::optional<api::Workload> workload;

 protected:
  // Makes the cluster's Workload equal to `workload`.
  void publish();
  // Gives `workload` the status and does the action, except that a deletion is only marked. False if neither is new.
  bool apply(const lifecycle::WorkloadProgress& progress);

 private:
  int quota_cpus_;
};

}  // namespace berth::test
