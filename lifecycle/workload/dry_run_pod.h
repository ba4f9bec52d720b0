#pragma once

// The pod that Berth creates as a dry run, to learn what a pod set's pods would be, and what the reply says.

#include <nlohmann/json.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "api/kueue/pod_changes.h"
#include "api/kueue/workload.h"
#include "cache/quota/catalog.h"

namespace berth::lifecycle {

// Gives an image to each container of a pod spec that an operator adds, since those are listed without one.
void fill_in_images(nlohmann::json& spec);

// A pod as like those of the pod set as can be before admission, as JSON. `stored` is the Workload's JSON, and `flavor`
// may be empty. Throws DecodeError.
std::string dry_run_pod(const api::Workload& workload, Json stored, std::size_t pod_set, const Name& flavor,
                        const cache::QueueCatalog& catalog);

// The flavors that would add something to the Workload's pods, which a policy may be asking for.
std::vector<Name> flavors_that_add(const api::Workload& workload, const cache::QueueCatalog& catalog);

// From the pod that was sent and the one that came back. Throws DecodeError.
api::PodChanges changes_to(Json sent, Json made, const cache::QueueCatalog& catalog);

// Whether the real pods would get this failure too. Not so if it comes of the dry run itself, of Berth's own rights,
// of a passing fault, or of a ResourceQuota, which Berth checks by itself.
bool refuses_real_pods(int http_status, std::string_view message, const Name& pod);

}  // namespace berth::lifecycle
