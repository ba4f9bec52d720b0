#include "controller/server/ca_bundles.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>

namespace berth::controller {
namespace {

api::ObjectKey configuration_key() { return {{}, "berth"}; }
// The API server calls this one after other programs' webhooks.
api::ObjectKey late_configuration_key() { return {{}, "zz-berth"}; }

}  // namespace

bool CaBundles::CaBundleTarget::carries(const std::string& bundle) const {
  return std::ranges::all_of(webhooks, [&](const Entry& webhook) { return webhook.ca_bundle == bundle; });
}

CaBundles::Informer::Options CaBundles::configuration_options(const api::Kind& kind, const api::ObjectKey& key) {
  const auto decode_entry = [](Json json) {
    return CaBundleTarget::Entry{json["name"].string(), json["clientConfig"]["caBundle"].string()};
  };
  return {
      .field_selector = "metadata.name=" + key.name.string(),
      .decode = [=](Json json) { return CaBundleTarget{api::decode_meta(json), json["webhooks"].list(decode_entry)}; },
      .need = key == configuration_key() ? informers::Need::Required : informers::Need::Optional,
      .kind = kind};
}

CaBundles::CaBundles(ControllerContext& ctx, const std::function<void()>& on_change)
    : mutating_(ctx.informers, configuration_options(api::mutating_webhooks, configuration_key())),
      late_mutating_(ctx.informers, configuration_options(api::mutating_webhooks, late_configuration_key())),
      validating_(ctx.informers, configuration_options(api::validating_webhooks, configuration_key())) {
  for (Informer* informer : {&mutating_, &late_mutating_, &validating_}) {
    informer->on_change([on_change](const auto& /*before*/, const auto& /*after*/) { on_change(); });
  }
}

client::Request CaBundles::listing_of_validating_configuration() {
  return {.path = api::validating_webhooks.collection_path() + "?fieldSelector=metadata.name%3D" +
                  configuration_key().name.string()};
}

std::optional<ApiCall> CaBundles::next_write(const std::string& bundle) const {
  for (const auto& [kind, configuration] : {std::pair{api::mutating_webhooks, mutating_.get(configuration_key())},
                                            {api::mutating_webhooks, late_mutating_.get(late_configuration_key())},
                                            {api::validating_webhooks, validating_.get(configuration_key())}}) {
    if (!configuration || configuration->carries(bundle)) continue;
    nlohmann::json patch;
    for (const CaBundleTarget::Entry& webhook : configuration->webhooks) {
      patch["webhooks"].push_back({{"name", webhook.name}, {"clientConfig", {{"caBundle", bundle}}}});
    }
    ApiCall call = merge_call(kind, configuration->meta, std::move(patch));
    call.request.content_type = client::content_type::strategic_merge_patch;
    return call;
  }
  return std::nullopt;
}

std::vector<std::string_view> CaBundles::missing() const {
  std::vector<std::string_view> kinds;
  if (!mutating_.get(configuration_key())) kinds.push_back(api::mutating_webhooks.name);
  if (!validating_.get(configuration_key())) kinds.push_back(api::validating_webhooks.name);
  return kinds;
}

}  // namespace berth::controller
