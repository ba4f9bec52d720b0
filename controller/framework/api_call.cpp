#include "controller/framework/api_call.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "api/keys.h"
#include "api/kueue/encode.h"
#include "base/json.h"

namespace berth::controller {

using client::Method;
using nlohmann::json;

ApiCall merge_call(const api::Kind& kind, const api::ObjectMeta& meta, json patch, std::string_view subresource) {
  patch["metadata"]["resourceVersion"] = meta.resource_version;
  return {.request = {Method::Patch, kind.path(meta.key, subresource), api::to_body(patch),
                      client::content_type::merge_patch},
          .basis = meta.resource_version};
}

ApiCall json_patch_call(const api::Kind& kind, const api::ObjectMeta& meta, json ops) {
  // A stale version makes the write a conflict, which a `test` would not.
  ops.insert(ops.begin(), json{{"op", "add"}, {"path", "/metadata/resourceVersion"}, {"value", meta.resource_version}});
  return {.request = {Method::Patch, kind.path(meta.key), api::to_body(ops), client::content_type::json_patch},
          .basis = meta.resource_version};
}

ApiCall apply_call(const api::Kind& kind, const api::ObjectMeta& meta, json intent, std::string_view manager,
                   std::string_view subresource) {
  intent["apiVersion"] = kind.api_version;
  intent["kind"] = kind.name;
  intent["metadata"]["name"] = meta.key.name.str();
  // Without the UID, an apply would create an object that has gone.
  intent["metadata"]["uid"] = meta.uid.str();
  ApiCall call = merge_call(kind, meta, std::move(intent), subresource);
  // The API server reads this as YAML, and within one line it keeps every token in case the whole is a key.
  call.request.body.insert(1, "\n");
  // To warn of repeated keys, the API server would parse the body a second time. It still refuses unknown fields.
  call.request.path += fmt::format("?fieldManager={}&force=true&fieldValidation=Ignore", manager);
  call.request.content_type = client::content_type::apply_patch;
  return call;
}

ApiCall toggle_finalizer_call(const api::Kind& kind, const api::ObjectMeta& meta) {
  json finalizers = json::array();
  for (const Name& finalizer : meta.finalizers) {
    if (finalizer != api::in_use_finalizer) finalizers.push_back(finalizer.str());
  }
  if (!meta.has_finalizer(api::in_use_finalizer)) finalizers.push_back(api::in_use_finalizer.str());
  return merge_call(kind, meta, {{"metadata", {{"finalizers", std::move(finalizers)}}}});
}

ApiCall delete_call(const api::ObjectRef& object) {
  const json options{{"propagationPolicy", "Background"}, {"preconditions", {{"uid", object.uid.str()}}}};
  return {.request = {Method::Delete, object.kind.path(object.key), api::to_body(options)},
          .basis = object.uid.string()};
}

ApiCall delete_version_call(const api::Kind& kind, const api::ObjectMeta& meta) {
  const json options{{"preconditions", {{"uid", meta.uid.str()}, {"resourceVersion", meta.resource_version}}}};
  return {.request = {Method::Delete, kind.path(meta.key), api::to_body(options)}, .basis = meta.resource_version};
}

ApiCall fetch_call(const api::Kind& kind, const api::ObjectKey& key, std::function<void(Json)> take) {
  return {.request = {.path = kind.path(key)}, .then = [take = std::move(take)](const client::Response& response) {
            JsonParser parser;
            if (response.outcome() == client::Outcome::Done) take(parse_leniently(parser, response.body));
            if (response.outcome() == client::Outcome::NotFound) take({});
          }};
}

ApiCall with_events(ApiCall call, EventSink& events, std::vector<api::ObjectRef> audience, std::string_view purpose,
                    std::string_view reason, std::string_view note) {
  for (const api::ObjectRef& object : audience) {
    if (!reason.empty())
      call.events.push_back({object, Event::Type::Normal, std::string(reason), {}, std::string(note)});
  }
  call.then = [&events, audience = std::move(audience), purpose](const client::Response& response) {
    if (response.outcome() != client::Outcome::Refused) return;
    const std::string refusal = fmt::format("Could not {}: {}", purpose, response.describe());
    for (const api::ObjectRef& object : audience) events.record({object, Event::Type::Warning, "Refused", {}, refusal});
  };
  return call;
}

}  // namespace berth::controller
