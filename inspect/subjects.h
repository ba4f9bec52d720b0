#pragma once

// From what the user asks about, in the cluster or in a file, to its explanation.

#include "inspect/explanation.h"
#include "inspect/question.h"

namespace berth::inspect {

// Both throw BadQuestion for an object in a namespace that the viewer may not see.

// For a question about stored objects.
Explanations explain_objects(const Question& question, Survey& survey, const Viewer& viewer);

// The fate of the question's drafts if they were all submitted now. Throws InputError for what the cluster
// would refuse, and BadQuestion if there is no work.
Explanations explain_drafts(const Question& question, ClusterSnapshot cluster, const Viewer& viewer);

// Whether an object of the question may have been made, or have got its Workload, since the cluster was read.
bool is_too_new_for(const ClusterSnapshot& cluster, const Question& question);

}  // namespace berth::inspect
