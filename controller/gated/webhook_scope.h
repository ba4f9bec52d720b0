#pragma once

#include <optional>
#include <set>

#include "controller/queue_feed.h"
#include "controller/runtime/reconciler.h"

namespace berth::controller::gated {

// Narrows the webhook for pods without a queue label to the namespaces where such pods are queued. Anywhere else, and
// that is nearly everywhere, creating a pod then waits for no call to Berth, up or down.
//
// The manifests leave that webhook's `namespaceSelector` out, so applying them again does not undo it.
class WebhookScope {
 public:
  WebhookScope(Runtime& runtime, QueueFeed& feed);

  void start() { reconciler_.start(); }

 private:
  struct Registration {
    static constexpr api::Kind kind{"admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration",
                                    "mutatingwebhookconfigurations"};
    static Registration decode(api::Json json);

    api::ObjectMeta meta;
    // Empty if there is no such webhook.
    std::optional<api::LabelSelector> scope;
  };

  Step reconcile(const api::ObjectKey& key) const;

  Runtime& runtime_;
  informers::Informer<Registration> registrations_;
  std::set<api::Name> with_default_queue_;
  Reconciler reconciler_;
};

}  // namespace berth::controller::gated
