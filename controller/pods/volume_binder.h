#pragma once

#include <memory>
#include <string>
#include <variant>

#include "controller/framework/api_call.h"
#include "controller/pods/node_event_handlers.h"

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
  using VolumeState = std::variant<Bound, Waiting, Failed, ApiCall>;

  VolumeBinder(cache::VolumeChoice choice, Name node) : choice_(std::move(choice)), node_(std::move(node)) {}

  const api::ObjectKey& claim() const { return choice_.claim; }
  VolumeState next_step(const NodeEventHandlers& handlers);

 private:
  VolumeState check_volume(const NodeEventHandlers& handlers, const api::PersistentVolumeClaim& claim) const;
  VolumeState reserve(const NodeEventHandlers& handlers, const api::PersistentVolumeClaim& claim) const;
  VolumeState provision(const api::PersistentVolumeClaim& claim);

  cache::VolumeChoice choice_;
  Name node_;
  // A version of the claim at or right after which it named the node. Shared with the call that makes it so.
  std::shared_ptr<std::string> selected_at_ = std::make_shared<std::string>();
};

}  // namespace berth::controller::pods
