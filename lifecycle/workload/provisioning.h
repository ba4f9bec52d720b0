// Answers the admission checks that order nodes through a ProvisioningRequest.
#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "cache/quota/workload_info.h"
#include "lifecycle/workload/provisioning_request.h"

namespace berth::lifecycle {

struct ProvisioningInputs {
  const cache::WorkloadInfo& entry;
  const cache::QueueCatalog& catalog;
  // The requests that the Workload controls.
  std::span<const cache::Ptr<api::ProvisioningRequest>> requests;
  // For an elastic job: the slice that it runs under, or null, and the requests of the slices before that.
  const api::Workload* present_slice = nullptr;
  std::span<const cache::Ptr<api::ProvisioningRequest>> earlier_requests{};
  // Why the last attempt to create a request failed. Usually empty.
  std::string_view refusal{};
  // How long a Workload holds quota for a request that no autoscaler accepts.
  Duration patience{};
  Time now{};
};

// The next write. At most one of the first three is set.
struct ProvisioningStep {
  const api::ProvisioningRequest* needless = nullptr;
  // The states of all the Workload's provisioning checks, if any has changed.
  std::vector<api::CheckState> states{};
  std::optional<RequestDraft> missing{};
  // When the answer may change by itself.
  std::optional<Time> due{};
};

ProvisioningStep next_provisioning_step(const ProvisioningInputs& inputs);

// The conditions of a provisioning check, once it is known whether the API server serves its requests to Berth.
api::Conditions conditions_of(const api::AdmissionCheck& check, bool has_config, bool has_requests, Time now);

}  // namespace berth::lifecycle
