#pragma once

// What KubeRay adds to the templates that a user writes. Each result is a PodTemplateSpec as JSON.

#include <string>

#include "base/json.h"

namespace berth::api {

struct RayHeadExtras {
  // With GCS fault tolerance, a Job that cleans Redis takes the head's place when the cluster is deleted.
  bool redis_cleanup = false;
  bool submitter = false;
};

// Empty if there is nothing to add, or no container to add it to.
std::string ray_head(Json head, RayHeadExtras extras);

// For a RayJob that has no template for it.
std::string ray_submitter(Json head);

}  // namespace berth::api
