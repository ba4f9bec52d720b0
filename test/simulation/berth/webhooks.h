#pragma once

#include <string>
#include <string_view>

#include "test/simulation/berth/deployment.h"

namespace berth::simulation {

// The way into the Store for Jobs and pods. As the API server does, it calls the webhooks that the stored
// configurations select, and follows their `failurePolicy` while Berth is down. A refused write is dropped.
class Webhooks {
 public:
  // Stores the configurations that Berth ships.
  Webhooks(World& world, const Deployment& berth);

  void create(Actor actor, const Key& key, const std::string& object) const;
  // For a merge patch or a JSON patch.
  void patch(Actor actor, const Object& object, const Patch& patch, std::string_view subresource = {}) const;

 private:
  struct Write;

  // Returns whether the write may go on. It then has what the mutating webhooks made of it.
  bool review(Write& write) const;
  bool call(Json webhook, Write& write) const;

  World& world_;
  const Deployment& berth_;
};

}  // namespace berth::simulation
