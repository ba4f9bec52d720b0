#pragma once

#include <memory>
#include <string>
#include <variant>

#include "controller/pods/feed.h"
#include "controller/runtime/step.h"

namespace berth::controller::pods {

// Sees one claim that waited for its pod through to a volume on the pod's node. Berth reserves the chosen volume, or
// tells the provisioner the node; Kubernetes' volume controller does the rest.
class VolumeBinder {
 public:
  struct Bound {};
  struct Waiting {};
  struct Failed {
    // Follows the claim's name.
    std::string why;
  };
  using Progress = std::variant<Bound, Waiting, Failed, Call>;

  VolumeBinder(cache::VolumeChoice choice, Name node) : choice_(std::move(choice)), node_(std::move(node)) {}

  const api::ObjectKey& claim() const { return choice_.claim; }
  Progress look(const Feed& feed);

 private:
  Progress check_volume(const Feed& feed, const api::PersistentVolumeClaim& claim) const;
  Progress reserve(const Feed& feed, const api::PersistentVolumeClaim& claim) const;
  Progress provision(const api::PersistentVolumeClaim& claim);

  cache::VolumeChoice choice_;
  Name node_;
  // A version of the claim at or right after which it named the node. Shared with the call that makes it so.
  std::shared_ptr<std::string> selected_at_ = std::make_shared<std::string>();
};

}  // namespace berth::controller::pods
