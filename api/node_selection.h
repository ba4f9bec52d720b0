#pragma once

// Taints, tolerations and node selectors, whether of a real node or of a ResourceFlavor.

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "api/labels.h"
#include "base/json.h"

namespace berth::api {

// `Any` occurs only in a toleration.
enum class TaintEffect : std::uint8_t { Any, NoSchedule, PreferNoSchedule, NoExecute };

// Empty for `Any`.
std::string_view to_string(TaintEffect effect);

struct Taint {
  Name key;
  Name value;
  TaintEffect effect = TaintEffect::NoSchedule;

  // As kubectl shows it: `key=value:NoSchedule`.
  std::string string() const;
  bool operator==(const Taint&) const = default;
};

struct Toleration {
  Name key;
  // As written, so that a template can be restored exactly. Empty means `Equal`.
  Name op;
  Name value;
  TaintEffect effect = TaintEffect::Any;
  std::optional<std::int64_t> seconds;

  bool tolerates(const Taint& taint) const;
  bool operator==(const Toleration&) const = default;
};

Taint decode_taint(Json json);
Toleration decode_toleration(Json json);

bool is_tolerated(const Taint& taint, std::span<const Toleration> tolerations);
// The first NoSchedule or NoExecute taint that is not tolerated, or null.
const Taint* first_repelling(std::span<const Taint> taints, std::span<const Toleration> tolerations);

// Matches when all its parts do, but an empty term matches nothing.
struct NodeSelectorTerm {
  std::vector<Requirement> labels;
  // On `metadata.name`, the only field there is.
  std::vector<Requirement> fields;

  bool matches(const Name& node, const Labels& node_labels) const;
  bool operator==(const NodeSelectorTerm&) const = default;
};

// Matches when any of its terms does.
struct NodeSelector {
  std::vector<NodeSelectorTerm> terms;

  bool matches(const Name& node, const Labels& node_labels) const;
  bool operator==(const NodeSelector&) const = default;
};

NodeSelectorTerm decode_node_selector_term(Json json);
std::optional<NodeSelector> decode_node_selector(Json json);

}  // namespace berth::api
