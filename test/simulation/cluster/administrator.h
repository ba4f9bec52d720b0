#pragma once

#include <string>
#include <vector>

#include "test/simulation/cluster/stand_in.h"

namespace berth::simulation {

// Sets up nodes, devices, namespaces and queues as the seed has them, and disturbs them during the storm.
// Afterwards it puts back whatever is missing, cordoned or stopped.
class Administrator final : public StandIn {
 public:
  explicit Administrator(World& world);

  // Such a namespace, and its LocalQueue `default`, last until everything is deleted.
  bool has_default_queue(std::string_view ns) const { return ns == default_queue_namespace_; }

  // Each is the name of a ClusterQueue, and of a LocalQueue for it in every namespace.
  const std::vector<std::string>& queues() const { return queues_; }

  void meddle();
  void restore();
  // Deletes all that it has set up, for good.
  void dismantle();

 private:
  bool notice(const Change& change) override { return !world_.stormy && !change.after; }
  void sync() override { create_missing(); }

  void plan_check();
  void plan_device_class();
  void plan_pool(std::string_view pool, bool has_topology, int nodes);
  void plan_queue(const std::string& name, const std::vector<std::string_view>& pools);
  void plan_local_queue(std::string_view ns, std::string_view name, std::string_view cluster_queue);
  void create_missing();
  void reserve();
  void remove_one(std::string_view resource);
  void edit(const Object& object, std::string patch);

  std::vector<std::string> manifests_;
  std::vector<std::string> queues_;
  int reservations_ = 0;
  // Empty if none has one.
  std::string_view default_queue_namespace_;
};

}  // namespace berth::simulation
