#pragma once

#include "controller/pods/deallocator.h"
#include "controller/pods/node_event_handlers.h"
#include "controller/pods/pre_bind.h"

namespace berth::controller::pods {

// Allocates one ResourceClaim and reserves it for the pod, having first created it if it is for extended resources.
//
// Nothing arbitrates between schedulers. So the devices are checked against the other claims before the write, and
// again once the watch shows the write: by then it has also shown every allocation that came earlier.
class DeviceBinder final : public PreBindStep {
 public:
  DeviceBinder(ControllerContext& ctx, const NodeEventHandlers& handlers, const Deallocator& deallocator,
               cache::DeviceChoice choice, api::PodPtr pod, Name node)
      : ctx_(ctx),
        handlers_(handlers),
        deallocator_(deallocator),
        choice_(std::move(choice)),
        pod_(std::move(pod)),
        node_(std::move(node)) {}

  const api::ObjectKey& claim() const override { return choice_.claim; }
  std::string_view kind() const override { return "ResourceClaim"; }
  Progress next() override;
  Progress undo() override;

 private:
  Progress allocate(const api::ResourceClaim& claim, const api::Allocation& allocation);
  ApiCall protect(const api::ResourceClaim& claim);
  ApiCall reserve(const api::ResourceClaim& claim, std::span<const api::ClaimConsumer> consumers);
  Progress finish(const api::ResourceClaim& claim);
  // Empty if no other claim is in the way.
  std::optional<Progress> check_devices(const api::Allocation& allocation, bool is_stored);
  Progress await_release(const api::ObjectKey& holder, const std::string& device);
  // Empty once `protobuf_` has been read for this version of the claim.
  std::optional<ApiCall> read_protobuf(const api::ResourceClaim& claim);
  // `basis` is the claim's version, or empty for a write that does not rest on one.
  ApiCall write(client::Request request, const std::string& basis);

  ControllerContext& ctx_;
  const NodeEventHandlers& handlers_;
  const Deallocator& deallocator_;
  cache::DeviceChoice choice_;
  api::PodPtr pod_;
  Name node_;
  // The basis of the last write that succeeded. While the store shows that version, it is behind.
  std::optional<std::string> written_at_;
  std::string refusal_;
  std::string protobuf_;
  std::string protobuf_version_;
  bool has_told_the_pod_ = false;
  bool is_undoing_ = false;
};

}  // namespace berth::controller::pods
