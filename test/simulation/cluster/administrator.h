#pragma once

#include <array>
#include <string>
#include <vector>

#include "test/simulation/cluster/stand_in.h"

namespace berth::simulation {

// Sets up nodes, namespaces and queues as the seed has them, and disturbs them during the storm.
// Afterwards it puts back whatever is missing, cordoned or stopped.
class Administrator final : public StandIn {
 public:
  static constexpr std::array<std::string_view, 2> namespaces{"east", "west"};

  explicit Administrator(World& world);

  // Each is the name of a ClusterQueue, and of a LocalQueue for it in every namespace.
  const std::vector<std::string>& queues() const { return queues_; }

  void meddle();
  void restore();
  // Deletes all that it has set up, for good.
  void dismantle();

 private:
  bool notice(const Change& change) override { return !world_.stormy && !change.after; }
  void sync() override { create_missing(); }

  void plan_pool(std::string_view pool, bool has_topology);
  void plan_queue(const std::string& name, const std::vector<std::string_view>& pools);
  void create_missing();
  void remove_one(std::string_view resource);
  void edit(const Object& object, std::string patch);

  std::vector<std::string> manifests_;
  std::vector<std::string> queues_;
};

}  // namespace berth::simulation
