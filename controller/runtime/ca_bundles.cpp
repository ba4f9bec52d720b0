#include "controller/runtime/ca_bundles.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>

namespace berth::controller {
namespace {

constexpr api::Kind definition_kind{"apiextensions.k8s.io/v1", "CustomResourceDefinition", "customresourcedefinitions"};

api::ObjectKey configuration_key() { return {{}, "berth"}; }
// The API server calls this one after other programs' webhooks.
api::ObjectKey late_configuration_key() { return {{}, "zz-berth"}; }

Call patch_call(const api::Kind& kind, const api::ObjectMeta& meta, nlohmann::json patch, std::string_view type) {
  patch["metadata"]["resourceVersion"] = meta.resource_version;
  return {.request = {client::Method::Patch, kind.path(meta.key), patch.dump(), type}, .basis = meta.resource_version};
}

}  // namespace

std::string conversion_service(const config::Certificates& certificates) {
  return certificates.service_name.string() + "-conversion";
}

bool CaBundles::Truster::carries(const std::string& bundle) const {
  return std::ranges::all_of(webhooks, [&](const Entry& webhook) { return webhook.ca_bundle == bundle; });
}

CaBundles::Informer::Options CaBundles::configuration_options(const api::Kind& kind, const api::ObjectKey& key) {
  const auto decode_entry = [](Json json) {
    return Truster::Entry{json["name"].string(), json["clientConfig"]["caBundle"].string()};
  };
  return {.field_selector = "metadata.name=" + key.name.string(),
          .decode = [=](Json json) { return Truster{api::decode_meta(json), json["webhooks"].list(decode_entry)}; },
          .need = key == configuration_key() ? informers::Need::Required : informers::Need::Optional,
          .kind = kind};
}

// By label, since the CRDs of a large cluster run to hundreds of megabytes.
CaBundles::Informer::Options CaBundles::definition_options(const config::Configuration& config) {
  const auto decode = [&config](Json json) {
    Truster definition{.meta = api::decode_meta(json)};
    const Json client = json["spec"]["conversion"]["webhook"]["clientConfig"];
    if (client["service"]["namespace"].name() == config.own_namespace &&
        client["service"]["name"].text() == conversion_service(config.certificates)) {
      definition.webhooks.push_back({.ca_bundle = client["caBundle"].string()});
    }
    return definition;
  };
  return {.label_selector = "app.kubernetes.io/name=berth",
          .decode = decode,
          .need = informers::Need::Optional,
          .kind = definition_kind};
}

CaBundles::CaBundles(Runtime& runtime, const std::function<void()>& on_change)
    : mutating_(runtime.informers, configuration_options(api::mutating_webhooks, configuration_key())),
      late_mutating_(runtime.informers, configuration_options(api::mutating_webhooks, late_configuration_key())),
      validating_(runtime.informers, configuration_options(api::validating_webhooks, configuration_key())),
      definitions_(runtime.informers, definition_options(runtime.config)) {
  for (Informer* informer : {&mutating_, &late_mutating_, &validating_, &definitions_}) {
    informer->on_change([on_change](const auto& /*before*/, const auto& /*after*/) { on_change(); });
  }
}

client::Request CaBundles::listing_of_validating_configuration() {
  return {.path = api::validating_webhooks.collection_path() + "?fieldSelector=metadata.name%3D" +
                  configuration_key().name.string()};
}

std::optional<Call> CaBundles::next_write(const std::string& bundle) const {
  for (const auto& [kind, configuration] : {std::pair{api::mutating_webhooks, mutating_.get(configuration_key())},
                                            {api::mutating_webhooks, late_mutating_.get(late_configuration_key())},
                                            {api::validating_webhooks, validating_.get(configuration_key())}}) {
    if (!configuration || configuration->carries(bundle)) continue;
    nlohmann::json patch;
    for (const Truster::Entry& webhook : configuration->webhooks) {
      patch["webhooks"].push_back({{"name", webhook.name}, {"clientConfig", {{"caBundle", bundle}}}});
    }
    return patch_call(kind, configuration->meta, std::move(patch), client::content_type::strategic_merge_patch);
  }
  Informer::Ptr stale;
  definitions_.for_each([&](const Informer::Ptr& definition) {
    if (!stale && !definition->carries(bundle)) stale = definition;
  });
  if (!stale) return std::nullopt;
  nlohmann::json patch;
  patch["spec"]["conversion"]["webhook"]["clientConfig"]["caBundle"] = bundle;
  return patch_call(definition_kind, stale->meta, std::move(patch), client::content_type::merge_patch);
}

std::vector<std::string_view> CaBundles::missing() const {
  std::vector<std::string_view> kinds;
  if (!mutating_.get(configuration_key())) kinds.push_back(api::mutating_webhooks.name);
  if (!validating_.get(configuration_key())) kinds.push_back(api::validating_webhooks.name);
  return kinds;
}

}  // namespace berth::controller
