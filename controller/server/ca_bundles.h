#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "controller/framework/api_call.h"
#include "controller/framework/controller_context.h"
#include "informers/informer.h"

namespace berth::controller {

// The webhook configurations, whose caBundles tell the API server whom to trust when it calls Berth. Bundles are in
// base64.
class CaBundles {
 public:
  // Registers its informers. `on_change` runs after any change to one of those objects.
  CaBundles(ControllerContext& ctx, const std::function<void()>& on_change);

  // RBAC lets Berth list that object by its name, but not get it.
  static client::Request listing_of_validating_configuration();

  // The write for the first object that has another bundle.
  std::optional<ApiCall> next_write(const std::string& bundle) const;
  // The kinds of the webhook configurations named `berth` that do not exist.
  std::vector<std::string_view> missing() const;

 private:
  struct CaBundleTarget {
    struct Entry {
      std::string name;
      std::string ca_bundle;
    };

    bool carries(const std::string& bundle) const;

    api::ObjectMeta meta;
    std::vector<Entry> webhooks;
  };
  using Informer = informers::Informer<CaBundleTarget>;

  static Informer::Options configuration_options(const api::Kind& kind, const api::ObjectKey& key);

  Informer mutating_;
  Informer late_mutating_;
  Informer validating_;
};

}  // namespace berth::controller
