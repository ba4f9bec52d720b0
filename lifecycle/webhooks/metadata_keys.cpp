#include "lifecycle/webhooks/metadata_keys.h"

#include <fmt/core.h>

#include "api/labels.h"

namespace berth::lifecycle {

void MetadataCheck::refuse(const MetadataKey& key, std::string_view problem) {
  problems.push_back(fmt::format("metadata.{}[{}]: {}", key.map, key.key.str(), problem));
}

void MetadataCheck::refuse_changes(std::initializer_list<MetadataKey> keys, std::string_view when) {
  for (const MetadataKey& key : keys) {
    if (changed(key)) refuse(key, fmt::format("field is immutable{}", when));
  }
}

void MetadataCheck::refuse_removal(const MetadataKey& key, std::string_view when) {
  if (changed(key) && key.in(object_).text().empty()) refuse(key, fmt::format("cannot be removed{}", when));
}

void MetadataCheck::refuse_addition(const MetadataKey& key, std::string_view when) {
  if (changed(key) && !key.in(old_)) refuse(key, fmt::format("cannot be added{}", when));
}

void MetadataCheck::require(const MetadataKey& key, const std::function<bool(std::string_view)>& is_valid,
                            std::string_view expected) {
  const Json value = key.in(object_);
  if (!value || (key.in(old_) && !changed(key)) || is_valid(value.text())) return;
  refuse(key, fmt::format("{} must be {}", value.dump(), expected));
}

void MetadataCheck::refuse_elasticity() {
  if (changed(metadata_key::elastic) && metadata_key::elastic.in(object_).text() == "true")
    refuse(metadata_key::elastic, "only a Job, RayCluster, RayJob or RayService can be elastic");
}

void MetadataCheck::check_syntax() {
  for (const MetadataKey& name : {metadata_key::queue_name, metadata_key::priority_class, metadata_key::prebuilt_label,
                                  metadata_key::prebuilt_annotation}) {
    require(
        name, [](auto text) { return text.empty() || api::is_dns_subdomain(text); },
        "an object's name: lower-case letters, digits, '-' and '.'");
  }
  require(
      metadata_key::time_limit, [](auto text) { return api::parse_positive(text).has_value(); },
      "a whole number of seconds, greater than 0");
  for (const MetadataKey& key :
       {metadata_key::claim, metadata_key::elastic, metadata_key::opportunistic, metadata_key::movable})
    require(key, [](auto text) { return text == "true" || text == "false"; }, R"("true" or "false")");
}

}  // namespace berth::lifecycle
