#include "controller/jobs/job_review.h"

#include "api/keys.h"
#include "config/integrations.h"
#include "controller/jobs/ancestry.h"
#include "controller/jobs/marks.h"

namespace berth::controller {

using api::JobKind;
using api::PodSetSite;

const JobKind* kind_of(const Review& review, const config::Configuration& config) {
  const JobKind* kind = config::find_described_kind(config, review.object["apiVersion"].text(), review.kind);
  return kind != nullptr && config.has_framework(kind->framework()) ? kind : nullptr;
}

bool is_exempt(const JobKind& kind, Json job) {
  return unless_malformed([&] { return api::holds(kind.exempt, {.object = job}); });
}

bool is_queued_on_arrival(const JobKind& kind, Json job, const JobSetting& setting,
                          const config::Configuration& config) {
  if (!setting.terms.managed || setting.has_queued_ancestor || is_exempt(kind, job)) return false;
  if (!mark::queue_name.in(job).text().empty() || !setting.inherited_queue.empty()) return true;
  return !setting.belongs_to_job && setting.terms.queues_unlabelled(config);
}

std::vector<PodSetSite> written_pod_sets(const JobKind& kind, Json job) {
  std::vector<PodSetSite> sites = api::find_pod_sets(kind, job);
  std::erase_if(sites, [](const PodSetSite& site) { return !site.written["spec"]; });
  return sites;
}

JobSetting setting_of(const Review& review, const NamespacePolicy& namespaces, const Ancestry& ancestry,
                      const config::Configuration& config) {
  api::ObjectMeta meta = api::decode_meta(review.object);
  meta.key.ns = review.key.ns;
  const NamespacePolicy::Terms terms = namespaces.terms_of(meta.key.ns);
  const std::string_view api_version = review.object["apiVersion"].text();
  const informers::Availability availability = ancestry.note_arrival({.api_version = api_version, .kind = review.kind},
                                                                     meta.labels.contains(api::label::queue_name));
  Ancestry::Lineage lineage;
  if (const JobKind* kind = meta.controller ? kind_of(review, config) : nullptr) {
    api::Job job = api::Job::decode(*kind, review.object);
    job.meta.key.ns = meta.key.ns;
    if (!review.old_object) job.meta.created = {};
    lineage = ancestry.trace(job);
  } else {
    lineage = ancestry.trace(meta, review.kind);
  }
  return {.terms = terms,
          .has_queued_ancestor = lineage.has_queued_ancestor(),
          .belongs_to_job = !lineage.is_uncounted && ancestry.belongs_to_job(meta, review.kind),
          .is_forbidden = availability == informers::Availability::Forbidden,
          .is_served = availability == informers::Availability::Listed,
          .inherited_queue = lineage.inherited_queue};
}

}  // namespace berth::controller
