#pragma once

#include <functional>
#include <string>
#include <vector>

#include "api/kinds/expression.h"
#include "api/kueue/topology.h"
#include "api/meta.h"

namespace berth::api {

struct Job;

// A label or an annotation that an operator gives to the pods of a pod set.
struct MarkRule {
  Name key;
  Text value;
  // Without it, the pods always get it.
  Test when{};
};

// Where one pod set is, or with `for_each`, where several are.
struct PodSetRule {
  // A list or a map, each of whose entries is the `item` of a pod set.
  FieldPath for_each;
  // These keys of the map come first, in whatever case they are written.
  std::vector<std::string> order;
  // Without it, the pod set is always there.
  Test when;
  // The pod set's name is one of these two fields, or else the map's key, in lower case.
  Name name;
  Text name_from;
  FieldPath pod_template;
  // The number of pods. 1 if the expression has no value.
  Number count;
  // The operator runs none of them for now.
  Test paused;
  // How many of them will not be needed again.
  Number reclaimable;
  // What the operator adds to every pod's metadata, as far as that is known beforehand and bears on placement.
  std::vector<MarkRule> pod_labels;
  std::vector<MarkRule> pod_annotations;
  // More labels, which no expression can give.
  Labels (*compute_labels)(const Scope& scope) = nullptr;
  // The operator sends each pod to nodes that were set aside for it by hand, so there is nothing to plan.
  Test is_pinned;
  Name pod_index_label;
  // Index 0 is that of another pod set's pod, so these start at 1.
  Test follows_a_leader;
  Name sub_group_index_label;
  Number sub_group_count;
  // In place of the three above, where they differ from one pod set to the next.
  Ranks (*compute_ranks)(const Scope& scope) = nullptr;
  // For an operator that adds to the template, or has a default for it: the template as JSON, or empty for no change.
  std::function<std::string(Json job, Json written)> complete;
};

struct EndingRule {
  Test when;
  Text message;
};

// Something that Berth has to say of an object. The message starts with the field's path.
struct Remark {
  Test when;
  std::string message;
};

// Where a job takes what its admission adds to its pods.
enum class AdmissionSite : std::uint8_t {
  PodTemplates,
  // A TrainJob's `runtimePatches`, which may change only while it is suspended and has no pods.
  RuntimePatch,
  // An AppWrapper's `podSetInfos`.
  PodSetInfos,
  // The fields of a SparkApplication's driver and executor.
  SparkRoles,
};

// All that Berth knows of a kind of job that can be suspended.
struct JobKind {
  // Valid while this is.
  Kind kind() const { return {api_version.str(), name.str(), plural.str()}; }
  // The kind's name in `integrations.frameworks`, such as `ray.io/rayjob`.
  std::string framework() const;

  Name api_version;
  Name name;
  Name plural;
  FieldPath suspend;
  // A field that newer operators go by. It is written along with `suspend`, and an older CRD prunes it.
  FieldPath newer_suspend;
  // For a kind that has no pod templates at fixed paths: makes of the job, and of its runtime if it `needs_runtime`,
  // the object that `pod_sets` and `refine` read. Each entry there has an `origin`: see `find_pod_sets`.
  std::string (*render)(Json job, Json runtime) = nullptr;
  bool needs_runtime = false;
  std::vector<PodSetRule> pod_sets;
  AdmissionSite admission_site = AdmissionSite::PodTemplates;
  // Some pod may be running, so an evicted Workload keeps its quota.
  Test active;
  Test ready;
  // How many pods are ready. Only a kind that can say so may be elastic.
  Number ready_pods;
  // Once an elastic job runs, its size is that of the jobs which it has made.
  bool is_sized_by_children = false;
  // Neither holds for a kind that runs until it is deleted.
  EndingRule succeeded;
  EndingRule failed;
  // The operator will not run it, so it needs no quota.
  Test on_hold;
  // Outranks the templates' class.
  Text priority_class;
  // The job has no pods to queue.
  Test exempt;
  // The job needs its admission for as long as its deletion takes.
  Test cleans_up;
  // The operator does not stop or resume the jobs that it has made, or its status lags far behind them. Berth then
  // does that itself, and goes by their status instead of `active`.
  Test leaves_children;
  // A pod set whose child Job the operator may make before the admission, and then resume without what that adds.
  Name early_pod_set;
  std::vector<Remark> refusals;
  std::vector<Remark> warnings;
  // Reads what a description cannot say.
  void (*refine)(Json json, Job& job) = nullptr;
};

std::string framework_of(const Kind& kind);

// The messages of those that hold.
std::vector<std::string> remarks_on(const std::vector<Remark>& remarks, Json object);

}  // namespace berth::api
