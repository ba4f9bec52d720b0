#include "api/meta.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

namespace berth::api {

std::string ObjectKey::string() const {
  return ns.empty() ? name.string() : fmt::format("{}/{}", ns.str(), name.str());
}

std::string Kind::collection_path(const Name& ns) const {
  const std::string_view root = api_version.contains('/') ? "apis" : "api";
  if (ns.empty()) return fmt::format("/{}/{}/{}", root, api_version, plural);
  return fmt::format("/{}/{}/namespaces/{}/{}", root, api_version, percent_encode(ns.str()), plural);
}

std::string Kind::path(const ObjectKey& key, std::string_view subresource) const {
  return fmt::format("{}/{}{}{}", collection_path(key.ns), percent_encode(key.name.str()),
                     subresource.empty() ? "" : "/", subresource);
}

bool ObjectMeta::has_finalizer(const Name& finalizer) const {
  return std::ranges::find(finalizers, finalizer) != finalizers.end();
}

ObjectMeta decode_meta(Json object) {
  const Json json = object["metadata"];
  ObjectMeta meta{.key = {json["namespace"].name(), json["name"].name()},
                  .uid = json["uid"].name(),
                  .resource_version = json["resourceVersion"].string(),
                  .generation = json["generation"].integer(),
                  .created = json["creationTimestamp"].time().value_or(Time{}),
                  .deleted = json["deletionTimestamp"].time(),
                  .labels = decode_labels(json["labels"]),
                  .finalizers = json["finalizers"].names()};
  for (const Json owner : json["ownerReferences"].items()) {
    if (!owner["controller"].boolean()) continue;
    meta.controller = {owner["apiVersion"].name(), owner["kind"].name(), owner["name"].name(), owner["uid"].name()};
  }
  return meta;
}

std::string percent_encode(std::string_view text) {
  std::string encoded;
  encoded.reserve(text.size());
  for (const char c : text) {
    const bool unreserved = (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') ||
                            std::string_view("-._~").contains(c);
    if (unreserved) {
      encoded += c;
    } else {
      encoded += fmt::format("%{:02X}", static_cast<unsigned char>(c));
    }
  }
  return encoded;
}

std::string_view truncate_utf8(std::string_view text, std::size_t bytes) {
  if (text.size() <= bytes) return text;
  while (bytes > 0 && (static_cast<unsigned char>(text[bytes]) & 0xC0U) == 0x80U) --bytes;
  return text.substr(0, bytes);
}

std::string_view group_of(std::string_view api_version) {
  const std::size_t slash = api_version.find('/');
  return slash == std::string_view::npos ? "" : api_version.substr(0, slash);
}

bool refers_to(const OwnerReference& owner, const Kind& kind) {
  return owner.kind.str() == kind.name && group_of(owner.api_version.str()) == group_of(kind.api_version);
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  std::ranges::transform(lower, lower.begin(), [](unsigned char c) { return static_cast<char>(std::tolower(c)); });
  return lower;
}

bool is_part_of_a_node(const std::optional<OwnerReference>& controller) {
  return controller && (controller->kind.str() == "DaemonSet" || controller->kind.str() == "Node");
}

}  // namespace berth::api
