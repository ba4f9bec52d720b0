// The pods that Spark and its operator's webhook make of a SparkApplication.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "api/kinds/rendering.h"
#include "api/labels.h"

namespace berth::api {
namespace {

using nlohmann::json;

// A value from a field of the spec, or else from `sparkConf`.
struct Setting {
  explicit operator bool() const { return !text.empty(); }
  [[noreturn]] void reject(std::string_view expected) const {
    throw DecodeError(fmt::format("{}: {:?} must be {}", path, truncate_utf8(text, 100), expected));
  }

  // A size as the JVM reads it. `bare_unit` is the suffix that a plain number is taken to have.
  std::int64_t mebibytes(std::int64_t fallback, char bare_unit = 'm') const {
    if (text.empty()) return fallback;
    constexpr std::string_view units = "bkmgtp";
    const std::string size = lower_case(text);
    std::uint64_t number = 0;
    const auto [end, error] = std::from_chars(size.data(), size.data() + size.size(), number);
    const std::string_view suffix(end, size.data() + size.size());
    const std::size_t power = units.find(suffix.empty() ? bare_unit : suffix.front());
    const double amount = std::ldexp(static_cast<double>(number), 10 * (static_cast<int>(power) - 2));
    if (error != std::errc{} || power == std::string_view::npos || (suffix.size() > 1 && suffix.substr(1) != "b") ||
        amount > std::ldexp(1.0, 40))
      reject("a size as Java writes it, such as 512m or 2g");
    return static_cast<std::int64_t>(amount);
  }

  double factor(double fallback) const {
    if (text.empty()) return fallback;
    constexpr double absurd = 1000;
    double value = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
    if (error != std::errc{} || end != text.data() + text.size() || !(value >= 0 && value < absurd))
      reject("a number such as 0.1");
    return value;
  }

  std::string text;
  std::string path;
};

// The driver or the executors.
class SparkRole {
 public:
  SparkRole(Json spec, std::string_view name) : spec_(spec), own_(spec[name]), name_(name) {}

  json pod_set() const {
    json origin{{"path", fmt::format("spec.{}", name_)},
                {"admission", fmt::format("/spec/{}", name_)},
                {"schedulerName", fmt::format("/spec/{}/schedulerName", name_)}};
    if (!own_["template"]["spec"]) origin["unwritten"] = {{"containers", json::array({{{"name", container_name()}}})}};
    return {{"name", name_}, {"count", count()}, {"template", pod()}, {"origin", std::move(origin)}};
  }

 private:
  std::string container_name() const { return fmt::format("spark-kubernetes-{}", name_); }

  // In `key`, `{}` stands for the role.
  Setting conf(std::string_view key) const {
    const std::string name = fmt::format(fmt::runtime(key), name_);
    return {spec_["sparkConf"][name].string(), fmt::format("spec.sparkConf[{}]", name)};
  }

  Setting setting(std::string_view field, std::string_view key) const {
    const Json value = own_[field];
    if (!value) return conf(key);
    return {value.is_text() ? value.string() : value.dump(), fmt::format("spec.{}.{}", name_, field)};
  }

  std::int32_t count() const {
    const Setting instances = setting("instances", "spark.{}.instances");
    if (name_ == "driver" || !instances) return 1;
    const std::optional<std::int32_t> count = instances.text == "0" ? 0 : parse_positive(instances.text);
    if (!count) instances.reject("a whole number");
    return *count;
  }

  double overhead_factor() const {
    const std::string_view type = spec_["type"].text();
    const Setting common = spec_["memoryOverheadFactor"]
                               ? Setting{spec_["memoryOverheadFactor"].string(), "spec.memoryOverheadFactor"}
                               : conf("spark.kubernetes.memoryOverheadFactor");
    return conf("spark.{}.memoryOverheadFactor").factor(common.factor(type == "Java" || type == "Scala" ? 0.1 : 0.4));
  }

  std::int64_t mebibytes() const {
    const std::int64_t heap = setting("memory", "spark.{}.memory").mebibytes(1024);
    const std::int64_t usual_overhead =
        std::max(static_cast<std::int64_t>(overhead_factor() * static_cast<double>(heap)),
                 conf("spark.{}.minMemoryOverhead").mebibytes(384));
    std::int64_t total = heap + setting("memoryOverhead", "spark.{}.memoryOverhead").mebibytes(usual_overhead);
    if (name_ == "driver") return total;
    if (spec_["type"].text() == "Python") total += conf("spark.executor.pyspark.memory").mebibytes(0);
    if (conf("spark.memory.offHeap.enabled").text == "true")
      total += conf("spark.memory.offHeap.size").mebibytes(0, 'b');
    return total;
  }

  void set_resources(json& resources) const {
    const Setting cores = setting("cores", "spark.{}.cores");
    const Setting request = setting("coreRequest", "spark.kubernetes.{}.request.cores");
    const std::int64_t memory = mebibytes();
    const Setting memory_limit{own_["memoryLimit"].string(), fmt::format("spec.{}.memoryLimit", name_)};
    resources["requests"]["cpu"] = request ? request.text : cores ? cores.text : "1";
    resources["requests"]["memory"] = fmt::format("{}Mi", memory);
    // Unlike Spark, the operator takes Kubernetes' units here too.
    resources["limits"]["memory"] =
        memory_limit.text.ends_with('i') ? memory_limit.text : fmt::format("{}Mi", memory_limit.mebibytes(memory));
    if (const Setting limit = setting("coreLimit", "spark.kubernetes.{}.limit.cores"))
      resources["limits"]["cpu"] = limit.text;
    if (const Setting gpus = conf("spark.{}.resource.gpu.amount"))
      resources["limits"][conf("spark.{}.resource.gpu.vendor").text + "/gpu"] = gpus.text;
    if (const Json gpu = own_["gpu"]; gpu["quantity"].integer() > 0 && !gpu["name"].text().empty())
      resources["limits"][gpu["name"].string()] = gpu["quantity"].integer();
  }

  void add_containers(json& spec) const {
    json& containers = spec["containers"];
    if (containers.empty()) containers.push_back({{"name", container_name()}});
    const auto named =
        std::ranges::find(containers, container_name(), [](const json& each) { return each.value("name", ""); });
    json& main = named != containers.end() ? *named : containers.front();
    const Setting image = setting("image", "spark.kubernetes.{}.container.image");
    main["image"] = image ? image.text : spec_["image"].text(conf("spark.kubernetes.container.image").text);
    set_resources(main["resources"]);
    for (const Json sidecar : own_["sidecars"].items()) containers.push_back(copy_of(sidecar));
    for (const Json init : own_["initContainers"].items()) spec["initContainers"].push_back(copy_of(init));
  }

  bool mounts(std::string_view volume) const {
    for (const Json mount : own_["volumeMounts"].items()) {
      if (mount["name"].text() == volume) return true;
    }
    return false;
  }

  void add_node_selectors(json& pod) const {
    const std::array prefixes{std::string("spark.kubernetes.node.selector."),
                              fmt::format("spark.kubernetes.{}.node.selector.", name_)};
    for (const std::string& prefix : prefixes) {
      for (const Json each : spec_["sparkConf"].members()) {
        if (each.key().starts_with(prefix)) pod["spec"]["nodeSelector"][each.key().substr(prefix.size())] = each.text();
      }
    }
    for (const Json each : spec_["nodeSelector"].members()) pod["spec"]["nodeSelector"][each.key()] = each.text();
  }

  json pod() const {
    json pod = copy_of(own_["template"]);
    add_node_selectors(pod);
    add_pod_set_info(pod, own_);
    json& spec = pod["spec"];
    spec["restartPolicy"] = "Never";
    add_containers(spec);
    for (const Json volume : spec_["volumes"].items()) {
      if (mounts(volume["name"].text())) spec["volumes"].push_back(copy_of(volume));
    }
    for (const char* field : {"affinity", "hostNetwork", "priorityClassName"}) {
      if (own_[field]) spec[field] = copy_of(own_[field]);
    }
    if (own_["serviceAccount"]) spec["serviceAccountName"] = own_["serviceAccount"].text();
    if (const Setting scheduler = conf("spark.kubernetes.scheduler.name")) spec["schedulerName"] = scheduler.text;
    if (const Setting scheduler = setting("schedulerName", "spark.kubernetes.{}.scheduler.name"))
      spec["schedulerName"] = scheduler.text;
    if (!spec_["batchScheduler"].text().empty()) spec["schedulerName"] = spec_["batchScheduler"].text();
    return pod;
  }

  Json spec_;
  Json own_;
  std::string_view name_;
};

}  // namespace

std::string render_spark_application(Json job, Json /*runtime*/) {
  const json pod_sets =
      json::array({SparkRole(job["spec"], "driver").pod_set(), SparkRole(job["spec"], "executor").pod_set()});
  return json{{"metadata", {{"name", job["metadata"]["name"].text()}}},
              {"spec", {{"podSets", pod_sets}}},
              {"status", {{"executorState", copy_of(job["status"]["executorState"])}}}}
      .dump();
}

void refine_spark_application(Json json, Job& job) {
  std::int32_t started = 0;
  for (const Json state : json["status"]["executorState"].members())
    started += state.text() == "RUNNING" || state.text() == "COMPLETED" ? 1 : 0;
  job.pods_ready &= started >= job.pod_sets.back().count;
}

}  // namespace berth::api
