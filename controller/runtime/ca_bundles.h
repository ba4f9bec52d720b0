#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "controller/runtime/runtime.h"
#include "controller/runtime/step.h"
#include "informers/informer.h"

namespace berth::controller {

// The objects that tell the API server whom to trust when it calls Berth: the webhook configurations, and the CRDs
// that Berth converts. Bundles are in base64.
class CaBundles {
 public:
  // Registers its informers. `on_change` runs after any change to one of those objects.
  CaBundles(Runtime& runtime, const std::function<void()>& on_change);

  // RBAC lets Berth list that object by its name, but not get it.
  static client::Request listing_of_validating_configuration();

  // The write for the first object that has another bundle.
  std::optional<Call> next_write(const std::string& bundle) const;
  // The kinds of the webhook configurations named `berth` that do not exist.
  std::vector<std::string_view> missing() const;

 private:
  struct Truster {
    struct Entry {
      std::string name;
      std::string ca_bundle;
    };

    bool carries(const std::string& bundle) const;

    api::ObjectMeta meta;
    // One without a name for a CRD, and none if its conversion is not Berth's.
    std::vector<Entry> webhooks;
  };
  using Informer = informers::Informer<Truster>;

  static Informer::Options configuration_options(const api::Kind& kind, const api::ObjectKey& key);
  static Informer::Options definition_options(const config::Configuration& config);

  Informer mutating_;
  Informer late_mutating_;
  Informer validating_;
  Informer definitions_;
};

// The Service through which the API server asks for conversions. It leads to replicas that are not ready, too, since
// they cannot become so without.
std::string conversion_service(const config::Certificates& certificates);

}  // namespace berth::controller
