#include "controller/pods/volume_binder.h"

#include <fmt/core.h>

#include "controller/pods/requests.h"

namespace berth::controller::pods {

PreBindStep::Progress VolumeBinder::next() {
  const auto claim = handlers_.claims.get(choice_.claim);
  if (!claim || claim->meta.uid != choice_.claim_uid || claim->meta.deleted) return Failed{"was deleted"};
  if (claim->bound) return check_volume(*claim);
  return choice_.volume.empty() ? provision(*claim) : reserve(*claim);
}

PreBindStep::Progress VolumeBinder::check_volume(const api::PersistentVolumeClaim& claim) const {
  const auto volume = handlers_.volumes.get({.name = claim.volume});
  const auto node = handlers_.nodes.get({.name = node_});
  if (!volume || !node) return Waiting{"a volume"};
  if (volume->reaches(node_, node->meta.labels)) return Done{};
  return Failed{fmt::format("was bound to volume {}, which is out of the node's reach", claim.volume.str())};
}

PreBindStep::Progress VolumeBinder::reserve(const api::PersistentVolumeClaim& claim) const {
  const auto volume = handlers_.volumes.get({.name = choice_.volume});
  if (!volume || volume->meta.deleted || (!volume->claim.name.empty() && !volume->is_reserved_for(claim))) {
    return Failed{fmt::format("can no longer have volume {}", choice_.volume.str())};
  }
  if (volume->claim_uid == claim.meta.uid) return Waiting{"a volume"};
  return ApiCall{.request = requests::reserve_volume(*volume, claim), .basis = volume->meta.resource_version};
}

PreBindStep::Progress VolumeBinder::provision(const api::PersistentVolumeClaim& claim) {
  const std::string& version = claim.meta.resource_version;
  if (claim.selected_node == node_) selected_at_ = version;
  if (selected_at_ == version) return Waiting{"a volume"};
  if (!claim.selected_node.empty())
    return Failed{fmt::format("is being provisioned for node {}", claim.selected_node.str())};
  // That is how a provisioner asks for another node.
  if (!selected_at_.empty()) return Failed{"was handed back by its provisioner"};
  return ApiCall{.request = requests::select_node(claim, node_),
                 .basis = version,
                 .then = [this, alive = shared_from_this(), version](const client::Response& response) {
                   if (response.outcome() == client::Outcome::Done) selected_at_ = version;
                 }};
}

}  // namespace berth::controller::pods
