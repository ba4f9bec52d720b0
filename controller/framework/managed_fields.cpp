#include "controller/framework/managed_fields.h"

#include <nlohmann/json.hpp>
#include <utility>

#include "controller/framework/api_call.h"

namespace berth::controller {
namespace {

constexpr int managed_fields_workers = 4;

}  // namespace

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
