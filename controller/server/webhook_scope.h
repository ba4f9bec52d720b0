#pragma once

#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "controller/framework/reconciler.h"
#include "controller/jobs/namespace_policy.h"

namespace berth::controller {

// Keeps the webhooks for objects without a queue label to the namespaces where such objects are queued. There they are
// refused while Berth is down. Anywhere else, and that is nearly everywhere, creating a pod waits for no call to Berth.
//
// The manifests leave out what is written here, so applying them again does not undo it: each `namespaceSelector`, and
// the `rules` of the validating webhooks, which therefore meet nothing until Berth has run.
class WebhookScope {
 public:
  WebhookScope(ControllerContext& ctx, NamespacePolicy& namespaces);

  void start() { reconciler_.start(); }
  // Before this replica first acts: tells the NamespacePolicy of the default queues that no leader has seen.
  void find_gaps();

 private:
  struct Selection {
    api::LabelSelector namespaces;
    // Each resource is a group and a plural.
    std::set<std::pair<std::string, std::string>> resources;
  };

  struct Registration {
    static Registration decode(Json json);

    api::ObjectMeta meta;
    // By webhook.
    std::map<std::string, Selection, std::less<>> scopes;
  };
  using Registrations = informers::Informer<Registration>;

  static std::optional<Selection> stored(const Registrations& registrations, std::string_view webhook);
  api::LabelSelector queueing_namespaces(bool any) const;
  std::vector<api::Kind> job_kinds() const;
  std::vector<api::Kind> pod_kinds() const;
  // Without `kinds`, the webhook's rules are the manifests'.
  std::optional<ApiCall> write(const api::Kind& kind, const Registrations& registrations, std::string_view webhook,
                               const api::LabelSelector& namespaces,
                               const std::optional<std::vector<api::Kind>>& kinds);
  ReconcileResult reconcile();

  ControllerContext& ctx_;
  NamespacePolicy& namespaces_;
  Registrations mutating_;
  Registrations validating_;
  // The selector that each webhook is known to have had, by the registration's kind and the webhook's name.
  std::map<std::pair<std::string_view, std::string_view>, api::LabelSelector> written_;
  Reconciler reconciler_;
};

}  // namespace berth::controller
