// What a provisioning check asks an autoscaler for: a ProvisioningRequest and its PodTemplates.
#pragma once

#include <cstdint>
#include <nlohmann/json_fwd.hpp>
#include <vector>

#include "api/kueue/provisioning.h"
#include "api/kueue/workload.h"
#include "cache/quota/catalog.h"

namespace berth::lifecycle {

// A request as far as it can be told without the Workload's JSON, which has the templates and the annotations.
struct RequestDraft {
  struct PodSet {
    // The position in the Workload.
    std::size_t index = 0;
    std::int32_t count = 0;
    NameMap<Name> flavors;
  };

  Name name;
  // Differs from one quota reservation of the Workload to the next, which the name may not.
  Name made_for;
  const api::ProvisioningRequestConfig* config = nullptr;
  std::vector<PodSet> pod_sets;
};

// The objects to create, in this order. `stored` is the Workload's JSON. Throws DecodeError.
std::vector<nlohmann::json> build_request(const RequestDraft& draft, const api::Workload& workload, Json stored,
                                          const cache::QueueCatalog& catalog);

// Whether the request was made with the config's present class and parameters.
bool is_made_by(const api::ProvisioningRequestConfig& config, const api::ProvisioningRequest& request);

}  // namespace berth::lifecycle
