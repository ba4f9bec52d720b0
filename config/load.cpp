#include "config/load.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <memory>
#include <system_error>

#include "config/blocks.h"
#include "config/integrations.h"

namespace berth::config {
namespace {

// A ConfigMap holds no more.
constexpr std::size_t largest_file = 1U << 20U;
constexpr std::string_view namespace_name_label = "kubernetes.io/metadata.name";

api::Requirement all_namespaces_but(std::vector<Name> names) {
  return {.key = namespace_name_label, .op = api::Requirement::Operator::NotIn, .values = std::move(names)};
}

api::LabelSelector default_managed_namespaces(const Name& own) { return {{all_namespaces_but({"kube-system", own})}}; }

api::LabelSelector read_managed_namespaces(const YamlField& field, const Name& own) {
  std::optional<api::LabelSelector> selector = read_selector(field);
  if (!selector) return default_managed_namespaces(own);
  if (selector->matches({{namespace_name_label, "kube-system"}})) field.reject("must not match kube-system");
  // A selector written for Kueue leaves out Kueue's namespace, not Berth's.
  if (selector->matches({{namespace_name_label, own}})) selector->requirements.push_back(all_namespaces_but({own}));
  return *selector;
}

WaitForPodsReady read_wait_for_pods_ready(const YamlField& block) {
  WaitForPodsReady wait;
  // To Kueue, a timeout of zero is one that was left out.
  if (const auto timeout = block["timeout"].duration(); timeout > Duration::zero()) wait.timeout = *timeout;
  wait.recovery_timeout = block["recoveryTimeout"].duration().value_or(wait.timeout);
  set_if_given(wait.block_admission, block["blockAdmission"].boolean());
  for (const char* key : {"maxTimeoutOnWorkload", "unscheduledTimeout"}) {
    if (block[key].duration() > Duration::zero())
      block[key].warn("has no effect in Berth, as in Kueue without its feature gate");
  }
  const YamlField requeuing = block["requeuingStrategy"];
  wait.requeue_by_eviction_time = requeuing["timestamp"].one_of({"Eviction", "Creation"}) != "Creation";
  set_if_given(wait.backoff_base_seconds, requeuing["backoffBaseSeconds"].integer(0));
  set_if_given(wait.backoff_max_seconds, requeuing["backoffMaxSeconds"].integer(0));
  wait.backoff_limit_count = requeuing["backoffLimitCount"].integer(0);
  return wait;
}

api::Transformation read_transformation(const YamlField& entry) {
  api::Transformation transformation{
      .input = *entry["input"].required().text(api::is_qualified_name, "a resource name"),
      .retain = entry["strategy"].one_of({"Retain", "Replace"}) != "Replace",
      .multiply_by = entry["multiplyBy"].text(api::is_qualified_name, "a resource name").value_or(""),
  };
  for (const YamlField& output : entry["outputs"].members()) {
    if (!api::is_qualified_name(output.key())) output.reject("is not a resource name");
    transformation.outputs[output.key()] = *output.required().quantity();
  }
  return transformation;
}

api::ResourceRules read_resources(const YamlField& block) {
  api::ResourceRules rules;
  rules.ignore_undeclared =
      block["quotaCheckStrategy"].one_of({"BlockUndeclared", "IgnoreUndeclared"}) == "IgnoreUndeclared";
  rules.excluded_prefixes = block["excludeResourcePrefixes"].texts();
  for (const YamlField& entry : block["transformations"].items()) {
    api::Transformation next = read_transformation(entry);
    if (std::ranges::count(rules.transformations, next.input, &api::Transformation::input) > 0) {
      entry["input"].reject(fmt::format("{} has an earlier transformation", next.input.str()));
    }
    rules.transformations.push_back(std::move(next));
  }
  rules.device_class_mappings = read_device_class_mappings(block["deviceClassMappings"]);
  return rules;
}

std::optional<FairSharing> read_fair_sharing(const YamlField& block) {
  if (!block) return std::nullopt;
  constexpr std::string_view final_share = "LessThanOrEqualToFinalShare";
  constexpr std::string_view initial_share = "LessThanInitialShare";
  const YamlField list = block["preemptionStrategies"];
  std::vector<std::string> named;
  for (const YamlField& item : list.items()) named.push_back(*item.required().one_of({final_share, initial_share}));
  if (named.size() != 1 && !std::ranges::equal(named, std::array{final_share, initial_share})) {
    list.reject(fmt::format("must list {}, {}, or both in that order", final_share, initial_share));
  }
  return FairSharing{.up_to_final_share = named.front() == final_share,
                     .below_initial_share = named.back() == initial_share};
}

std::optional<api::UsageRules> read_admission_fair_sharing(const YamlField& block) {
  if (!block) return std::nullopt;
  api::UsageRules rules;
  set_if_given(rules.half_life, block["usageHalfLifeTime"].duration());
  // To Kueue, an interval of zero is one that was left out.
  const auto interval = block["usageSamplingInterval"].duration();
  if (interval > Duration::zero()) rules.sampling_interval = *interval;
  for (const YamlField& entry : block["resourceWeights"].members()) {
    if (!api::is_qualified_name(entry.key())) entry.reject("is not a resource name");
    const double weight = *entry.required().number();
    if (weight < 0) entry.reject("must not be negative");
    rules.resource_weights[entry.key()] = weight;
  }
  return rules;
}

Retention read_retention(const YamlField& block) {
  return {.after_finished = block["afterFinished"].duration(),
          .after_deactivated = block["afterDeactivatedByKueue"].duration()};
}

void read_scoring(const YamlField& field, NodeScoring& scoring) {
  const auto name = field.one_of({"LeastAllocated", "MostAllocated", "LeastFragmented"});
  if (name == "LeastAllocated") scoring = NodeScoring::LeastAllocated;
  if (name == "MostAllocated") scoring = NodeScoring::MostAllocated;
  if (name == "LeastFragmented") scoring = NodeScoring::LeastFragmented;
}

SchedulerOptions read_scheduler(const YamlField& block) {
  SchedulerOptions scheduler;
  set_if_given(scheduler.name, block["name"].text(api::is_dns_subdomain, "a lowercase DNS name"));
  set_if_given(scheduler.claim_queued_pods, block["claimQueuedPods"].boolean());
  read_scoring(block["nodeScoring"]["queued"], scheduler.queued_scoring);
  read_scoring(block["nodeScoring"]["unqueued"], scheduler.unqueued_scoring);
  const YamlField backoff = block["backoff"];
  set_if_given(scheduler.initial_backoff, backoff["initial"].positive_duration());
  set_if_given(scheduler.max_backoff, backoff["max"].positive_duration());
  if (scheduler.initial_backoff > scheduler.max_backoff) {
    backoff["initial"].reject(fmt::format("must not exceed max, which is {}", format_duration(scheduler.max_backoff)));
  }
  set_if_given(scheduler.replan_timeout, block["replanTimeout"].positive_duration());
  set_if_given(scheduler.reserve_after, block["reserveAfter"].duration());
  set_if_given(scheduler.hold_timeout, block["holdTimeout"].positive_duration());
  return scheduler;
}

// Says how to write the same settings in v1beta2, where a block has no `enable` and some defaults differ.
[[noreturn]] void refuse_v1beta1(const YamlField& root) {
  const YamlField wait = root["waitForPodsReady"];
  const YamlField sharing = root["fairSharing"];
  const bool waits = wait["enable"].boolean().value_or(false);
  const bool shares = sharing["enable"].boolean().value_or(false);
  std::string problem = "v1beta1 is not supported. Change it to config.kueue.x-k8s.io/v1beta2";
  const auto advise = [&](bool needed, std::string_view change) {
    if (needed) problem.append("; ").append(change);
  };
  advise(waits, "remove waitForPodsReady.enable");
  advise(waits && !wait["timeout"], "add waitForPodsReady.timeout: 5m");
  advise(waits && !wait["blockAdmission"], "add waitForPodsReady.blockAdmission: true");
  advise(!waits && wait, "remove waitForPodsReady");
  advise(!waits, "add featureGates.DisableWaitForPodsReady: true");
  advise(shares, "remove fairSharing.enable");
  advise(shares && sharing["preemptionStrategies"].items().empty(),
         "add fairSharing.preemptionStrategies: [LessThanOrEqualToFinalShare, LessThanInitialShare]");
  advise(!shares && sharing, "remove fairSharing");
  advise(bool(root["integrations"]["podOptions"]), "replace integrations.podOptions with managedJobsNamespaceSelector");
  advise(bool(root["queueVisibility"]), "remove queueVisibility");
  root["apiVersion"].reject(problem);
}

Configuration read_configuration(const YamlField& root) {
  if (!root) root.reject("is empty, and needs at least apiVersion and kind");
  if (root["apiVersion"].text() == "config.kueue.x-k8s.io/v1beta1") refuse_v1beta1(root);
  root["apiVersion"].required().one_of({"berth.dev/v1", "config.kueue.x-k8s.io/v1beta2"});
  root["kind"].required().one_of({"Configuration"});

  Configuration configuration;
  read_serving(root, configuration);
  set_if_given(configuration.manage_jobs_without_queue_name, root["manageJobsWithoutQueueName"].boolean());
  configuration.managed_namespaces =
      read_managed_namespaces(root["managedJobsNamespaceSelector"], configuration.own_namespace);
  read_integrations(root["integrations"], configuration);
  const YamlField wait = root["waitForPodsReady"];
  configuration.wait_for_pods_ready = read_wait_for_pods_ready(wait);
  configuration.resources = read_resources(root["resources"]);
  configuration.fair_sharing = read_fair_sharing(root["fairSharing"]);
  const YamlField usage = root["admissionFairSharing"];
  configuration.admission_fair_sharing = read_admission_fair_sharing(usage);
  configuration.retention = read_retention(root["objectRetentionPolicies"]["workloads"]);
  configuration.scheduler = read_scheduler(root["scheduler"]);
  read_feature_gates(root["featureGates"], configuration);
  if (wait && !configuration.wait_for_pods_ready) wait.warn("changes nothing while DisableWaitForPodsReady is on");
  if (usage && !configuration.admission_fair_sharing) usage.warn("changes nothing while AdmissionFairSharing is off");
  read_unsupported_blocks(root);
  root.reject_unknown_keys();
  return configuration;
}

std::string one_line(std::string_view file_name, const YamlRemark& remark) {
  std::string line = remark.line > 0 ? fmt::format("{}:{}: {}", file_name, remark.line, remark.text())
                                     : fmt::format("{}: {}", file_name, remark.text());
  std::ranges::replace_if(line, [](unsigned char letter) { return letter < ' '; }, ' ');
  return line;
}

bool is_config_map(std::string_view text) {
  try {
    YamlFile file{.root = text.size() > largest_file ? YamlNode() : parse_yaml(text)};
    return YamlField(file)["kind"].text() == api::config_maps.name;
  } catch (const YamlRemark&) {
    return false;
  }
}

// Berth's key, Kueue's, or the only one.
YamlField file_in(const YamlField& data) {
  const std::vector<YamlField> files = data.members();
  if (files.size() == 1) return files.front();
  const YamlField kueues = data["controller_manager_config.yaml"];
  return kueues && !data["config.yaml"] ? kueues : data["config.yaml"];
}

}  // namespace

std::expected<Loaded, std::string> load_config_map(std::string_view text, std::string_view file_name) {
  try {
    YamlFile config_map{.root = parse_yaml(text)};
    const YamlField file = file_in(YamlField(config_map)["data"]).required();
    return load_text(*file.text(), fmt::format("{}[{}]", file_name, file.key()));
  } catch (const YamlRemark& problem) {
    return std::unexpected(one_line(file_name, problem));
  }
}

std::expected<Loaded, std::string> load_text(std::string_view text, std::string_view file_name) {
  try {
    if (text.size() > largest_file) throw YamlRemark{0, "", "is larger than 1 MiB"};
    YamlFile file{.root = parse_yaml(text)};
    Loaded loaded{.configuration = read_configuration(YamlField(file)), .text = std::string(text)};
    std::ranges::sort(file.warnings, {},
                      [](const YamlRemark& warning) { return std::pair(warning.line, warning.text()); });
    for (const YamlRemark& warning : file.warnings) loaded.warnings.push_back(one_line(file_name, warning));
    return loaded;
  } catch (const YamlRemark& problem) {
    return std::unexpected(one_line(file_name, problem));
  }
}

std::expected<std::string, std::string> read_file(const std::string& path) {
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(path.c_str(), "rbe"), std::fclose);
  std::string text;
  std::array<char, 4096> chunk{};
  while (file && text.size() <= largest_file && std::feof(file.get()) == 0 && std::ferror(file.get()) == 0) {
    text.append(chunk.data(), std::fread(chunk.data(), 1, chunk.size(), file.get()));
  }
  if (!file || std::ferror(file.get()) != 0) {
    return std::unexpected(one_line(path, {0, "", "cannot be read: " + std::generic_category().message(errno)}));
  }
  return text;
}

std::expected<Loaded, std::string> load_file(const std::string& path) {
  const auto text = read_file(path);
  if (!text) return std::unexpected(text.error());
  return is_config_map(*text) ? load_config_map(*text, path) : load_text(*text, path);
}

Loaded defaults() {
  Loaded loaded;
  loaded.configuration.managed_namespaces = default_managed_namespaces(loaded.configuration.own_namespace);
  return loaded;
}

}  // namespace berth::config
