#pragma once

#include "api/kueue/pod_template.h"
#include "cache/queues/catalog.h"

namespace berth::scheduler {

// The nameless pod that the API server would create in `ns`, with `amended` in place of the template's own parts.
api::Pod pod_from(const api::PodTemplate& source, const api::Name& ns, api::Amendable amended,
                  const cache::QueueCatalog& catalog);

}  // namespace berth::scheduler
