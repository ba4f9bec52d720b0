#pragma once

#include <expected>
#include <vector>

#include "scheduler/plugins/plugin.h"

namespace berth::scheduler {

// The pod's PersistentVolumeClaims, each once. A template's ephemeral volume is left out unless its class waits for the
// first consumer: otherwise nothing says yet where the volume will be.
std::expected<std::vector<PodClaim>, PreFilterError> claims_of(const api::Pod& pod, const cache::Catalog& catalog);

// A volume that a CSI driver attaches to the pod's node, or will.
struct Attachment {
  Name driver;
  // Empty for a template's ephemeral volume: each pod will have its own.
  Name id;
};

std::vector<Attachment> attachments_of(const api::Pod& pod, const cache::Catalog& catalog);

// How many ephemeral volumes of this StorageClass each pod of a template will have.
std::int64_t ephemeral_volumes_of(const api::Pod& pod, const api::StorageClass& kind, const cache::Catalog& catalog);

}  // namespace berth::scheduler
