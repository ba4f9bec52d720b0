#pragma once

// How both job webhooks read the object under review.

#include <vector>

#include "api/kinds/pod_set_site.h"
#include "controller/jobs/job_webhooks.h"

namespace berth::controller {

// What is malformed is reported once, by api::Job, and must not keep a job from being suspended.
template <typename Read>
auto unless_malformed(Read read) -> decltype(read()) {
  try {
    return read();
  } catch (const DecodeError&) {
    return {};
  }
}

// Null unless it is enabled.
const api::JobKind* kind_of(const Review& review, const config::Configuration& config);
bool is_exempt(const api::JobKind& kind, Json job);
// Whether a new job is to be suspended until it has a Workload of its own.
bool is_queued_on_arrival(const api::JobKind& kind, Json job, const JobSetting& setting,
                          const config::Configuration& config);
// Without those whose template the operator would supply.
std::vector<api::PodSetSite> written_pod_sets(const api::JobKind& kind, Json job);

}  // namespace berth::controller
