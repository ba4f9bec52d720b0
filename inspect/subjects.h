#pragma once

// From what the user names to what there is to explain.

#include <string>
#include <vector>

#include "inspect/explanation.h"
#include "inspect/kinds.h"

namespace berth::inspect {

// The object of that name in `ns` or, if that is empty, those in every namespace. Throws if there is none.
std::vector<Subject> find_subjects(const Target& target, const Name& ns, const ClusterSnapshot& cluster,
                                   const api::ClusterReader& reader);

}  // namespace berth::inspect
