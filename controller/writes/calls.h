#pragma once

// The writes that any kind of object takes. Each holds only for the version or UID that it was decided on.

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>

#include "api/meta.h"
#include "controller/runtime/step.h"

namespace berth::controller {

// Arrays are replaced whole, and null removes a key.
Call merge_call(const api::Kind& kind, const api::ObjectMeta& meta, nlohmann::json patch,
                std::string_view subresource = {});

// A forced server-side apply. What `manager` applied before and now leaves out is removed, unless another owns it too.
Call apply_call(const api::Kind& kind, const api::ObjectMeta& meta, nlohmann::json intent, std::string_view manager,
                std::string_view subresource = {});

// Adds Kueue's finalizer if the object lacks it, and otherwise removes it.
Call toggle_finalizer_call(const api::Kind& kind, const api::ObjectMeta& meta);

// The object's dependents go after it.
Call delete_call(const api::ObjectRef& object);
// Only that version, for when the cause may have passed while the watch was behind.
Call delete_version_call(const api::Kind& kind, const api::ObjectMeta& meta);

// Bytes that are not UTF-8 are replaced.
std::string to_body(const nlohmann::json& json);

}  // namespace berth::controller
