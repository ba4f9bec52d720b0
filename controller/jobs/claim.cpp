#include "controller/jobs/claim.h"

#include <algorithm>

#include "api/keys.h"

namespace berth::controller {

bool may_claim(Json object, std::span<const Json> pod_specs, const config::Scheduler& scheduler) {
  // Berth allocates no devices, so pods that claim some stay with the default scheduler.
  const auto is_free = [&](Json spec) {
    const std::string_view named = spec["schedulerName"].text();
    return (named.empty() || named == "default-scheduler" || named == scheduler.name.str()) &&
           spec["resourceClaims"].size() == 0;
  };
  return scheduler.claim_queued_pods &&
         object["metadata"]["annotations"][api::annotation::claim.str()].text() != "false" &&
         std::ranges::all_of(pod_specs, is_free);
}

}  // namespace berth::controller
