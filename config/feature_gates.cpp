#include "config/blocks.h"

namespace berth::config {
namespace {

// Gates of Kueue v0.20 that Berth has no switch for.
struct FixedGates {
  // The position that describes Berth.
  bool on;
  // Of asking for the other position.
  std::string_view consequence;
  std::vector<std::string_view> names;
};

std::vector<FixedGates> fixed_gates() {
  return {
      {true,
       "cannot be switched off in Berth",
       {"AdmissionGatedBy",
        "AssignQueueLabelsForPods",
        "FairSharingPreemptWithinNominal",
        "FairSharingPrioritizeNonBorrowing",
        "FinishOrphanedWorkloads",
        "HierarchicalCohorts",
        "LWSImmutableGroupSize",
        "MetricForWorkloadCreationLatency",
        "MetricsForCohorts",
        "PodIntegrationValidateGroupOwner",
        "SkipFinalizersForPodsSuspendedByParent",
        "SkipReassignmentForPodOwnedWorkloads",
        "ManagedJobsNamespaceSelectorAlwaysRespected",
        "ObjectRetentionPolicies",
        "PropagateBatchJobLabelsToWorkload",
        "QuotaCheckStrategy",
        "RejectUpdatesToCQWithInvalidOnFlavors",
        "CleanupProvisioningRequestsOnEviction",
        "WorkloadIdentifierAnnotations",
        "DeferRayServiceFinalizationForRedisCleanup",
        "ValidateRayAndSparkJobUpdates",
        "WorkloadValidateResourcesAreNonNegative",
        "WorkloadValidationForPodSetMetadata",
        "TASValidateWorkloadSliceSize"}},
      {false,
       "cannot be switched on in Berth, which behaves as Kueue does without it",
       {"ConcurrentAdmission", "FailureRecoveryPolicy", "FastQuotaReleaseInPodIntegration",
        "PrioritizePreemptorWorkloads", "PriorityBoost", "SchedulerTimestampPreemptionBuffer", "ShortWorkloadNames",
        "UnadmittedWorkloadsExplicitStatus", "ConfigurablePreemptions", "DynamicQuotaOrchestration",
        "KueueDRAIntegrationPrioritizedList", "RayServiceValidateUpgradeStrategy", "TASTopologySpreading",
        "WaitForPodsReadyMaxNotReady", "WaitForPodsReadyUnscheduledTimeout", "WorkloadLevelWaitForPodsReady"}},
      {false,
       "tunes Kueue's own code, and changes nothing in Berth",
       {"FairSharingRefill", "FlavorFungibilityPreserveScanProgress", "HighMaxParallelismWithinReconcile",
        "RecomputeAssignmentUponPreemptionTargetsOverlap", "RemoveFinalizersWithStrictPatch",
        "SchedulerLibraryIntegration", "SchedulerLongRequeueInterval", "SchedulingEquivalenceHashing",
        "SkipAncestorCheckForDeletedWorkloads", "VectorizedResourceRequests", "WorkloadRequestUseMergePatch"}},
      {true,
       "cannot be switched off: Berth goes by a flavor's Topology, and replaces the nodes that a Workload loses",
       {"TopologyAwareScheduling", "TASFailedNodeReplacement", "TASGroupedPodSetSlicing", "TASHandleOverlappingFlavors",
        "TASMultiLayerTopology", "TASNodeFeasibilityForAllLevels", "TASProfileMixed", "TASReplaceNodeOnNodeTaints",
        "TASReplaceNodeOnPodTermination"}},
      {false,
       "changes nothing: Berth has one way to choose domains and to replace a lost node",
       {"TASAssignmentsEncodingByHostnamePrefix", "TASBalancedPlacement", "TASCacheNodeMatchResults",
        "TASCacheTopologyTree", "TASCachingRemainingResources", "TASFailedNodeReplacementFailFast",
        "TASRecomputeAssignmentWithinSchedulingCycle", "TASReplaceNodeDueToNotReadyOverFixedTime",
        "TASReplaceMultipleFailedNodes", "TASRespectNodeAffinityPreferred", "TASSkipRecentlyFailedFlavors"}},
      {false,
       "Berth has no MultiKueue: no Workload will be sent to another cluster",
       {"MultiKueue", "MultiKueueAdaptersForCustomJobs", "MultiKueueAllowInsecureKubeconfigs",
        "MultiKueueClusterProfile", "MultiKueueIncrementalDispatcherConfig",
        "MultiKueueIncrementalDispatcherRespectConfigOrder", "MultiKueueKubeConfigPathValidation",
        "MultiKueueManagerQuotaAutomation", "MultiKueueOrchestratedPreemption", "MultiKueueRayInTreeAutoscaling",
        "MultiKueueRedoAdmissionOnEvictionInWorker", "MultiKueueRemoteSpecSync",
        "MultiKueueReuseClientConnectionConfigForWorkers", "MultiKueueWaitForWorkloadAdmitted"}},
      {true,
       "cannot be switched off: Berth charges devices to quota, and admits none that it cannot count",
       {"KueueDRADeviceFeasibility", "KueueDRAIntegration", "KueueDRAIntegrationDeviceTaints",
        "KueueDRAIntegrationConsumableCapacity", "KueueDRAIntegrationExtendedResource",
        "KueueDRAIntegrationPartitionableDevices", "KueueDRARejectWorkloadsWhenDRADisabled"}},
      {true,
       "cannot be switched off: a job is elastic if its annotation says so",
       {"ElasticJobsViaWorkloadSlices", "ElasticJobsViaWorkloadSlicesForProvisioningRequests",
        "ElasticJobsViaWorkloadSlicesWithTAS"}},
      {true,
       "cannot be switched off: integrations.frameworks says which kinds are queued",
       {"SparkApplicationIntegration"}},
      {false, "Berth will add no labels to its metrics", {"CustomMetricLabels"}},
  };
}

}  // namespace

void read_feature_gates(const YamlField& gates, Configuration& configuration) {
  const auto read = [&](std::string_view name, bool& on) { on = gates[name].boolean().value_or(on); };
  Features& features = configuration.features;
  read("PartialAdmission", features.partial_admission);
  read("FlavorFungibility", features.flavor_fungibility);
  read("PrioritySortingWithinCohort", features.priority_sorting_within_cohort);
  read("ReclaimablePods", features.reclaimable_pods);
  read("WorkloadPriorityClassDefaulting", features.workload_priority_class_defaulting);
  features.unadmitted_workloads_observability = gates["UnadmittedWorkloadsObservability"].boolean();
  const bool counts_reservations = gates["AdmissionFairSharingAnchorAtQuotaReservation"].boolean().value_or(true);
  if (configuration.admission_fair_sharing)
    configuration.admission_fair_sharing->counts_reservations = counts_reservations;
  if (gates["DisableWaitForPodsReady"].boolean().value_or(false)) configuration.wait_for_pods_ready.reset();
  if (!gates["AdmissionFairSharing"].boolean().value_or(true)) configuration.admission_fair_sharing.reset();
  if (!gates["LocalQueueMetrics"].boolean().value_or(true)) configuration.metrics.local_queues = false;
  if (!gates["VisibilityOnDemand"].boolean().value_or(true)) configuration.visibility.reset();
  if (!gates["TLSOptions"].boolean().value_or(true)) configuration.tls = {};

  for (const FixedGates& fixed : fixed_gates()) {
    for (const std::string_view name : fixed.names) {
      const YamlField gate = gates[name];
      if (gate.boolean().value_or(fixed.on) != fixed.on) gate.warn(fixed.consequence);
    }
  }
}

}  // namespace berth::config
