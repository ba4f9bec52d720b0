#include "controller/jobs/job_review.h"

#include "api/keys.h"
#include "config/integrations.h"
#include "controller/jobs/ancestry.h"

namespace berth::controller {

using api::JobKind;
using api::Json;
using api::PodSetSite;

const JobKind* kind_of(const Review& review, const config::Configuration& config) {
  const JobKind* kind = config::find_described_kind(config, review.object["apiVersion"].text(), review.kind);
  return kind != nullptr && config.has_framework(kind->framework()) ? kind : nullptr;
}

bool is_exempt(const JobKind& kind, Json job) {
  return unless_malformed([&] { return api::holds(kind.exempt, {.object = job}); });
}

std::vector<PodSetSite> written_pod_sets(const JobKind& kind, Json job) {
  std::vector<PodSetSite> sites = api::find_pod_sets(kind, job);
  std::erase_if(sites, [](const PodSetSite& site) { return !site.written["spec"]; });
  return sites;
}

JobSetting setting_of(const Review& review, const NamespacePolicy& namespaces, const Ancestry& ancestry) {
  api::ObjectMeta meta = api::decode_meta(review.object);
  meta.key.ns = review.key.ns;
  const NamespacePolicy::Terms terms = namespaces.terms_of(meta.key.ns);
  const std::string_view api_version = review.object["apiVersion"].text();
  const informers::Availability availability = ancestry.note_arrival({.api_version = api_version, .kind = review.kind},
                                                                     meta.labels.contains(api::label::queue_name));
  return {terms, ancestry.trace(meta).has_queued_ancestor(), ancestry.belongs_to_job(meta),
          availability == informers::Availability::Forbidden};
}

}  // namespace berth::controller
