#pragma once

#include <string>
#include <vector>

#include "test/simulation/berth/webhooks.h"
#include "test/simulation/cluster/stand_in.h"
#include "test/simulation/cluster/submissions.h"

namespace berth::simulation {

// Keeps pods that never end running, queued or not, as a Deployment does: for each that is lost it makes a new one.
class Services final : public StandIn {
 public:
  Services(World& world, const Webhooks& webhooks) : StandIn(world), webhooks_(webhooks) {}

  void add(std::string name, int replicas, Submission submission);
  // Deletes their pods, for good.
  void end_all();

 private:
  struct Service {
    std::string name;
    int replicas = 0;
    Submission submission;
  };

  bool notice(const Change& change) override { return !change.object().label(service_label).empty(); }
  void sync() override;

  const Webhooks& webhooks_;
  std::vector<Service> services_;
  int pods_made_ = 0;
};

}  // namespace berth::simulation
