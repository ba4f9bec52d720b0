#pragma once

#include "controller/pods/node_event_handlers.h"
#include "controller/pods/pre_bind.h"

namespace berth::controller::pods {

// Sees one claim that waited for its pod through to a volume on the pod's node. Berth reserves the chosen volume, or
// tells the provisioner the node; Kubernetes' volume controller does the rest.
class VolumeBinder final : public PreBindStep {
 public:
  VolumeBinder(const NodeEventHandlers& handlers, cache::VolumeChoice choice, Name node)
      : handlers_(handlers), choice_(std::move(choice)), node_(std::move(node)) {}

  const api::ObjectKey& claim() const override { return choice_.claim; }
  std::string_view kind() const override { return "persistentvolumeclaim"; }
  Progress next() override;

 private:
  Progress check_volume(const api::PersistentVolumeClaim& claim) const;
  Progress reserve(const api::PersistentVolumeClaim& claim) const;
  Progress provision(const api::PersistentVolumeClaim& claim);

  const NodeEventHandlers& handlers_;
  cache::VolumeChoice choice_;
  Name node_;
  // A version of the claim at or right after which it named the node.
  std::string selected_at_;
};

}  // namespace berth::controller::pods
