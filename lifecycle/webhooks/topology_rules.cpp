#include "lifecycle/webhooks/topology_rules.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "api/kinds/job.h"
#include "api/kueue/topology.h"
#include "api/labels.h"

namespace berth::lifecycle {
namespace {

namespace key = api::topology_key;

constexpr std::size_t most_layers = 3;
constexpr std::string_view level_syntax = "must be the key of a node label";

class PodSetCheck {
 public:
  PodSetCheck(const AnnotatedPodSet& pod_set, std::vector<std::string>& problems)
      : pod_set_(pod_set), problems_(problems) {}

  void check_alone() {
    check_level();
    check_slices();
    if (has(key::slice_layers)) check_layers();
    if (has(key::group)) check_group_name();
  }

  // A pod set group is a leader and its workers, which are placed together.
  void check_group(std::span<const AnnotatedPodSet> all) {
    std::vector<const AnnotatedPodSet*> others;
    for (const AnnotatedPodSet& other : all) {
      const Json name = other.annotations[key::group];
      if (&other != &pod_set_ && name && name.text() == text(key::group)) others.push_back(&other);
    }
    if (others.size() != 1) {
      return refuse(key::group, fmt::format("must name exactly 2 pod sets, not {}", others.size() + 1));
    }
    const AnnotatedPodSet& other = *others.front();
    if (pod_set_.count != 1 && other.count != 1) refuse(key::group, "one of the group's pod sets must have 1 pod");
    for (const std::string_view level : {key::required, key::preferred}) {
      if (text(level) != other.annotations[level].text()) {
        refuse(level, fmt::format("must be the same as in {}, which is of the same group", other.path));
      }
    }
  }

 private:
  bool has(std::string_view name) const { return static_cast<bool>(pod_set_.annotations[name]); }
  std::string_view text(std::string_view name) const { return pod_set_.annotations[name].text(); }
  void refuse(std::string_view name, std::string_view problem) {
    problems_.push_back(fmt::format("{}.annotations[{}]: {}", pod_set_.path, name, problem));
  }
  void exclude(std::string_view name, std::initializer_list<std::string_view> rivals) {
    for (const std::string_view rival : rivals) {
      if (has(name) && has(rival)) refuse(name, fmt::format("cannot be set together with {}", rival));
    }
  }

  void check_level() {
    exclude(key::preferred, {key::required});
    exclude(key::unconstrained, {key::required, key::preferred});
    for (const std::string_view name : {key::required, key::preferred, key::slice_level}) {
      if (has(name) && !api::is_qualified_name(text(name))) refuse(name, level_syntax);
    }
    if (has(key::unconstrained) && !api::parse_boolean(text(key::unconstrained))) {
      refuse(key::unconstrained, R"(must be "true" or "false")");
    }
  }

  void check_slices() {
    if (has(key::slice_level) != has(key::slice_size)) {
      refuse(key::slice_size, fmt::format("must be set if, and only if, {} is", key::slice_level));
    }
    const std::optional<std::int32_t> size = api::parse_positive(text(key::slice_size));
    if (has(key::slice_size) && (!size || *size > pod_set_.count)) {
      refuse(key::slice_size, fmt::format("must be a whole number from 1 to the pod set's {} pods", pod_set_.count));
    }
  }

  void check_layers() {
    exclude(key::slice_layers, {key::slice_level, key::slice_size});
    try {
      JsonParser parser;
      check_layers(parser.parse(text(key::slice_layers)));
    } catch (const DecodeError& error) {
      refuse(key::slice_layers, fmt::format("must be a JSON list of topologies and sizes: {}", error.what()));
    }
  }

  void check_layers(Json layers) {
    if (layers.size() == 0 || layers.size() > most_layers) refuse(key::slice_layers, "must list 1 to 3 layers");
    std::set<std::string_view> levels;
    std::optional<std::int32_t> outer;
    for (const Json layer : layers.items()) {
      const std::string_view level = layer["topology"].text();
      const std::int32_t size = layer["size"].int32();
      if (!api::is_qualified_name(level)) return refuse(key::slice_layers, fmt::format("topology {}", level_syntax));
      if (!levels.insert(level).second) refuse(key::slice_layers, fmt::format("names {} twice", level));
      if (size < 1 || size > pod_set_.count) {
        return refuse(key::slice_layers, fmt::format("size must be from 1 to the pod set's {} pods", pod_set_.count));
      }
      if (outer && *outer % size != 0) {
        refuse(key::slice_layers, fmt::format("size {} must divide the size {} before it", size, *outer));
      }
      outer = size;
    }
  }

  void check_group_name() {
    const std::string_view name = text(key::group);
    if (!name.empty() && name.find_first_not_of("0123456789") == std::string_view::npos) {
      refuse(key::group, "must not be a number");
    }
    if (!has(key::required) && !has(key::preferred)) {
      refuse(key::group, fmt::format("needs {} or {}", key::required, key::preferred));
    }
  }

  const AnnotatedPodSet& pod_set_;
  std::vector<std::string>& problems_;
};

}  // namespace

std::vector<std::string> topology_problems(std::span<const AnnotatedPodSet> pod_sets, bool whole_job) {
  std::vector<std::string> problems;
  for (const AnnotatedPodSet& pod_set : pod_sets) {
    PodSetCheck check(pod_set, problems);
    check.check_alone();
    if (whole_job && pod_set.annotations[key::group]) check.check_group(pod_sets);
  }
  return problems;
}

}  // namespace berth::lifecycle
