// From a pod template to what it is charged.

#include <catch2/catch.hpp>
#include <memory>
#include <string>
#include <vector>

#include "api/pod_defaults.h"
#include "api/pod_resources.h"
#include "api/resources.h"

namespace berth::api::pod_resources_test {
namespace {

using Role = ContainerResources::Role;

// From `cpu=1 memory=2Gi`.
Quantities amounts(std::string_view text) {
  Quantities quantities;
  while (!text.empty()) {
    const std::string_view entry = text.substr(0, text.find(' '));
    const std::size_t equals = entry.find('=');
    quantities[entry.substr(0, equals)] = Quantity::parse(entry.substr(equals + 1)).value();
    text.remove_prefix(std::min(text.size(), entry.size() + 1));
  }
  return quantities;
}

std::string show(const Resources& resources) {
  std::string text;
  for (const auto& [name, amount] : resources) {
    text += (text.empty() ? "" : " ") + name.string() + "=" + format_amount(name, amount);
  }
  return text;
}

std::string requests_of(const PodResources& pod) { return show(to_resources(total_requests(pod))); }

ResourceRequirements asking(const char* requests, const char* limits = "") {
  return {amounts(requests), amounts(limits)};
}
ContainerResources app(const char* requests, const char* limits = "") {
  return {"main", Role::App, asking(requests, limits)};
}
ContainerResources init(const char* requests) { return {"setup", Role::Init, asking(requests)}; }
ContainerResources sidecar(const char* requests) { return {"proxy", Role::Sidecar, asking(requests)}; }

PodResources pod_of(std::vector<ContainerResources> containers, ResourceRequirements pod_level = {},
                    Quantities overhead = {}) {
  return {std::move(containers), std::move(pod_level), std::move(overhead)};
}

std::vector<std::shared_ptr<const LimitRange>> limit_range(const LimitRange::Rule& rule) {
  return {std::make_shared<LimitRange>(LimitRange{.meta = {.key = {"team", "bounds"}}, .spec = {rule}})};
}

TEST_CASE("a pod requests its peak demand") {
  struct Row {
    const char* name;
    PodResources pod;
    const char* want;
  };
  const Row row = GENERATE(values<Row>({
      {"nothing", pod_of({app("")}), ""},
      {"containers add up", pod_of({app("cpu=1 memory=1Gi"), app("cpu=500m")}), "cpu=1500m memory=1Gi"},
      {"init containers run one by one", pod_of({init("cpu=3"), init("cpu=2"), app("cpu=1")}), "cpu=3"},
      {"each resource has its own peak", pod_of({init("cpu=3 memory=1Gi"), app("cpu=1 memory=2Gi")}),
       "cpu=3 memory=2Gi"},
      {"a sidecar runs beside the app", pod_of({sidecar("cpu=1"), app("cpu=2")}), "cpu=3"},
      {"and beside a later init container", pod_of({sidecar("cpu=1"), init("cpu=4"), app("cpu=1")}), "cpu=5"},
      {"but not beside an earlier one", pod_of({init("cpu=4"), sidecar("cpu=1"), app("cpu=1")}), "cpu=4"},
      {"pod-level requests replace", pod_of({app("cpu=1 memory=1Gi")}, asking("cpu=4")), "cpu=4 memory=1Gi"},
      {"but not those for devices", pod_of({app("gpu=1")}, asking("gpu=4")), "gpu=1"},
      {"overhead comes on top", pod_of({app("cpu=1")}, asking("cpu=2"), amounts("cpu=250m")), "cpu=2250m"},
      {"the sum is rounded, not its terms", pod_of({app("memory=500m"), app("memory=500m")}), "memory=1"},
      {"the sum saturates", pod_of({app("memory=7Ei"), app("memory=7Ei")}), "memory=9223372036854775807"},
  }));
  CAPTURE(row.name);
  CHECK(requests_of(row.pod) == row.want);
}

TEST_CASE("a pod spec is decoded with each container's role") {
  JsonParser parser;
  const Json spec = parser.parse(R"({
    "containers": [{"name": "main", "resources": {"requests": {"cpu": 1}, "limits": {"cpu": "2"}}}],
    "initContainers": [{"name": "proxy", "restartPolicy": "Always"}, {"name": "setup"}],
    "resources": {"limits": {"memory": "1Gi"}}, "overhead": {"cpu": "100m"}})");
  const PodResources want{
      {sidecar(""), init(""), app("cpu=1", "cpu=2")}, asking("", "memory=1Gi"), amounts("cpu=100m")};
  CHECK(decode_pod_resources(spec) == want);
}

TEST_CASE("a template gets the defaults that its pod would") {
  struct Row {
    const char* name;
    PodResources pod;
    LimitRange::Rule rule;
    const char* want;
  };
  const LimitRange::Rule one_cpu{.defaults = asking("cpu=1", "cpu=8")};
  const Row row = GENERATE_COPY(values<Row>({
      {"a limit stands for a missing request", pod_of({app("cpu=1", "cpu=2 gpu=1")}), {}, "cpu=1 gpu=1"},
      {"a LimitRange fills in each container", pod_of({sidecar(""), app("")}), one_cpu, "cpu=2"},
      {"but not a request of zero", pod_of({app("cpu=0")}), one_cpu, "cpu=0"},
      {"the container's limit comes first", pod_of({app("", "cpu=4")}), one_cpu, "cpu=4"},
      {"a rule for pods has no defaults", pod_of({app("")}), {.whole_pod = true, .defaults = asking("cpu=1")}, ""},
      {"a pod-level limit stands for a request", pod_of({app("")}, asking("", "cpu=4")), {}, "cpu=4"},
      {"unless a container makes one", pod_of({app("cpu=1")}, asking("", "cpu=4")), {}, "cpu=1"},
  }));
  CAPTURE(row.name);
  CHECK(requests_of(with_defaults(row.pod, limit_range(row.rule), nullptr)) == row.want);
}

TEST_CASE("a RuntimeClass's overhead is counted once") {
  const RuntimeClass sandbox{.spec = {.overhead = amounts("cpu=250m")}};
  const PodResources pod = with_defaults(pod_of({app("cpu=1")}), {}, &sandbox);
  CHECK(requests_of(pod) == "cpu=1250m");
  CHECK(with_defaults(pod, {}, &sandbox) == pod);
}

TEST_CASE("a LimitRange's rules for other things than pods are left out") {
  JsonParser parser;
  const LimitRange range = LimitRange::decode(parser.parse(R"({"spec": {"limits": [
    {"type": "PersistentVolumeClaim", "max": {"storage": "1Gi"}},
    {"type": "Container", "defaultRequest": {"cpu": "1"}, "default": {"cpu": "2"}},
    {"type": "Pod", "min": {"cpu": "3"}, "max": {"cpu": "4"}, "maxLimitRequestRatio": {"cpu": "5"}}]}})"));
  const std::vector<LimitRange::Rule> want{{.defaults = asking("cpu=1", "cpu=2")},
                                           {true, {}, amounts("cpu=3"), amounts("cpu=4"), amounts("cpu=5")}};
  CHECK(range.spec == want);
}

TEST_CASE("a pod that the API server would refuse is told why") {
  struct Row {
    PodResources pod;
    LimitRange::Rule rule;
    const char* want;
  };
  const Row row = GENERATE(values<Row>({
      {pod_of({app("cpu=1", "cpu=2")}), {false, {}, amounts("cpu=1"), amounts("cpu=2"), amounts("cpu=2")}, "accepted"},
      {pod_of({app("cpu=-1")}), {}, "container main requests a negative amount of cpu"},
      {pod_of({app("cpu=2", "cpu=1")}),
       {},
       "container main requests 2 of cpu, but requests must not exceed its limits (1)"},
      {pod_of({init("cpu=100m")}),
       {.min = amounts("cpu=1")},
       "container setup requests 100m of cpu, below the minimum of 1 in LimitRange bounds"},
      {pod_of({app("memory=1Gi", "memory=4Gi")}),
       {.max = amounts("memory=2Gi")},
       "container main asks for 4Gi of memory, above the maximum of 2Gi in LimitRange bounds"},
      {pod_of({app("cpu=2"), app("cpu=2")}), {.max = amounts("cpu=3")}, "accepted"},
      {pod_of({app("cpu=2"), app("cpu=2")}),
       {.whole_pod = true, .max = amounts("cpu=3")},
       "the pod asks for 4 of cpu, above the maximum of 3 in LimitRange bounds"},
      {pod_of({app("cpu=1", "cpu=3")}),
       {.max_ratio = amounts("cpu=2.5")},
       "container main has a cpu limit of more than 2.5 times its request in LimitRange bounds"},
  }));
  const std::string kind = std::string_view(row.want).contains("LimitRange")
                               ? "resources didn't satisfy LimitRange constraints: "
                               : "resources validation failed: ";
  CHECK(refusal_of(row.pod, limit_range(row.rule)).value_or(kind + "accepted") == kind + row.want);
}

Transformation replacing(const char* input, const char* outputs, const char* multiply_by = "") {
  return {.input = input, .retain = false, .multiply_by = multiply_by, .outputs = amounts(outputs)};
}

TEST_CASE("exclusions and transformations decide what is charged") {
  struct Row {
    const char* name;
    ResourceRules rules;
    const char* requests;
    const char* want;
  };
  const Row row = GENERATE(values<Row>({
      {"no rules", {}, "cpu=1 gpu=2", "cpu=1 gpu=2"},
      {"excluded by prefix", {.excluded_prefixes = {"net.io/"}}, "cpu=1 net.io/port=1", "cpu=1"},
      {"excluded before transformed", {{"gpu"}, {replacing("gpu", "credits=10")}}, "gpu=2", ""},
      {"retained", {{}, {{.input = "gpu", .outputs = amounts("credits=10")}}}, "gpu=2", "credits=20 gpu=2"},
      {"replaced", {{}, {replacing("gpu", "credits=10 memory=1Gi")}}, "gpu=2", "credits=20 memory=2Gi"},
      {"replaced by nothing", {{}, {replacing("gpu", "")}}, "cpu=1 gpu=2", "cpu=1"},
      {"added to a request", {{}, {replacing("gpu", "cpu=500m")}}, "cpu=1 gpu=3", "cpu=2500m"},
      {"summed, then rounded", {{}, {replacing("a", "c=500m"), replacing("b", "c=500m")}}, "a=1 b=1", "c=1"},
      {"a fraction of a CPU", {{}, {replacing("cpu", "credits=10")}}, "cpu=1500m", "credits=15"},
      {"not transformed twice", {{}, {replacing("a", "b=2"), replacing("b", "c=2")}}, "a=1", "b=2"},
      {"multiplied", {{}, {replacing("vram", "total=1", "gpu")}}, "gpu=2 vram=8", "gpu=2 total=16"},
      {"nothing to multiply by", {{}, {replacing("vram", "total=1", "gpu")}}, "vram=8", "total=8"},
      {"never a refund", {{}, {replacing("gpu", "cpu=-1")}}, "cpu=1 gpu=3", "cpu=1"},
      {"saturated", {{}, {replacing("gpu", "credits=4Ei")}}, "gpu=4", "credits=9223372036854775807"},
  }));
  CAPTURE(row.name);
  CHECK(show(row.rules.charge_for(amounts(row.requests))) == row.want);
}

}  // namespace
}  // namespace berth::api::pod_resources_test
