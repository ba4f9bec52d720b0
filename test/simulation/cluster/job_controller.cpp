#include "test/simulation/cluster/stand_in.h"
#include "test/simulation/fill.h"
#include "test/simulation/server/patches.h"

namespace berth::simulation {
namespace {

constexpr Actor job_controller_actor = "job-ctrl";
constexpr int backoff_limit = 2;

class JobController final : public StandIn {
 public:
  explicit JobController(World& world) : StandIn(world) {}

 private:
  struct Tally {
    int succeeded = 0;
    int failed = 0;
  };

  bool notice(const Change& change) override {
    const Pod* pod = change.now<Pod>();
    if (pod != nullptr && pod->has_ended() && change.was<Pod>()->is_live() && !pod->owners.empty()) {
      Tally& tally = counts_[pod->owners.front()];
      ++(pod->phase == "Succeeded" ? tally.succeeded : tally.failed);
    }
    return change.is<Job>() || (change.is<Pod>() && !change.object().owners.empty()) ||
           change.object().key.resource == "namespaces";
  }

  void sync() override {
    const std::vector<Ptr<Pod>> pods = world_.store.all<Pod>();
    for (const Ptr<Job>& job : world_.store.all<Job>()) {
      if (job->deleted || job->finished) continue;
      std::vector<Ptr<Pod>> active;
      for (const Ptr<Pod>& pod : pods) {
        if (pod->is_owned_by(*job) && pod->is_live()) active.push_back(pod);
      }
      sync(*job, std::move(active));
    }
  }

  void sync(const Job& job, std::vector<Ptr<Pod>> active) {
    const Tally tally = counts_[job.uid];
    std::string_view ending;
    if (tally.succeeded >= job.completions) ending = "Complete";
    if (tally.failed > backoff_limit) ending = "Failed";
    const bool runs = ending.empty() && !job.suspended;
    const int wanted = runs ? std::min(job.parallelism, job.completions - tally.succeeded) : 0;

    for (; std::ssize(active) > wanted; active.pop_back()) {
      world_.store.remove(job_controller_actor, active.back()->key, active.back()->uid);
    }
    int count = static_cast<int>(active.size());
    while (count < wanted && create_pod(job)) ++count;

    const auto ready = std::ranges::count(active, "Running", &Pod::phase);
    const bool starts = runs && !job.has_start_time;
    if (!starts && ending.empty() && job.active == count && job.ready == ready && job.succeeded == tally.succeeded)
      return;
    std::string status = fill(R"("active": $, "ready": $, "succeeded": $)", count, ready, tally.succeeded);
    if (starts) status += fill(R"(, "startTime": "$")", world_.clock.timestamp());
    if (!ending.empty()) status += fill(R"(, "conditions": [{"type": "$", "status": "True"}])", ending);
    world_.store.patch(job_controller_actor, job.key, {.body = fill(R"({"status": {$}})", status), .of_status = true});
  }

  bool create_pod(const Job& job) {
    const std::string identity =
        fill(R"({"apiVersion": "v1", "kind": "Pod", "metadata": {"namespace": "$", "name": "$-$",
        "ownerReferences": [{"apiVersion": "batch/v1", "kind": "Job", "name": "$", "uid": "$", "controller": true}]}})",
             job.key.ns, job.key.name, ++pods_made_, job.key.name, job.uid);
    return world_.store.create(job_controller_actor, with_merge_patch(job.pod_template, identity)).status ==
           client::status::ok;
  }

  // By the Job's UID.
  std::map<std::string, Tally> counts_;
  int pods_made_ = 0;
};

}  // namespace

std::unique_ptr<StandIn> make_job_controller(World& world) { return std::make_unique<JobController>(world); }

}  // namespace berth::simulation
