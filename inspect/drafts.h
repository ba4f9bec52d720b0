#pragma once

#include <optional>
#include <span>
#include <vector>

#include "inspect/explanation.h"
#include "simulator/input/manifest.h"

namespace berth::inspect {

// Empty if none names its namespace.
std::optional<Name> first_namespace_in(std::span<const simulator::Manifest> manifests);

// What would become of the work in `manifests` if it were all submitted now, to `ns` unless it names another
// namespace. Throws for what the cluster would refuse, and if there is no work.
Explanations explain_drafts(std::vector<simulator::Manifest> manifests, const Name& ns, const ClusterSnapshot& cluster);

}  // namespace berth::inspect
