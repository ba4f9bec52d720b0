#pragma once

// From one job, group or parent to its Workload or its pods, through the daemon's own webhooks and controllers.

#include <nlohmann/json_fwd.hpp>
#include <span>
#include <string>

#include "api/kinds/job.h"
#include "api/kueue/pod_parent.h"
#include "lifecycle/podgroup/group_pods.h"
#include "simulator/input/submission.h"

namespace berth::simulator {

// Where a method takes a Submission, it sets the Submission's Workload, pods or obstacle.
class DryRunCreate {
 public:
  struct PodManifest {
    lifecycle::GatedPodPtr gated;
    std::string json;
  };

  DryRunCreate(const Destination& to, Notes& notes) : to_(to), notes_(notes) {}

  // These two methods run the webhooks on the JSON. The second is for pods and for their parents.
  void review_job(std::string& json, const Object& source);
  void review_pods(std::string& json, const Object& source);

  bool is_queued(const api::Job& job) const;
  // `json` is what `job` was decoded from.
  void draft_job(const api::Job& job, Json json, Submission& out);
  // A lone pod, or a group of plain ones.
  void draft_pods(std::span<const PodManifest> pods, const Name& workload, Submission& out);
  void draft_set(const api::PodParent& parent, const std::string& json, std::int32_t index, Submission& out);
  void add_unqueued(const api::PodTemplate& pod, const Name& pod_set, std::int32_t count, Submission& out) const;

  // The Workload as the API server would store it.
  cache::Ptr<api::Workload> created(api::Workload workload, const api::ObjectMeta& owner) const;

 private:
  api::Workload decode(const nlohmann::json& workload);
  void draft_group(const lifecycle::GroupInputs& group, const std::function<std::string(const Name&)>& json_of,
                   Submission& out);

  const Destination& to_;
  Notes& notes_;
  JsonParser parser_;
};

}  // namespace berth::simulator
