#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "api/labels.h"
#include "base/json.h"
#include "base/name.h"
#include "base/time.h"

namespace berth::api {

// `ns` is empty for a cluster-scoped object.
struct ObjectKey {
  Name ns;
  Name name;

  // `ns/name`, or the name alone.
  std::string string() const;
  auto operator<=>(const ObjectKey&) const = default;
};

// How a message for a reader in `ns` speaks of an object: `Job lab/train`, or `a Workload of another namespace`. The
// right to read one namespace's events must not give away the names in another.
std::string mention(std::string_view kind, const ObjectKey& key, const Name& ns);

// A type of object, and where the API server serves it.
struct Kind {
  std::string_view api_version;
  std::string_view name;
  std::string_view plural;

  // The objects in one namespace; in all of them when `ns` is empty.
  std::string collection_path(const Name& ns = {}) const;
  std::string path(const ObjectKey& key, std::string_view subresource = {}) const;
  bool operator==(const Kind&) const = default;
};

inline constexpr Kind config_maps{"v1", "ConfigMap", "configmaps"};
inline constexpr Kind mutating_webhooks{"admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration",
                                        "mutatingwebhookconfigurations"};
inline constexpr Kind validating_webhooks{"admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration",
                                          "validatingwebhookconfigurations"};

struct OwnerReference {
  Name api_version;
  Name kind;
  Name name;
  Name uid;

  bool is(const Kind& other) const { return kind.str() == other.name && api_version.str() == other.api_version; }
  bool operator==(const OwnerReference&) const = default;
};

// Annotations are not kept: each type decodes the few that it needs.
struct ObjectMeta {
  ObjectKey key;
  Name uid;
  std::string resource_version;
  std::int64_t generation = 0;
  Time created{};
  std::optional<Time> deleted;
  Labels labels;
  std::optional<OwnerReference> controller;
  std::vector<Name> finalizers;

  bool has_finalizer(const Name& finalizer) const;
};

// From the whole object, not from its `metadata`.
ObjectMeta decode_meta(Json object);

// Enough of an object to write an event about it.
struct ObjectRef {
  Kind kind;
  ObjectKey key;
  Name uid;

  bool operator==(const ObjectRef&) const = default;
};

// For any type with a static `kind` and a `meta`.
template <typename Object>
ObjectRef ref_of(const Object& object) {
  return {Object::kind, object.meta.key, object.meta.uid};
}

struct Namespace {
  static constexpr Kind kind{"v1", "Namespace", "namespaces"};
  static Namespace decode(Json json) { return {decode_meta(json)}; }

  ObjectMeta meta;
};

// `batch` of `batch/v1`. Empty for the core group.
std::string_view group_of(std::string_view api_version);

// Whatever the version, since an operator may refer to its object by any that is served.
bool refers_to(const OwnerReference& owner, const Kind& kind);

std::string lower_case(std::string_view text);

// Whether a pod with this controller is a DaemonSet's pod or the mirror of a static pod. Such a pod is due on its node
// whatever the quota, and runs for as long as the node does.
bool is_part_of_a_node(const std::optional<OwnerReference>& controller);

// Escapes everything but unreserved characters, for a path segment or a query value.
std::string percent_encode(std::string_view text);

// Empty if an escape is malformed.
std::optional<std::string> percent_decode(std::string_view text);

// The names and values of a URL's query, in their order. A pair with a malformed escape is left out.
using Query = std::vector<std::pair<std::string, std::string>>;
Query parse_query(std::string_view text);
// Without the question mark.
std::string format_query(const Query& query);

// At most `bytes` of `text`, ending between two UTF-8 characters.
std::string_view truncate_utf8(std::string_view text, std::size_t bytes);

}  // namespace berth::api

template <>
struct std::hash<berth::api::ObjectKey> {
  std::size_t operator()(const berth::api::ObjectKey& key) const noexcept {
    return berth::mix_hash(key.ns.hash(), key.name.hash());
  }
};
