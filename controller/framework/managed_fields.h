#pragma once

#include <functional>
#include <unordered_map>

#include "controller/framework/reconciler.h"
#include "informers/informer.h"

namespace berth::controller {

// Gives v1beta2 to the managedFields entries that name another version. While an entry names a version that the CRD
// lacks, the API server fails every server-side apply to that object. I/O thread only.
class ManagedFieldsUpdater {
 public:
  explicit ManagedFieldsUpdater(ControllerContext& ctx);

  // An informer's decoder that shows each object to this updater. The stores keep no managedFields.
  template <typename Object>
  std::function<Object(Json)> decoder() {
    return [this](Json json) {
      Object object = Object::decode(json);
      note(Object::kind, object.meta, json["metadata"]["managedFields"]);
      return object;
    };
  }
  void start() { reconciler_.start(); }

 private:
  void note(const api::Kind& kind, const api::ObjectMeta& meta, Json entries);
  ReconcileResult reconcile(const api::ObjectKey& key) const;

  // The writes that are due. The name in a key is the object's UID, since kinds may share a name.
  std::unordered_map<api::ObjectKey, ApiCall> writes_;
  Reconciler reconciler_;
};

}  // namespace berth::controller
