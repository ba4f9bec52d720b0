#pragma once

// From what the user names, in the cluster or in a file, to what there is to explain.

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "inspect/explanation.h"
#include "inspect/kinds.h"
#include "simulator/input/manifest.h"

namespace berth::inspect {

// The object of that name in `ns` or, if that is empty, those in every namespace. Throws if there is none.
std::vector<Subject> find_subjects(const Target& target, const Name& ns, const ClusterSnapshot& cluster,
                                   const api::ClusterReader& reader);

// Empty if no manifest names its namespace.
std::optional<Name> first_namespace_in(std::span<const simulator::Manifest> manifests);

// What would become of the work in `manifests` if it were all submitted now, to `ns` unless it names another
// namespace. Throws for what the cluster would refuse, and if there is no work.
Explanations explain_drafts(std::vector<simulator::Manifest> manifests, const Name& ns, ClusterSnapshot cluster,
                            const api::ClusterReader& reader);

}  // namespace berth::inspect
