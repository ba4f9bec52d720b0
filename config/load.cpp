#include "config/load.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <charconv>
#include <cstdio>
#include <memory>
#include <system_error>

#include "config/feature_gates.h"
#include "config/field.h"
#include "config/integrations.h"
#include "config/unsupported.h"

namespace berth::config {
namespace {

// A ConfigMap holds no more.
constexpr std::size_t largest_file = 1U << 20U;
constexpr std::int32_t largest_port = std::numeric_limits<std::uint16_t>::max();
constexpr std::string_view namespace_name_label = "kubernetes.io/metadata.name";

template <typename Target, typename Value>
void set_if_given(Target& target, const std::optional<Value>& value) {
  if (value) target = *value;
}

// A file written for Kueue may name objects that only Kueue's manifests create.
void read_object_name(const Field& field, bool (*is_valid)(std::string_view), api::Name& name) {
  const std::optional<std::string> given = field.text(is_valid, "a lowercase DNS name");
  if (given && given->starts_with("kueue-")) {
    field.warn(fmt::format("Berth will use {}, but its own manifests provide {}", *given, name.str()));
  }
  set_if_given(name, given);
}

api::Requirement all_namespaces_but(std::vector<api::Name> names) {
  return {.key = namespace_name_label, .op = api::Requirement::Operator::NotIn, .values = std::move(names)};
}

api::LabelSelector default_managed_namespaces(const api::Name& own) {
  return {{all_namespaces_but({"kube-system", own})}};
}

api::LabelSelector read_managed_namespaces(const Field& field, const api::Name& own) {
  std::optional<api::LabelSelector> selector = field.selector();
  if (!selector) return default_managed_namespaces(own);
  if (selector->matches({{namespace_name_label, "kube-system"}})) field.reject("must not match kube-system");
  // A selector written for Kueue leaves out Kueue's namespace, not Berth's.
  if (selector->matches({{namespace_name_label, own}})) selector->requirements.push_back(all_namespaces_but({own}));
  return *selector;
}

WaitForPodsReady read_wait_for_pods_ready(const Field& block) {
  WaitForPodsReady wait;
  // To Kueue, a timeout of zero is one that was left out.
  if (const auto timeout = block["timeout"].duration(); timeout > api::Duration::zero()) wait.timeout = *timeout;
  wait.recovery_timeout = block["recoveryTimeout"].duration().value_or(wait.timeout);
  set_if_given(wait.block_admission, block["blockAdmission"].boolean());
  const Field requeuing = block["requeuingStrategy"];
  wait.requeue_by_eviction_time = requeuing["timestamp"].one_of({"Eviction", "Creation"}) != "Creation";
  set_if_given(wait.backoff_base_seconds, requeuing["backoffBaseSeconds"].integer(0));
  set_if_given(wait.backoff_max_seconds, requeuing["backoffMaxSeconds"].integer(0));
  wait.backoff_limit_count = requeuing["backoffLimitCount"].integer(0);
  return wait;
}

api::Transformation read_transformation(const Field& entry) {
  api::Transformation transformation{
      .input = *entry["input"].required().text(api::is_qualified_name, "a resource name"),
      .retain = entry["strategy"].one_of({"Retain", "Replace"}) != "Replace",
      .multiply_by = entry["multiplyBy"].text(api::is_qualified_name, "a resource name").value_or(""),
  };
  for (const Field& output : entry["outputs"].members()) {
    if (!api::is_qualified_name(output.key())) output.reject("is not a resource name");
    transformation.outputs[output.key()] = *output.required().quantity();
  }
  return transformation;
}

api::ResourceRules read_resources(const Field& block) {
  api::ResourceRules rules;
  rules.ignore_undeclared =
      block["quotaCheckStrategy"].one_of({"BlockUndeclared", "IgnoreUndeclared"}) == "IgnoreUndeclared";
  rules.excluded_prefixes = block["excludeResourcePrefixes"].texts();
  for (const Field& entry : block["transformations"].items()) {
    api::Transformation next = read_transformation(entry);
    if (std::ranges::count(rules.transformations, next.input, &api::Transformation::input) > 0) {
      entry["input"].reject(fmt::format("{} has an earlier transformation", next.input.str()));
    }
    rules.transformations.push_back(std::move(next));
  }
  return rules;
}

std::optional<FairSharing> read_fair_sharing(const Field& block) {
  if (!block) return std::nullopt;
  constexpr std::string_view final_share = "LessThanOrEqualToFinalShare";
  constexpr std::string_view initial_share = "LessThanInitialShare";
  const Field list = block["preemptionStrategies"];
  std::vector<std::string> named;
  for (const Field& item : list.items()) named.push_back(*item.required().one_of({final_share, initial_share}));
  if (named.size() != 1 && !std::ranges::equal(named, std::array{final_share, initial_share})) {
    list.reject(fmt::format("must list {}, {}, or both in that order", final_share, initial_share));
  }
  return FairSharing{.up_to_final_share = named.front() == final_share,
                     .below_initial_share = named.back() == initial_share};
}

std::optional<api::UsageRules> read_admission_fair_sharing(const Field& block) {
  if (!block) return std::nullopt;
  api::UsageRules rules;
  set_if_given(rules.half_life, block["usageHalfLifeTime"].duration());
  // To Kueue, an interval of zero is one that was left out.
  const auto interval = block["usageSamplingInterval"].duration();
  if (interval > api::Duration::zero()) rules.sampling_interval = *interval;
  for (const Field& entry : block["resourceWeights"].members()) {
    if (!api::is_qualified_name(entry.key())) entry.reject("is not a resource name");
    const double weight = *entry.required().number();
    if (weight < 0) entry.reject("must not be negative");
    rules.resource_weights[entry.key()] = weight;
  }
  return rules;
}

Retention read_retention(const Field& block) {
  return {.after_finished = block["afterFinished"].duration(),
          .after_deactivated = block["afterDeactivatedByKueue"].duration()};
}

ClientConnection read_client_connection(const Field& block) {
  ClientConnection connection;
  set_if_given(connection.qps, block["qps"].number());
  if (connection.qps == 0) block["qps"].reject("must be more than zero, or negative for no limit");
  const std::int32_t least_burst = connection.qps < 0 ? std::numeric_limits<std::int32_t>::min() : 1;
  set_if_given(connection.burst, block["burst"].integer(least_burst));
  return connection;
}

std::optional<ListenAddress> parse_listen_address(std::string_view text) {
  const std::size_t colon = text.rfind(':');
  if (colon == std::string_view::npos) return std::nullopt;
  std::string_view host = text.substr(0, colon);
  if (host.starts_with('[') && host.ends_with(']')) {
    host = host.substr(1, host.size() - 2);
  } else if (host.contains(':')) {
    return std::nullopt;
  }
  ListenAddress address{.host = std::string(host)};
  const auto [end, error] = std::from_chars(text.begin() + colon + 1, text.end(), address.port);
  if (error != std::errc{} || end != text.end() || address.port == 0) return std::nullopt;
  return address;
}

void check_endpoint_name(const Field& field, std::string_view served) {
  const std::string name = field.text().value_or("");
  if (name.empty() || name == served || name == served.substr(1)) return;
  field.warn(fmt::format("Berth will answer on {} only", served));
}

void read_health(const Field& block, std::optional<ListenAddress>& address) {
  const Field field = block["healthProbeBindAddress"];
  if (const std::string text = field.text().value_or(""); text == "0") {
    address.reset();
  } else if (!text.empty()) {
    address = parse_listen_address(text);
    if (!address) field.reject("must be HOST:PORT, :PORT, or \"0\" for no probes");
  }
  check_endpoint_name(block["readinessEndpointName"], "/readyz");
  check_endpoint_name(block["livenessEndpointName"], "/healthz");
}

void read_webhook(const Field& block, ListenAddress& address) {
  set_if_given(address.host, block["host"].text());
  if (const auto port = block["port"].integer(1, largest_port)) address.port = static_cast<std::uint16_t>(*port);
  if (const Field folder = block["certDir"]; !folder.text().value_or("").empty()) {
    folder.warn("will not be read: Berth keeps its certificate in a Secret");
  }
}

void read_certificates(const Field& block, Certificates& certificates) {
  if (const Field enable = block["enable"]; !enable.boolean().value_or(true)) {
    enable.warn("Berth will not use a certificate from elsewhere: it always makes its own");
  }
  read_object_name(block["webhookServiceName"], api::is_dns_label, certificates.service_name);
  read_object_name(block["webhookSecretName"], api::is_dns_subdomain, certificates.secret_name);
}

void read_scoring(const Field& field, NodeScoring& scoring) {
  if (const auto name = field.one_of({"LeastAllocated", "MostAllocated"})) {
    scoring = name == "MostAllocated" ? NodeScoring::MostAllocated : NodeScoring::LeastAllocated;
  }
}

Scheduler read_scheduler(const Field& block) {
  Scheduler scheduler;
  set_if_given(scheduler.name, block["name"].text(api::is_dns_subdomain, "a lowercase DNS name"));
  set_if_given(scheduler.claim_queued_pods, block["claimQueuedPods"].boolean());
  read_scoring(block["nodeScoring"]["queued"], scheduler.queued_scoring);
  read_scoring(block["nodeScoring"]["unqueued"], scheduler.unqueued_scoring);
  const Field backoff = block["backoff"];
  set_if_given(scheduler.initial_backoff, backoff["initial"].positive_duration());
  set_if_given(scheduler.max_backoff, backoff["max"].positive_duration());
  if (scheduler.initial_backoff > scheduler.max_backoff) {
    backoff["initial"].reject(
        fmt::format("must not exceed max, which is {}", api::format_duration(scheduler.max_backoff)));
  }
  set_if_given(scheduler.replan_timeout, block["replanTimeout"].positive_duration());
  set_if_given(scheduler.reserve_after, block["reserveAfter"].duration());
  return scheduler;
}

Configuration read_configuration(const Field& root) {
  if (!root) root.reject("is empty, and needs at least apiVersion and kind");
  root["apiVersion"].required().one_of({"berth.dev/v1", "config.kueue.x-k8s.io/v1beta2"});
  root["kind"].required().one_of({"Configuration"});

  Configuration configuration;
  read_object_name(root["namespace"], api::is_dns_label, configuration.own_namespace);
  set_if_given(configuration.manage_jobs_without_queue_name, root["manageJobsWithoutQueueName"].boolean());
  configuration.managed_namespaces =
      read_managed_namespaces(root["managedJobsNamespaceSelector"], configuration.own_namespace);
  read_integrations(root["integrations"], configuration);
  const Field wait = root["waitForPodsReady"];
  configuration.wait_for_pods_ready = read_wait_for_pods_ready(wait);
  configuration.resources = read_resources(root["resources"]);
  configuration.fair_sharing = read_fair_sharing(root["fairSharing"]);
  const Field usage = root["admissionFairSharing"];
  configuration.admission_fair_sharing = read_admission_fair_sharing(usage);
  configuration.retention = read_retention(root["objectRetentionPolicies"]["workloads"]);
  configuration.client_connection = read_client_connection(root["clientConnection"]);
  read_webhook(root["webhook"], configuration.webhook);
  read_health(root["health"], configuration.health);
  read_certificates(root["internalCertManagement"], configuration.certificates);
  configuration.scheduler = read_scheduler(root["scheduler"]);
  read_feature_gates(root["featureGates"], configuration);
  if (wait && !configuration.wait_for_pods_ready) wait.warn("changes nothing while DisableWaitForPodsReady is on");
  if (usage && !configuration.admission_fair_sharing) usage.warn("changes nothing while AdmissionFairSharing is off");
  read_unsupported_blocks(root);
  root.reject_unknown_keys();
  return configuration;
}

std::string one_line(std::string_view file_name, const Remark& remark) {
  std::string line = remark.line > 0 ? fmt::format("{}:{}: {}", file_name, remark.line, remark.text)
                                     : fmt::format("{}: {}", file_name, remark.text);
  std::ranges::replace_if(line, [](unsigned char letter) { return letter < ' '; }, ' ');
  return line;
}

}  // namespace

std::expected<Loaded, std::string> load_text(std::string_view text, std::string_view file_name) {
  try {
    if (text.size() > largest_file) throw Remark{0, "is larger than 1 MiB"};
    Node document = parse_document(text);
    std::vector<Remark> warnings;
    Loaded loaded{.configuration = read_configuration(Field(document, warnings))};
    std::ranges::sort(warnings, {}, [](const Remark& warning) { return std::tie(warning.line, warning.text); });
    for (const Remark& warning : warnings) loaded.warnings.push_back(one_line(file_name, warning));
    return loaded;
  } catch (const Remark& problem) {
    return std::unexpected(one_line(file_name, problem));
  }
}

std::expected<Loaded, std::string> load_file(const std::string& path) {
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(path.c_str(), "rbe"), std::fclose);
  std::string text(largest_file + 1, '\0');
  if (file) text.resize(std::fread(text.data(), 1, text.size(), file.get()));
  if (!file || std::ferror(file.get()) != 0) {
    return std::unexpected(one_line(path, {0, "cannot be read: " + std::generic_category().message(errno)}));
  }
  return load_text(text, path);
}

Loaded defaults() {
  Loaded loaded;
  loaded.configuration.managed_namespaces = default_managed_namespaces(loaded.configuration.own_namespace);
  return loaded;
}

}  // namespace berth::config
