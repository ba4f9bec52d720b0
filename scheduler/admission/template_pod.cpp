#include "scheduler/admission/template_pod.h"

#include "api/keys.h"
#include "cache/queues/filing.h"

namespace berth::scheduler {
namespace {

using api::Name;

// The Job controller gives its pods this label as well, and users select on it.
void add_job_name(api::Labels& labels) {
  static const Name bare = "job-name";
  if (Name job = labels.get(api::label::job_name); !job.empty()) labels[bare] = std::move(job);
}

}  // namespace

api::Pod pod_from(const api::PodTemplate& source, const Name& ns, api::Amendable amended,
                  const cache::QueueCatalog& catalog) {
  if (const api::RuntimeClass* runtime = catalog.runtime_classes.named(source.runtime_class)) {
    amended.merge({.node_selector = runtime->spec.node_selector, .tolerations = runtime->spec.tolerations});
  }
  add_job_name(amended.labels);

  api::Pod pod = source.pod;
  pod.meta.key.ns = ns;
  pod.meta.labels = std::move(amended.labels);
  pod.node_selector = std::move(amended.node_selector);
  pod.tolerations = std::move(amended.tolerations);
  if (const api::PriorityClass* rank = catalog.priority_class_of(source)) {
    pod.priority = rank->value;
    pod.may_preempt &= rank->may_preempt;
  }
  pod.set_resources(cache::real_resources(source, ns, catalog));
  return pod;
}

}  // namespace berth::scheduler
