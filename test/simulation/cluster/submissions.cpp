#include "test/simulation/cluster/submissions.h"

#include "test/simulation/fill.h"
#include "test/simulation/server/patches.h"

namespace berth::simulation {
namespace {

std::string metadata_of(const Submission& asked, const std::string& name) {
  std::string labels;
  if (!asked.queue.empty()) {
    labels = fill(R"("$": "$")", queue_label, asked.queue);
    if (asked.workload_priority > 0)
      labels += fill(R"(, "kueue.x-k8s.io/priority-class": "work-$")", asked.workload_priority);
  }
  return fill(R"({"namespace": "$", "name": "$", "labels": {$},
                  "annotations": {"run-seconds": "$", "berth.dev/claim": "$"}})",
              asked.ns, name, labels, asked.run_seconds, asked.placed);
}

// The webhook gives queued pods their scheduler.
std::string pod_spec_of(const Submission& asked) {
  const int gpus = asked.requests.gpus;
  const std::string claim = fill(R"({"name": "gpus", "resourceClaimTemplateName": "$$"})", template_prefix, gpus);
  return fill(R"({"schedulerName": "$", "priorityClassName": "$", "restartPolicy": "Never",
                  "containers": [{"name": "main", "resources": {"requests": {"cpu": "$"$}}}]$})",
              asked.placed && asked.queue.empty() ? "berth" : "default-scheduler",
              asked.pod_priority > 0 ? fill("pods-$", asked.pod_priority) : "", asked.requests.cpus,
              gpus > 0 && !asked.has_claim ? fill(R"(, "example.com/gpu": "$")", gpus) : "",
              gpus > 0 && asked.has_claim ? fill(R"(, "resourceClaims": [$])", claim) : "");
}

}  // namespace

Habits Habits::draw(Dice& dice, bool has_devices) {
  return {.endless = dice.one_of({10, 10, 70}),
          .with_gpus = has_devices ? dice.one_of({60, 90}) : dice.one_of({0, 30, 60}),
          .with_pod_priority = dice.one_of({20, 70}),
          .with_claim = has_devices ? dice.one_of({0, 60, 100}) : 0};
}

Submission Submission::draw(Dice& dice, const Habits& habits, std::string ns, std::string queue) {
  return {.ns = std::move(ns),
          .queue = std::move(queue),
          .requests = {dice.one_of({1, 1, 1, 2, 2, 3, 4}), dice.percent(habits.with_gpus) ? dice.between(1, 2) : 0},
          .run_seconds = dice.percent(habits.endless) ? 0 : dice.between(1, 50),
          .workload_priority = dice.between(0, 2),
          .pod_priority = dice.percent(habits.with_pod_priority) ? dice.between(1, 2) : 0,
          .placed = dice.percent(90),
          .has_claim = habits.with_claim > 0 && dice.percent(habits.with_claim)};
}

std::string Submission::job(const std::string& name, int parallelism, int completions) const {
  return fill(R"({"apiVersion": "batch/v1", "kind": "Job", "metadata": $, "spec": {
      "parallelism": $, "completions": $, "suspend": false, "template": {"spec": $,
      "metadata": {"labels": {"batch.kubernetes.io/job-name": "$"}, "annotations": {"run-seconds": "$"}}}}})",
              metadata_of(*this, name), parallelism, completions, pod_spec_of(*this), name, run_seconds);
}

std::string Submission::pod(const std::string& name) const {
  return fill(R"({"apiVersion": "v1", "kind": "Pod", "metadata": $, "spec": $})", metadata_of(*this, name),
              pod_spec_of(*this));
}

std::string Submission::group_member(const std::string& name, const std::string& group, std::string_view role,
                                     int size) const {
  return with_merge_patch(pod(name), fill(R"({"metadata": {"labels": {"$": "$", "$": "$"},
                                              "annotations": {"kueue.x-k8s.io/pod-group-total-count": "$"}}})",
                                          group_label, group, role_label, role, size));
}

std::string Submission::service_member(const std::string& name, const std::string& service) const {
  return with_merge_patch(
      pod(name),
      fill(R"({"metadata": {"labels": {"$": "$"}}, "spec": {"restartPolicy": "Always"}})", service_label, service));
}

}  // namespace berth::simulation
