#pragma once

#include <functional>
#include <memory>
#include <unordered_map>

#include "api/kueue/pod_parent.h"
#include "controller/jobs/namespace_policy.h"
#include "informers/informer.h"

namespace berth::controller::gated {

using ParentPtr = std::shared_ptr<const api::PodParent>;

// The queued Deployments, StatefulSets and LeaderWorkerSets. Those that are malformed get a warning.
// Everything in this folder belongs to the I/O thread.
class Parents {
 public:
  Parents(ControllerContext& ctx, const NamespacePolicy& namespaces);

  // Not called for a change of status alone.
  void on_change(const std::function<void(const ParentPtr& before, const ParentPtr& after)>& handler);
  void for_each(const std::function<void(const ParentPtr&)>& visit) const;

  // Null unless it exists and is queued.
  ParentPtr find(const api::ParentType& type, const api::ObjectKey& key) const;
  // Whether one that is not found is known not to be there.
  bool is_listed(const api::ParentType& type) const;
  // There is a sign that the kind's CRD is installed.
  void expect(const api::ParentType& type);

 private:
  void warn_if_malformed(const api::PodParent& parent);

  ControllerContext& ctx_;
  const NamespacePolicy& namespaces_;
  // One informer for each framework that is enabled.
  std::unordered_map<const api::ParentType*, informers::Informer<api::PodParent>> informers_;
};

}  // namespace berth::controller::gated
