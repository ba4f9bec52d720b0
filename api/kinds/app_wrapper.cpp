#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "api/kinds/built_in.h"
#include "api/kinds/pod_set_site.h"
#include "api/kinds/rendering.h"
#include "api/labels.h"

namespace berth::api {
namespace {

using nlohmann::json;

constexpr std::string_view rank_prefix = "workload.codeflare.dev.appwrapper/tas-";

// One pod set of a component.
struct WrappedPods {
  // From the component, such as `template.spec.template`.
  std::string path;
  std::int32_t count = 1;
  // As the wrapped object's own operator will complete it. Empty for the template at `path`.
  std::string completed;
  OperatorMarks marks;
  Ranks ranks;
  // The AppWrapper's operator knows of them, and so passes the admission on.
  bool is_listed = true;
};

struct Found {
  Json value;
  std::string pointer{};
};

// Follows a path of fields and indexes, such as `template.spec.replicatedJobs[0].template`.
Found follow(Json from, std::string_view path) {
  Found found{from};
  while (!path.empty()) {
    const std::string_view step = path.substr(0, path.find_first_of(".[", 1));
    path.remove_prefix(step.size());
    if (step.starts_with('[')) {
      std::size_t index = 0;
      std::from_chars(step.begin() + 1, step.end(), index);
      const std::vector<Json> items = found.value.list([](Json item) { return item; });
      found = {index < items.size() ? items[index] : Json(), fmt::format("{}/{}", found.pointer, index)};
    } else {
      const std::string field(step.substr(step.starts_with('.') ? 1 : 0));
      found = {found.value[field], found.pointer + (json::json_pointer() / field).to_string()};
    }
  }
  return found;
}

// The pods that the wrapped object will really have, if Berth knows its kind.
std::vector<WrappedPods> real_pods_of(Json object) {
  const std::string_view version = object["apiVersion"].text();
  const std::string_view name = object["kind"].text();
  if (version == "v1" && name == "Pod") return {{.path = "template"}};
  if (version == "apps/v1" && (name == "Deployment" || name == "StatefulSet"))
    return {{.path = "template.spec.template", .count = object["spec"]["replicas"].int32(1)}};
  // A wrapped object lacks the defaults of its CRD, and this one adds a pod.
  if (name == "RayJob" && !object["spec"]["submissionMode"]) {
    json defaulted = copy_of(object);
    defaulted["spec"]["submissionMode"] = "K8sJobMode";
    return real_pods_of(JsonParser().parse(defaulted.dump()));
  }
  const auto kind = std::ranges::find_if(built_in_kinds(), [&](const JobKind& each) {
    return each.api_version.str() == version && each.name.str() == name && each.render == nullptr;
  });
  if (kind == built_in_kinds().end()) return {};
  constexpr std::array<std::string_view, 5> inferred{"Job", "JobSet", "PyTorchJob", "RayCluster", "RayJob"};
  std::vector<WrappedPods> pods;
  for (const PodSetSite& site : find_pod_sets(*kind, object)) {
    // A path names the entry of a map as a field.
    std::string path = "template." + site.path;
    if (const std::size_t open = path.find('[');
        open != std::string::npos && site.item.key() != site.rule->for_each.fields().back())
      path.replace(open, 1, ".").erase(path.find(']'), 1);
    pods.push_back({std::move(path), site.count(), site.completed_template(), site.marks(), site.ranks(),
                    std::ranges::count(inferred, name) > 0 && site.name.str() != "submitter"});
  }
  return pods;
}

Ranks ranks_in(Json annotations) {
  const auto value = [&](std::string_view key) { return annotations[fmt::format("{}{}", rank_prefix, key)].text(); };
  return {value("pod-index-label"), value("sub-group-index-label"), parse_positive(value("sub-group-count"))};
}

// The pod sets that the component lists come first, in its order. A list that understates the pods is not believed.
std::vector<WrappedPods> pods_of(Json component, Json status) {
  std::vector<WrappedPods> real = real_pods_of(component["template"]);
  const Json listed = status["podSets"].size() > 0 ? status["podSets"] : component["podSets"];
  if (listed.size() == 0) return real;
  std::vector<WrappedPods> pods;
  for (const Json entry : listed.items()) {
    const auto known = std::ranges::find(real, entry["path"].text(), &WrappedPods::path);
    WrappedPods& each =
        pods.emplace_back(known != real.end() ? *known : WrappedPods{.path = entry["path"].string(), .count = 0});
    if (known != real.end()) real.erase(known);
    each.count = std::max(each.count, entry["replicas"].int32(1));
    each.is_listed = true;
    if (entry["annotations"].size() > 0) each.ranks = ranks_in(entry["annotations"]);
  }
  for (WrappedPods& unlisted : real) pods.emplace_back(std::move(unlisted)).is_listed = false;
  return pods;
}

// Kueue's name, as far as that is a DNS label.
std::string pod_set_name(std::string_view wrapper, std::size_t index) {
  constexpr std::size_t longest_stem = 59;
  std::string stem(wrapper.substr(0, longest_stem));
  std::ranges::replace(stem, '.', '-');
  return fmt::format("{}-{}", stem.empty() ? "pods" : stem, index);
}

json encode_marks(const Labels& marks) {
  json encoded = json::object();
  for (const auto& [key, value] : marks) encoded[key.string()] = value.str();
  return encoded;
}

json render_pod_set(const WrappedPods& pods, Json component, std::size_t index, Json info) {
  const Found written = follow(component, pods.path);
  const json whole = pods.completed.empty() ? copy_of(written.value) : json::parse(pods.completed);
  // A wrapped Pod is its own template, apart from its name and kind.
  json pod{{"spec", whole.value("spec", json::object())}};
  for (const auto& [map, marks] : {std::pair("labels", pods.marks.labels), {"annotations", pods.marks.annotations}}) {
    pod["metadata"][map] = copy_of(written.value["metadata"][map]);
    pod["metadata"][map].update(encode_marks(marks));
  }
  add_pod_set_info(pod, info);
  json origin{{"path", fmt::format("spec.components[{}].{}", index, pods.path)}};
  if (pods.is_listed) {
    origin["admission"] = fmt::format("/spec/components/{}/podSetInfos", index);
    origin["schedulerName"] = fmt::format("/spec/components/{}{}/spec/schedulerName", index, written.pointer);
  } else {
    // These pods will not name their Workload, so they cannot take a place that is held for them.
    pod["spec"].erase("schedulerName");
  }
  return {{"count", pods.count},
          {"template", std::move(pod)},
          {"origin", std::move(origin)},
          {"podIndexLabel", pods.ranks.pod_index_label.str()},
          {"subGroupIndexLabel", pods.ranks.sub_group_index_label.str()},
          {"subGroupCount", pods.ranks.sub_group_count ? json(*pods.ranks.sub_group_count) : json()}};
}

}  // namespace

std::string render_app_wrapper(Json job, Json /*runtime*/) {
  const std::string_view name = job["metadata"]["name"].text();
  json pod_sets = json::array();
  for (std::size_t index = 0; const Json component : job["spec"]["components"].items()) {
    const Json status = follow(job["status"]["componentStatus"], fmt::format("[{}]", index)).value;
    for (std::size_t position = 0; const WrappedPods& pods : pods_of(component, status)) {
      const Json info = pods.is_listed ? follow(component, fmt::format("podSetInfos[{}]", position++)).value : Json();
      json pod_set = render_pod_set(pods, component, index, info);
      pod_set["name"] = pod_set_name(name, pod_sets.size());
      pod_sets.push_back(std::move(pod_set));
    }
    ++index;
  }
  return json{{"metadata", {{"name", name}}}, {"spec", {{"podSets", std::move(pod_sets)}}}}.dump();
}

Ranks app_wrapper_ranks(const Scope& scope) {
  return {scope.item["podIndexLabel"].name(), scope.item["subGroupIndexLabel"].name(),
          scope.item["subGroupCount"].optional_int32()};
}

}  // namespace berth::api
