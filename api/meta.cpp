#include "api/meta.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <ranges>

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

std::string mention(std::string_view kind, const ObjectKey& key, const Name& ns) {
  if (key.ns == ns || key.ns.empty()) return fmt::format("{} {}", kind, key.string());
  return fmt::format("a {} of another namespace", kind == "pod" ? kind : "Workload");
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

std::optional<std::string> percent_decode(std::string_view text) {
  std::string plain;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] != '%') {
      plain += text[at];
      continue;
    }
    const std::string_view digits = text.substr(at + 1, 2);
    unsigned char byte = 0;
    if (digits.size() != 2 || std::from_chars(digits.begin(), digits.end(), byte, 16).ptr != digits.end())
      return std::nullopt;
    plain += static_cast<char>(byte);
    at += 2;
  }
  return plain;
}

Query parse_query(std::string_view text) {
  Query query;
  for (const auto part : text | std::views::split('&')) {
    std::string pair(std::string_view{part});
    std::ranges::replace(pair, '+', ' ');
    const std::size_t equals = std::min(pair.find('='), pair.size());
    const auto name = percent_decode(pair.substr(0, equals));
    const auto value = percent_decode(pair.substr(std::min(equals + 1, pair.size())));
    if (name && value && !name->empty()) query.emplace_back(*name, *value);
  }
  return query;
}

std::string format_query(const Query& query) {
  std::string text;
  for (const auto& [name, value] : query)
    text += fmt::format("{}{}={}", text.empty() ? "" : "&", percent_encode(name), percent_encode(value));
  return text;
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
