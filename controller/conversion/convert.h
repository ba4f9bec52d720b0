#pragma once

// Between the two versions of kueue.x-k8s.io. What both versions spell alike is passed on unread, so a field that only
// v1beta2 has survives a trip through v1beta1. Any field may be missing: the API server converts parts of objects too.

#include <nlohmann/json_fwd.hpp>
#include <string_view>

#include "base/json.h"

namespace berth::controller {

inline constexpr std::string_view kueue_v1beta1 = "kueue.x-k8s.io/v1beta1";
inline constexpr std::string_view kueue_v1beta2 = "kueue.x-k8s.io/v1beta2";

// Each returns an object of any other apiVersion as it is.
// A field that must be converted and has the wrong type throws DecodeError.
nlohmann::json to_v1beta2(nlohmann::json object);
nlohmann::json to_v1beta1(nlohmann::json object);

// True for most Workloads, which then need only another apiVersion. The API server converts one after each write.
bool is_spelt_alike(Json object);

}  // namespace berth::controller
