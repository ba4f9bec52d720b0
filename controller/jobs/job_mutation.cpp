#include <nlohmann/json.hpp>

#include "controller/jobs/claim.h"
#include "controller/jobs/job_patch.h"
#include "controller/jobs/job_review.h"
#include "controller/jobs/marks.h"
#include "controller/jobs/topology_rules.h"
#include "controller/writes/calls.h"

namespace berth::controller {
namespace {

using api::JobKind;
using api::PodSetSite;
using nlohmann::json;

bool names_scheduler(const PodSetSite& site, const config::Scheduler& scheduler) {
  return site.written["spec"]["schedulerName"].text() == scheduler.name.str();
}

std::vector<json> claim_ops(const JobKind& kind, Json job, const config::Scheduler& scheduler) {
  const std::vector<PodSetSite> sites = written_pod_sets(kind, job);
  std::vector<Json> specs;
  std::vector<json> ops;
  for (const PodSetSite& site : sites) {
    specs.push_back(site.written["spec"]);
    if (!names_scheduler(site, scheduler))
      ops.push_back(add_op(site.pointer + "/spec/schedulerName", scheduler.name.str()));
  }
  return may_claim(job, specs, scheduler) ? ops : std::vector<json>{};
}

std::vector<json> index_offset_ops(const JobKind& kind, Json job) {
  std::vector<json> ops;
  for (const PodSetSite& site : written_pod_sets(kind, job)) {
    if (!api::holds(site.rule->follows_a_leader, site.scope())) continue;
    json metadata = site.written["metadata"] ? json::parse(site.written["metadata"].dump()) : json::object();
    if (site.written["metadata"]["annotations"][topology_key::index_offset]) continue;
    metadata["annotations"][topology_key::index_offset] = "1";
    ops.push_back(add_op(site.pointer + "/metadata", std::move(metadata)));
  }
  return ops;
}

// Only a job that was claimed is claimed again: some operators refuse any change of scheduler.
std::vector<json> reclaim_ops(const JobKind& kind, const Review& review, const config::Scheduler& scheduler) {
  const auto is_claimed = [&](const PodSetSite& site) { return names_scheduler(site, scheduler); };
  if (std::ranges::none_of(written_pod_sets(kind, review.old_object), is_claimed)) return {};
  return claim_ops(kind, review.object, scheduler);
}

std::vector<json> queueing_ops(const JobKind& kind, Json job, const JobSetting& setting,
                               const config::Configuration& config) {
  if (!is_queued_on_arrival(kind, job, setting, config)) return {};
  std::vector<json> ops;
  if (mark::queue_name.in(job).text().empty()) {
    if (!setting.inherited_queue.empty()) {
      ops.push_back(set_queue_op(job, setting.inherited_queue));
    } else if (setting.terms.has_default_queue) {
      ops.push_back(set_queue_op(job, default_queue_name));
    }
  }
  ops.push_back(set_field_op(kind.suspend, kind.suspend.objects_on_the_way(job), true));
  for (json& op : unless_malformed([&] { return claim_ops(kind, job, config.scheduler); }))
    ops.push_back(std::move(op));
  return ops;
}

}  // namespace

Verdict mutate_job(const Review& review, const JobSetting& setting, const config::Configuration& config) {
  const Json job = review.object;
  const JobKind* kind = kind_of(review, config);
  if (kind == nullptr || !setting.terms.managed || setting.has_queued_ancestor || is_exempt(*kind, job)) return {};
  std::vector<json> ops = review.old_object
                              ? unless_malformed([&] { return reclaim_ops(*kind, review, config.scheduler); })
                              : queueing_ops(*kind, job, setting, config);
  if (ops.empty()) return {};
  for (json& op : unless_malformed([&] { return index_offset_ops(*kind, job); })) ops.push_back(std::move(op));
  return {.patch = to_body(ops)};
}

}  // namespace berth::controller
