#include "controller/daemon/stored_versions.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>

#include "controller/daemon/manager.h"
#include "controller/framework/api_call.h"

namespace berth::controller {
namespace {

struct CustomResourceDefinition {
  static constexpr api::Kind kind{"apiextensions.k8s.io/v1", "CustomResourceDefinition", "customresourcedefinitions"};

  static CustomResourceDefinition decode(Json json) {
    const bool stores_v1beta1 = std::ranges::count(json["status"]["storedVersions"].names(), "v1beta1") > 0;
    return {api::decode_meta(json), stores_v1beta1 && json["spec"]["conversion"]["strategy"].text() == "Webhook"};
  }

  api::ObjectMeta meta;
  bool needs_conversion = false;
};

constexpr int managed_fields_workers = 4;

}  // namespace

void refuse_unconverted_objects(informers::InformerSet& informers) {
  // By label, since the CRDs of a large cluster run to hundreds of megabytes. The set keeps the store and the handler.
  informers::Informer<CustomResourceDefinition> definitions(
      informers, {.label_selector = "app.kubernetes.io/name in (berth,kueue)", .need = informers::Need::Optional});
  definitions.on_change([](const auto& /*before*/, const auto& after) {
    if (!after || !after->needs_conversion) return;
    give_up(fmt::format(
        "the CRD {} still stores v1beta1, which this Berth cannot convert. With the previous Berth or Kueue "
        "running, run manifests/migration/store-as-v1beta2.sh, and then apply the manifests again",
        after->meta.key.name.str()));
  });
}

ManagedFieldsUpdater::ManagedFieldsUpdater(ControllerContext& ctx)
    : reconciler_(ctx, "managedFields", managed_fields_workers,
                  [this](const api::ObjectKey& key) { return reconcile(key); }) {}

void ManagedFieldsUpdater::note(const api::Kind& kind, const api::ObjectMeta& meta, Json entries) {
  const api::ObjectKey key{.name = meta.uid};
  bool is_current = true;
  for (const Json entry : entries.items()) is_current &= entry["apiVersion"].text() == kind.api_version;
  if (is_current) {
    writes_.erase(key);
    return;
  }
  nlohmann::json updated = nlohmann::json::parse(entries.dump());
  for (nlohmann::json& entry : updated) entry["apiVersion"] = kind.api_version;
  ApiCall& write = writes_[key] = merge_call(kind, meta, {{"metadata", {{"managedFields", std::move(updated)}}}});
  // After any other answer, the object's next version comes through `note`.
  write.then = [this, key](const client::Response& response) {
    if (response.outcome() == client::Outcome::NotFound) writes_.erase(key);
  };
  reconciler_.add(key);
}

ReconcileResult ManagedFieldsUpdater::reconcile(const api::ObjectKey& key) const {
  const auto write = writes_.find(key);
  return write == writes_.end() ? ReconcileResult{} : ReconcileResult{.call = write->second};
}

}  // namespace berth::controller
