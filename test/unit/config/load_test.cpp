#include "config/load.h"

#include <catch2/catch.hpp>
#include <random>

namespace berth::config::load_test {
namespace {

using namespace std::chrono_literals;
using Catch::Contains;
using Catch::StartsWith;

// Two lines, so a row's text starts at line 3.
const std::string header = "apiVersion: berth.dev/v1\nkind: Configuration\n";

Loaded accepted(const std::string& text) {
  const auto loaded = load_text(text, "berth.yaml");
  if (!loaded) FAIL(loaded.error());
  return *loaded;
}

Configuration with(const std::string& body) { return accepted(header + body).configuration; }

std::string refusal(const std::string& text) {
  const auto loaded = load_text(text, "berth.yaml");
  REQUIRE_FALSE(loaded.has_value());
  CHECK_THAT(loaded.error(), !Contains("\n"));
  return loaded.error();
}

bool manages(const Configuration& configuration, const char* name) {
  return configuration.managed_namespaces.matches({{"kubernetes.io/metadata.name", name}});
}

TEST_CASE("a file with no settings is the same as no file") {
  const Loaded loaded = GENERATE(defaults(), accepted(header), accepted(header + "scheduler:\nhealth: {}\n"));
  const Configuration& configuration = loaded.configuration;
  CHECK(loaded.warnings.empty());
  CHECK(configuration.scheduler.name == "berth");
  CHECK(configuration.scheduler.hold_timeout == 6h);
  CHECK(configuration.frameworks == std::vector<std::string>{"batch/job"});
  CHECK(configuration.wait_for_pods_ready.value().recovery_timeout == 30min);
  CHECK(configuration.health == ListenAddress{.port = 8081});
  CHECK_FALSE(configuration.fair_sharing);
  CHECK_FALSE(configuration.admission_fair_sharing);
  CHECK(manages(configuration, "default"));
  CHECK_FALSE(manages(configuration, "kube-system"));
  CHECK_FALSE(manages(configuration, "berth-system"));
}

TEST_CASE("the scheduler block is read") {
  const SchedulerOptions scheduler = with(R"(scheduler:
  name: packer
  claimQueuedPods: false
  nodeScoring: {queued: LeastAllocated, unqueued: MostAllocated}
  backoff: {initial: 5ms, max: 1s}
  replanTimeout: 1m30s
  holdTimeout: 2h
)")
                                         .scheduler;
  CHECK(scheduler.name == "packer");
  CHECK_FALSE(scheduler.claim_queued_pods);
  CHECK(scheduler.queued_scoring == NodeScoring::LeastAllocated);
  CHECK(scheduler.unqueued_scoring == NodeScoring::MostAllocated);
  CHECK(scheduler.initial_backoff == 5ms);
  CHECK(scheduler.max_backoff == 1s);
  CHECK(scheduler.replan_timeout == 90s);
  CHECK(scheduler.hold_timeout == 2h);
}

TEST_CASE("Kueue's keys are read") {
  const Configuration configuration = with(R"(manageJobsWithoutQueueName: true
integrations: {frameworks: [pod, batch/job], labelKeysToCopy: [team]}
objectRetentionPolicies: {workloads: {afterFinished: 0s}}
clientConnection: {qps: 12.5, burst: 20}
webhook: {host: 127.0.0.1, port: 443}
internalCertManagement: {webhookServiceName: hooks, webhookSecretName: hooks.tls}
featureGates: {PartialAdmission: false, ReclaimablePods: false, LocalQueueMetrics: false}
resources:
  quotaCheckStrategy: IgnoreUndeclared
  excludeResourcePrefixes: [net.example.com]
  transformations:
  - {input: example.com/gpu, strategy: Replace, multiplyBy: cpu, outputs: {credits: 10}}
  - {input: cpu}
)");
  CHECK(configuration.manage_jobs_without_queue_name);
  CHECK_FALSE(configuration.metrics.local_queues);
  CHECK(configuration.frameworks == std::vector<std::string>{"pod", "batch/job"});
  CHECK(configuration.label_keys_to_copy == std::vector<Name>{"team"});
  CHECK(configuration.retention.after_finished == 0s);
  CHECK_FALSE(configuration.retention.after_deactivated);
  CHECK(configuration.client_connection.qps == 12.5);
  CHECK(configuration.client_connection.burst == 20);
  CHECK(configuration.webhook == ListenAddress{"127.0.0.1", 443});
  CHECK(configuration.certificates.service_name == "hooks");
  CHECK(configuration.certificates.secret_name == "hooks.tls");
  CHECK_FALSE(configuration.features.partial_admission);
  CHECK_FALSE(configuration.features.reclaimable_pods);
  CHECK(configuration.features.flavor_fungibility);
  const api::Transformation credits{"example.com/gpu", false, "cpu", {{"credits", Quantity::from_units(10)}}};
  CHECK(configuration.resources == api::ResourceRules{{"net.example.com"}, {credits, {.input = "cpu"}}, {}, true});
}

TEST_CASE("waitForPodsReady is on until its gate turns it off") {
  const auto wait = [](const char* block) {
    return with(std::string("waitForPodsReady: ") + block).wait_for_pods_ready.value();
  };
  CHECK(wait("{timeout: 5m}").recovery_timeout == 5min);
  CHECK(wait("{timeout: 5m, recoveryTimeout: 0}").recovery_timeout == 0s);
  CHECK(wait("{timeout: 0s}").timeout == 30min);
  CHECK(wait("{blockAdmission: true}").block_admission);
  const WaitForPodsReady requeuing = wait(
      "{requeuingStrategy: {timestamp: Creation, backoffBaseSeconds: 1, backoffMaxSeconds: 2, backoffLimitCount: 0}}");
  CHECK_FALSE(requeuing.requeue_by_eviction_time);
  CHECK(requeuing.backoff_base_seconds == 1);
  CHECK(requeuing.backoff_max_seconds == 2);
  CHECK(requeuing.backoff_limit_count == 0);
  CHECK_FALSE(with("featureGates: {DisableWaitForPodsReady: true}").wait_for_pods_ready);
}

TEST_CASE("fair sharing takes either strategy, or both") {
  const auto strategies = [](const std::string& list) {
    const FairSharing sharing = with("fairSharing: {preemptionStrategies: [" + list + "]}").fair_sharing.value();
    return std::pair(sharing.up_to_final_share, sharing.below_initial_share);
  };
  CHECK(strategies("LessThanOrEqualToFinalShare") == std::pair(true, false));
  CHECK(strategies("LessThanInitialShare") == std::pair(false, true));
  CHECK(strategies("LessThanOrEqualToFinalShare, LessThanInitialShare") == std::pair(true, true));
}

TEST_CASE("admission fair sharing is on with its block, unless its gate is off") {
  const auto usage = [](const std::string& block) {
    return with("admissionFairSharing: " + block).admission_fair_sharing;
  };
  const api::UsageRules rules =
      usage("{usageHalfLifeTime: 1h, usageSamplingInterval: 1s, resourceWeights: {cpu: 0.5, memory: 0}}").value();
  CHECK(rules.half_life == 1h);
  CHECK(rules.sampling_interval == 1s);
  CHECK(rules.resource_weights == NameMap<double>{{"cpu", 0.5}, {"memory", 0}});
  CHECK(usage("{usageSamplingInterval: 0s}").value().sampling_interval == 5min);
  CHECK_FALSE(usage("{}\nfeatureGates: {AdmissionFairSharing: false}"));
}

TEST_CASE("Berth never manages its own namespace") {
  CHECK_FALSE(manages(with("namespace: kueue-system"), "kueue-system"));
  CHECK(manages(with("namespace: kueue-system"), "berth-system"));
  const Configuration from_kueue = with(R"(managedJobsNamespaceSelector:
  matchExpressions: [{key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system, kueue-system]}])");
  CHECK(manages(from_kueue, "default"));
  CHECK_FALSE(manages(from_kueue, "kueue-system"));
  CHECK_FALSE(manages(from_kueue, "berth-system"));
}

TEST_CASE("a probe address has Go's syntax") {
  const auto address = [](const char* text) {
    return with(std::string("health:\n  healthProbeBindAddress: ") + text).health;
  };
  CHECK(address(":9000") == ListenAddress{"", 9000});
  CHECK(address("127.0.0.1:9000") == ListenAddress{"127.0.0.1", 9000});
  CHECK(address("'[::1]:9000'") == ListenAddress{"::1", 9000});
  CHECK_FALSE(address("'0'"));
}

TEST_CASE("every spelling of one file loads the same") {
  const std::string text = GENERATE(values<std::string>({
      header + "webhook: {port: 443}",
      header + "webhook: {port: '443'}",
      "\xEF\xBB\xBF" + header + "webhook: {port: 443}",
      "# comment\n---\n" + header + "webhook: {port: 443}\n---\n",
      "apiVersion: berth.dev/v1\r\nkind: Configuration\r\nwebhook:\r\n  port: 443\r\n",
      header + "clientConnection: {burst: &n 443}\nwebhook: {port: *n}",
      header + "webhook: {<<: [{port: 443}, {port: 1}]}",
      header + "webhook: {<<: {port: 1}, port: 443}",
      R"({"apiVersion": "config.kueue.x-k8s.io/v1beta2", "kind": "Configuration", "webhook": {"port": 443}})",
  }));
  CAPTURE(text);
  CHECK(accepted(text).configuration.webhook.port == 443);
}

struct Row {
  const char* body;
  const char* message;
};

TEST_CASE("a bad key is refused by line and name") {
  const Row row = GENERATE(values<Row>({
      {"scheduler:\n  replanTimeoutt: 5s", "4: scheduler.replanTimeoutt: unknown key; did you mean replanTimeout?"},
      {"Scheduler: {}", "3: Scheduler: unknown key; did you mean scheduler?"},
      {"colour:", "3: colour: unknown key"},
      {R"("two\nlines": 1)", "3: two lines: unknown key"},
      {"multiKueue: {orign: a}", "3: multiKueue.orign: unknown key; did you mean origin?"},
      {"featureGates: {MultiKeue: true}", "3: featureGates.MultiKeue: unknown key; did you mean MultiKueue?"},
      {"resources: {transformations: [{input: a, output: {}}]}", "3: resources.transformations[0].output: unknown"},
      {"scheduler: {claimQueuedPods: [yes]}", "3: scheduler.claimQueuedPods: must be true or false, not a list"},
      {"scheduler: fast", R"(3: scheduler: must be a map, not "fast")"},
      {"scheduler: {replanTimeout: 60}", "3: scheduler.replanTimeout: must be a duration such as 90s"},
      {"scheduler: {holdTimeout: 0s}", "3: scheduler.holdTimeout: must be more than zero"},
      {"scheduler: {backoff: {max: 0s}}", "3: scheduler.backoff.max: must be more than zero"},
      {"scheduler: {backoff: {initial: 1s}}", "3: scheduler.backoff.initial: must not exceed max"},
      {"scheduler: {nodeScoring: {queued: Pack}}", "3: scheduler.nodeScoring.queued: must be LeastAllocated or Most"},
      {"scheduler: {name: ''}", "3: scheduler.name: must be a lowercase DNS name"},
      {"webhook: {port: 65536}", "3: webhook.port: must be a whole number from 1 to 65535"},
      {"webhook: {port: 8443}", "3: webhook.port: port 8443 is that of the metrics too"},
      {"metrics: {bindAddress: '127.0.0.1:8081'}", "3: metrics.bindAddress: port 8081 is that of the probes too"},
      {"webhook: {port: 1.5}", "3: webhook.port: must be a whole number"},
      {"health: {healthProbeBindAddress: 8081}", "3: health.healthProbeBindAddress: must be HOST:PORT"},
      {"health: {healthProbeBindAddress: ':99999'}", "3: health.healthProbeBindAddress: must be HOST:PORT"},
      {"clientConnection: {qps: 0}", "3: clientConnection.qps: must be more than zero"},
      {"clientConnection: {qps: nan}", "3: clientConnection.qps: must be a number"},
      {"clientConnection: {burst: 0}", "3: clientConnection.burst: must be a whole number from 1"},
      {"waitForPodsReady: {timeout: -1s}", "3: waitForPodsReady.timeout: must be zero or more"},
      {"leaderElection: {leaseDuration: soon}", "3: leaderElection.leaseDuration: must be a duration"},
      {"integrations:\n  frameworks:\n  - batch/jobs",
       R"(5: integrations.frameworks[0]: unknown value "batch/jobs"; did you mean batch/job?)"},
      {"fairSharing: {}", "3: fairSharing.preemptionStrategies: must list"},
      {"fairSharing: {preemptionStrategies: [LessThanInitialShare, LessThanOrEqualToFinalShare]}",
       "3: fairSharing.preemptionStrategies: must list"},
      {"admissionFairSharing: {usageHalfLifeTime: -1h}", "3: admissionFairSharing.usageHalfLifeTime: must be zero or"},
      {"admissionFairSharing: {resourceWeights: {cpu: -1}}",
       "3: admissionFairSharing.resourceWeights.cpu: must not be"},
      {"admissionFairSharing: {resourceWeights: {cpu: inf}}", "3: admissionFairSharing.resourceWeights.cpu: must be a"},
      {"resources: {transformations: [{}]}", "3: resources.transformations[0].input: is required"},
      {"resources: {transformations: [{input: a}, {input: a}]}", "3: resources.transformations[1].input: a has an"},
      {"resources: {transformations: [{input: a, outputs: {b: x}}]}",
       "3: resources.transformations[0].outputs.b: must"},
      {"managedJobsNamespaceSelector: {}", "3: managedJobsNamespaceSelector: must not match kube-system"},
      {"managedJobsNamespaceSelector: {matchExpressions: [{key: a, operator: In}]}",
       "3: managedJobsNamespaceSelector.matchExpressions[0].values: must not be empty"},
      {"webhook: {}\nwebhook: {}", "4: webhook: is given twice"},
      {"---\nwebhook: {}", "4: the file must hold one YAML document"},
      {"a: &a [*a]", "3: an alias refers to the value that holds it"},
      {"webhook: {port: ]", "3: is not valid YAML"},
  }));
  CAPTURE(row.body);
  CHECK_THAT(refusal(header + row.body), StartsWith(std::string("berth.yaml:") + row.message));
}

TEST_CASE("a v1beta1 file is refused with the changes that keep its meaning") {
  const auto [body, changes] = GENERATE(table<std::string, std::string>({
      {"", "add featureGates.DisableWaitForPodsReady: true"},
      {"waitForPodsReady: {timeout: 1m}\nfairSharing: {enable: false}",
       "remove waitForPodsReady; add featureGates.DisableWaitForPodsReady: true; remove fairSharing"},
      {"waitForPodsReady: {enable: true}\nfairSharing: {enable: true}",
       "remove waitForPodsReady.enable; add waitForPodsReady.timeout: 5m; add waitForPodsReady.blockAdmission: true; "
       "remove fairSharing.enable; add fairSharing.preemptionStrategies: [LessThanOrEqualToFinalShare, "
       "LessThanInitialShare]"},
      {"waitForPodsReady: {enable: true, timeout: 1m, blockAdmission: false}\nqueueVisibility: {}\n"
       "integrations: {podOptions: {}}",
       "remove waitForPodsReady.enable; replace integrations.podOptions with managedJobsNamespaceSelector; remove "
       "queueVisibility"},
  }));
  CHECK(refusal("apiVersion: config.kueue.x-k8s.io/v1beta1\nkind: Configuration\n" + body) ==
        "berth.yaml:1: apiVersion: v1beta1 is not supported. Change it to config.kueue.x-k8s.io/v1beta2; " + changes);
}

TEST_CASE("a file that is no Configuration is refused") {
  CHECK_THAT(refusal(""), Contains("berth.yaml: is empty"));
  CHECK_THAT(refusal(","), Contains("is not valid YAML"));
  CHECK_THAT(refusal("- a"), Contains("must be a map"));
  CHECK_THAT(refusal("kind: Configuration"), Contains("apiVersion: is required"));
  CHECK_THAT(refusal("apiVersion: v1\nkind: ConfigMap"), Contains("apiVersion: must be berth.dev/v1 or"));
  CHECK_THAT(refusal(header + std::string(1U << 20U, '\n')), Contains("larger than 1 MiB"));
  CHECK_THAT(refusal(header + std::string(200'000, '[')), Contains("more than 200,000 line ends and punctuation"));
  CHECK_THAT(refusal(header + "a: " + std::string(100, '[') + std::string(100, ']')), Contains("nested too deeply"));
  CHECK(load_file("/no/such.yaml").error() == "/no/such.yaml: cannot be read: No such file or directory");
  CHECK(load_file("/").error() == "/: cannot be read: Is a directory");
}

TEST_CASE("aliases cannot expand without bound") {
  std::string text = header + "k0: &k0 [a, a]\n";
  for (int level = 1; level < 64; ++level) {
    const std::string name = "k" + std::to_string(level);
    const std::string below = "*k" + std::to_string(level - 1);
    for (const std::string& part : {name, ": &" + name, " [" + below, ", " + below}) text += part;
    text += "]\n";
  }
  CHECK_THAT(refusal(text), Contains("with its aliases expanded"));
}

TEST_CASE("what Berth lacks loads with one warning") {
  const Row row = GENERATE(values<Row>({
      {"waitForPodsReady: {unscheduledTimeout: 5m}", "unscheduledTimeout: has no effect"},
      {"featureGates: {ElasticJobsViaWorkloadSlices: false}", "ElasticJobsViaWorkloadSlices: cannot be switched off"},
      {"integrations: {externalFrameworks: [Job.v1.batch]}", "externalFrameworks[0]: changes nothing"},
      {"leaderElection: {resourceLock: endpoints}", "leaderElection.resourceLock: Berth will use a Lease"},
      {"leaderElection: {leaseDuration: 6s}", "in that order: Berth will use 800ms, 4s and 6s"},
      {"metrics: {localQueueMetrics: {enable: true}, customLabels: [{name: a}]}", "metrics.customLabels: "},
      {"controller: {groupKindConcurrency: {Job.batch: 5}}", "controller.groupKindConcurrency: "},
      {"admissionFairSharing: {}\nfeatureGates: {AdmissionFairSharing: false}",
       "admissionFairSharing: changes nothing"},
      {"multiKueue: {clusterProfile: {accessProviders: [{name: a, execConfig: {command: b}}]}}", "multiKueue: "},
      {"resources: {deviceClassMappings: [{deviceClassNames: [b]}]}", "its name is not a resource name"},
      {"resources: {deviceClassMappings: [{name: a, deviceClassNames: [c]}, {name: b, deviceClassNames: [c]}]}",
       "DeviceClass c is mapped to a already"},
      {"resources: {deviceClassMappings: [{name: a, sources: [{counter: {name: memory}}]}]}",
       "needs a name and a driver"},
      {"resources: {deviceClassMappings: [{name: a, sources: [{capacity: {name: m, driver: d, deviceSelector: {cel: "
       "{expression: '('}}}}]}]}",
       "deviceSelector is not CEL"},
      {"leaderElection: {retryPeriod: 9900ms}", "at least 500ms apart: Berth will use 2s, 10s and 15s"},
      {"pprofBindAddress: ':8083'", "pprofBindAddress: "},
      {"webhook: {certDir: /certs}", "webhook.certDir: "},
      {"health: {readinessEndpointName: ready}", "health.readinessEndpointName: "},

      {"namespace: kueue-system", "its own manifests provide berth-system"},

      {"featureGates: {TopologyAwareScheduling: false}", "featureGates.TopologyAwareScheduling: "},
      {"featureGates: {TASBalancedPlacement: true}", "featureGates.TASBalancedPlacement: "},
      {"featureGates: {HierarchicalCohorts: false}", "featureGates.HierarchicalCohorts: cannot be switched off"},
      {"waitForPodsReady: {}\nfeatureGates: {DisableWaitForPodsReady: true}", "waitForPodsReady: changes nothing"},
  }));
  CAPTURE(row.body);
  const std::vector<std::string> warnings = accepted(header + row.body).warnings;
  REQUIRE(warnings.size() == 1);
  CHECK_THAT(warnings[0], StartsWith("berth.yaml:3: ") && Contains(row.message));
}

const std::string agreeing = header + R"(leaderElection: {leaderElect: false, resourceName: a}
metrics: {bindAddress: "0"}
pprofBindAddress: ""
health: {readinessEndpointName: readyz, livenessEndpointName: /healthz}
internalCertManagement: {enable: true}
featureGates: {MultiKueue: false, HierarchicalCohorts: true}
)";

TEST_CASE("a setting that describes Berth needs no warning") { CHECK(accepted(agreeing).warnings.empty()); }

TEST_CASE("a damaged file loads, or is refused in one line") {
  const unsigned seed = GENERATE(range(0U, 300U));
  CAPTURE(seed);
  std::mt19937 random(seed);
  constexpr std::string_view damage = "{}[],:-&*!|>'\"#?\n\t 0";
  std::string text = agreeing;
  for (int i = 0; i < 3; ++i) text[random() % text.size()] = damage[random() % damage.size()];
  if (const auto loaded = load_text(text, "berth.yaml"); !loaded) {
    CHECK_THAT(loaded.error(), StartsWith("berth.yaml:") && !Contains("\n"));
  }
}

TEST_CASE("a ConfigMap's Configuration is under Berth's key, Kueue's, or the only one") {
  const std::string good = "'{apiVersion: berth.dev/v1, kind: Configuration}'";
  const auto [data, want] = GENERATE_COPY(table<std::string, std::string>({
      {"{config.yaml: " + good + ", notes: x}", ""},
      {"{controller_manager_config.yaml: " + good + ", notes: x}", ""},
      {"{any: " + good + "}", ""},
      {"{a: x, b: y}", "map.yaml:2: data.config.yaml: is required"},
      {"{config.yaml: \"apiVersion: berth.dev/v1\\nkind: Configuration\\nqps: 1\"}",
       "map.yaml[config.yaml]:3: qps: unknown key"},
  }));
  const auto loaded = load_config_map("kind: ConfigMap\ndata: " + data, "map.yaml");
  CHECK((loaded ? "" : loaded.error().substr(0, std::max<std::size_t>(want.size(), 1))) == want);
}

}  // namespace
}  // namespace berth::config::load_test
