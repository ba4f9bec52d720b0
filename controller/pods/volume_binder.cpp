#include "controller/pods/volume_binder.h"

#include <fmt/core.h>

#include "controller/pods/requests.h"

namespace berth::controller::pods {

VolumeBinder::VolumeState VolumeBinder::next_step(const NodeEventHandlers& handlers) {
  const auto claim = handlers.claims.get(choice_.claim);
  if (!claim || claim->meta.uid != choice_.claim_uid || claim->meta.deleted) return Failed{"was deleted"};
  if (claim->bound) return check_volume(handlers, *claim);
  return choice_.volume.empty() ? provision(*claim) : reserve(handlers, *claim);
}

VolumeBinder::VolumeState VolumeBinder::check_volume(const NodeEventHandlers& handlers,
                                                     const api::PersistentVolumeClaim& claim) const {
  const auto volume = handlers.volumes.get({.name = claim.volume});
  const auto node = handlers.nodes.get({.name = node_});
  if (!volume || !node) return Waiting{};
  if (volume->reaches(node_, node->meta.labels)) return Bound{};
  return Failed{fmt::format("was bound to volume {}, which is out of the node's reach", claim.volume.str())};
}

VolumeBinder::VolumeState VolumeBinder::reserve(const NodeEventHandlers& handlers,
                                                const api::PersistentVolumeClaim& claim) const {
  const auto volume = handlers.volumes.get({.name = choice_.volume});
  if (!volume || volume->meta.deleted || (!volume->claim.name.empty() && !volume->is_reserved_for(claim))) {
    return Failed{fmt::format("can no longer have volume {}", choice_.volume.str())};
  }
  if (volume->claim_uid == claim.meta.uid) return Waiting{};
  return ApiCall{.request = requests::reserve_volume(*volume, claim), .basis = volume->meta.resource_version};
}

VolumeBinder::VolumeState VolumeBinder::provision(const api::PersistentVolumeClaim& claim) {
  const std::string& version = claim.meta.resource_version;
  if (claim.selected_node == node_) *selected_at_ = version;
  if (*selected_at_ == version) return Waiting{};
  if (!claim.selected_node.empty())
    return Failed{fmt::format("is being provisioned for node {}", claim.selected_node.str())};
  // That is how a provisioner asks for another node.
  if (!selected_at_->empty()) return Failed{"was handed back by its provisioner"};
  return ApiCall{.request = requests::select_node(claim, node_),
                 .basis = version,
                 .then = [selected_at = selected_at_, version](const client::Response& response) {
                   if (response.outcome() == client::Outcome::Done) *selected_at = version;
                 }};
}

}  // namespace berth::controller::pods
