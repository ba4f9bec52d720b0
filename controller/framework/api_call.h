#pragma once

#include <functional>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "api/meta.h"
#include "client/api_server.h"
#include "controller/framework/events.h"

namespace berth::controller {

// A request that is safe to repeat: it names a resourceVersion or a UID, or creates under a fixed name.
struct ApiCall {
  client::Request request;
  // The state that the call was decided on, such as its target's resourceVersion. While the stores still show that
  // state after the call, they are behind, and a call to the same path on the same basis is not sent again.
  std::string basis;
  // Recorded once the call has succeeded.
  std::vector<Event> events;
  // Optional. Sees every response, good or bad.
  std::function<void(const client::Response&)> then;
  // Any reply is an answer, as to a dry run. So none counts as a failure, and the next call is never held.
  bool is_a_question = false;
};

// What one reconcile of an object calls for. A reconciler makes at most one call and then reconciles again, so a crash
// between two calls is no special case.
struct ReconcileResult {
  std::optional<ApiCall> call;
  // Reconcile again after this long even if nothing changes.
  std::optional<Duration> again_after;
};

// Arrays are replaced whole, and null removes a key.
ApiCall merge_call(const api::Kind& kind, const api::ObjectMeta& meta, nlohmann::json patch,
                   std::string_view subresource = {});

// A JSON patch to that version of the object.
ApiCall json_patch_call(const api::Kind& kind, const api::ObjectMeta& meta, nlohmann::json ops);
// A forced server-side apply. What `manager` applied before and now leaves out is removed, unless another owns it too.
ApiCall apply_call(const api::Kind& kind, const api::ObjectMeta& meta, nlohmann::json intent, std::string_view manager,
                   std::string_view subresource = {});

// Adds Kueue's finalizer if the object lacks it, and otherwise removes it.
ApiCall toggle_finalizer_call(const api::Kind& kind, const api::ObjectMeta& meta);

// The object's dependents go after it.
ApiCall delete_call(const api::ObjectRef& object);
// Only that version, for when the cause may have passed while the watch was behind.
ApiCall delete_version_call(const api::Kind& kind, const api::ObjectMeta& meta);

// Reads one whole object. `take` gets its JSON, which is absent if there is no such object, and nothing on a failure.
ApiCall fetch_call(const api::Kind& kind, const api::ObjectKey& key, std::function<void(Json)> take);

// Gives each object of `audience` the Normal event `reason`, unless that is empty, once the call has succeeded, and the
// warning "Could not `purpose`" if the API server refuses it. `purpose` must outlive the call.
ApiCall with_events(ApiCall call, EventSink& events, std::vector<api::ObjectRef> audience, std::string_view purpose,
                    std::string_view reason = {}, std::string_view note = {});

}  // namespace berth::controller
