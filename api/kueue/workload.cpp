#include "api/kueue/workload.h"

#include <fmt/core.h>
#include <openssl/sha.h>

#include <algorithm>
#include <array>

#include "api/keys.h"
#include "api/kueue/pod_parent.h"
#include "api/kueue/unsupported.h"
#include "base/interner.h"

namespace berth::api {
namespace {

using State = CheckState::State;

PodSet decode_workload_pod_set(Json json) {
  PodSet pod_set{.name = json["name"].text("main"),
                 .count = std::max(0, json["count"].int32(1)),
                 .min_count = json["minCount"].optional_int32(),
                 .pod_template = shared_template(json["template"])};
  pod_set.topology = TopologyRequest::decode(json["topologyRequest"], pod_set.pod_template->info.annotations);
  return pod_set;
}

std::optional<PriorityClassRef> decode_priority_class(Json json) {
  if (!json) return std::nullopt;
  return PriorityClassRef{json["kind"].text() == WorkloadPriorityClass::kind.name, json["name"].name()};
}

std::optional<Admission> decode_admission(Json json, const std::vector<PodSet>& pod_sets) {
  if (!json) return std::nullopt;
  const auto decode_assignment = [&](Json assignment) {
    const Name name = assignment["name"].text("main");
    const auto pod_set = std::ranges::find(pod_sets, name, &PodSet::name);
    return PodSetAssignment{.name = name,
                            .flavors = decode_labels(assignment["flavors"]),
                            .usage = to_resources(decode_quantities(assignment["resourceUsage"])),
                            .count = assignment["count"].int32(pod_set == pod_sets.end() ? 0 : pod_set->count),
                            .topology = TopologyAssignment::decode(assignment["topologyAssignment"]),
                            .delayed_topology_request = assignment["delayedTopologyRequest"].name()};
  };
  return Admission{json["clusterQueue"].name(), json["podSetAssignments"].list(decode_assignment)};
}

State decode_state(Json json) {
  for (const State state : {State::Pending, State::Ready, State::Retry, State::Rejected}) {
    if (json.text() == to_string(state)) return state;
  }
  json.reject("must be Pending, Ready, Retry or Rejected");
}

PodSetUpdate decode_pod_set_update(Json json) {
  return {json["name"].name(),
          {.labels = decode_labels(json["labels"]),
           .annotations = decode_labels(json["annotations"]),
           .node_selector = decode_labels(json["nodeSelector"]),
           .tolerations = json["tolerations"].list(decode_toleration)}};
}

CheckState decode_check(Json json) {
  return {.name = json["name"].name(),
          .state = decode_state(json["state"]),
          .since = json["lastTransitionTime"].time().value_or(Time{}),
          .message = json["message"].name(),
          .requeue_after_seconds = json["requeueAfterSeconds"].optional_int32(),
          .retry_count = json["retryCount"].optional_int32(),
          .pod_set_updates = json["podSetUpdates"].list(decode_pod_set_update)};
}

PodSetRequest decode_request(Json json) {
  return {json["name"].name(), to_resources(decode_quantities(json["resources"]))};
}

EvictionCount decode_eviction_count(Json json) {
  return {json["reason"].name(), json["underlyingCause"].name(), json["count"].int32()};
}

WorkloadStatus decode_status(Json json, const std::vector<PodSet>& pod_sets) {
  WorkloadStatus status{.conditions = Conditions::decode(json["conditions"]),
                        .admission = decode_admission(json["admission"], pod_sets),
                        .requeue_count = json["requeueState"]["count"].optional_int32(),
                        .requeue_at = json["requeueState"]["requeueAt"].time(),
                        .checks = json["admissionChecks"].list(decode_check),
                        .resource_requests = json["resourceRequests"].list(decode_request),
                        .past_execution_seconds = json["accumulatedPastExecutionTimeSeconds"].optional_int32(),
                        .evictions = json["schedulingStats"]["evictions"].list(decode_eviction_count)};
  for (const Json pods : json["reclaimablePods"].items())
    status.reclaimable[pods["name"].name()] = pods["count"].int32();
  return status;
}

std::shared_ptr<const GroupMetadata> decode_group_metadata(Json metadata) {
  const Json notes = metadata["annotations"];
  if (notes[annotation::is_group_workload.str()].text() != "true") return nullptr;
  GroupMetadata marks{.parent_type = notes[annotation::parent_type.str()].name(),
                      .parent_name = notes[annotation::parent_name.str()].name()};
  for (const Json owner : metadata["ownerReferences"].items()) {
    if (owner["kind"].text() == Pod::kind.name) marks.owners.push_back(owner["uid"].name());
  }
  if (parent_type::of_annotation(marks.parent_type.str()) == &parent_type::leader_worker_set)
    marks.index = parse_positive(notes[annotation::group_index.str()].text()).value_or(0);
  return std::make_shared<const GroupMetadata>(std::move(marks));
}

constexpr std::size_t longest_before_hash = 247;

Name with_hash(std::string_view stem, std::string_view identity) {
  std::array<unsigned char, SHA_DIGEST_LENGTH> digest{};
  SHA1(reinterpret_cast<const unsigned char*>(identity.data()), identity.size(), digest.data());
  return fmt::format("{}-{:02x}{:02x}{:x}", stem.substr(0, longest_before_hash), digest[0], digest[1], digest[2] >> 4U);
}

std::optional<Slice> decode_slice(Json metadata) {
  const Json notes = metadata["annotations"];
  if (notes[annotation::elastic_job.str()].text() != "true") return std::nullopt;
  const std::string_view replaced = notes[annotation::slice_replacement_for.str()].text();
  return Slice{.first = notes[annotation::slice_name.str()].text(metadata["name"].text()),
               .replaces = replaced.substr(replaced.find('/') + 1)};
}

// The API server gives each pod's token volume a random name. Without that, the pods of one Deployment have one
// template, and wait as one. The stored name must stay, since Kueue compares a pod's containers with its Workload's.
std::size_t hash_without_token_name(Json json) {
  constexpr std::string_view stem = "kube-api-access-";
  constexpr std::size_t random_letters = 5;
  const auto is_token = [&](Json volume) {
    if (!volume.is_object() || !volume["name"].is_text()) return false;
    return volume["name"].text().starts_with(stem) && volume["name"].text().size() == stem.size() + random_letters;
  };
  if (!json.is_object() || !json["spec"].is_object() || !json["spec"]["volumes"].is_list()) return json.hash();
  for (const Json volume : json["spec"]["volumes"].items()) {
    if (!is_token(volume) || !volume["projected"]) continue;
    const std::string named = fmt::format(R"("name":"{}")", volume["name"].text());
    std::string text = json.dump();
    for (std::size_t at = text.find(named); at != std::string::npos; at = text.find(named, at))
      text.erase(at, named.size());
    return std::hash<std::string>{}(text);
  }
  return json.hash();
}

std::optional<Duration> as_duration(std::optional<std::int32_t> seconds) {
  return seconds.transform([](std::int32_t count) { return Duration(std::chrono::seconds{count}); });
}

// The value that follows a label in the message of the `Preempted` condition. Empty if there is none.
std::string_view stated_after(std::string_view label, const Workload& victim) {
  const Condition* preempted = victim.status.conditions.if_true(condition::preempted);
  std::string_view message = preempted != nullptr ? preempted->message.str() : "";
  if (!message.contains(label)) return {};
  message.remove_prefix(message.find(label) + label.size());
  return message.substr(0, message.find_first_of(",;)"));
}

}  // namespace

// Every status write brings a Workload's templates back, and most Workloads are alike.
std::shared_ptr<const PodTemplate> shared_template(Json json) {
  static Interner<PodTemplate> templates;
  // Quota rests on the requests and claims, so they are never taken on the word of a hash.
  const auto will_do = [&](const PodTemplate& known) {
    return known.problem.empty() && decode_pod_resources(json["spec"]) == known.resources &&
           decode_pod_resource_claims(json) == known.pod.rules().resource_claims;
  };
  return templates.get(hash_without_token_name(json), will_do, [&] { return PodTemplate::decode(json); });
}

const PodSetAssignment* Admission::find(const Name& pod_set) const {
  const auto found = std::ranges::find(pod_sets, pod_set, &PodSetAssignment::name);
  return found == pod_sets.end() ? nullptr : &*found;
}

std::string_view to_string(State state) {
  switch (state) {
    case State::Ready: return "Ready";
    case State::Retry: return "Retry";
    case State::Rejected: return "Rejected";
    case State::Pending: break;
  }
  return "Pending";
}

const Admission* WorkloadStatus::reservation() const {
  return admission && conditions.is_true(condition::quota_reserved) ? &*admission : nullptr;
}

bool WorkloadStatus::is_evicted_by_deactivation() const {
  const Condition* evicted = conditions.if_true(condition::evicted);
  return evicted != nullptr && reason::is_deactivation(evicted->reason);
}

bool WorkloadStatus::has_run_out_of_time() const {
  const Condition* evicted = conditions.if_true(condition::evicted);
  return evicted != nullptr && evicted->reason.str().ends_with(reason::time_limit_exceeded.str());
}

Name WorkloadStatus::preemption_reason() const {
  const Condition* evicted = conditions.if_true(condition::evicted);
  const Condition* preempted = conditions.if_true(condition::preempted);
  return evicted != nullptr && evicted->reason == reason::preempted && preempted != nullptr ? preempted->reason
                                                                                            : Name();
}

const CheckState* WorkloadStatus::find_check(State state) const {
  const auto found = std::ranges::find(checks, state, &CheckState::state);
  return found == checks.end() ? nullptr : &*found;
}

Workload Workload::decode(Json json) {
  const Json spec = json["spec"];
  const Json annotations = json["metadata"]["annotations"];
  Workload workload{
      .meta = decode_meta(json),
      .pod_sets = spec["podSets"].list(decode_workload_pod_set),
      .queue = spec["queueName"].name(),
      .priority_class = decode_priority_class(spec["priorityClassRef"]),
      .priority = spec["priority"].int32(),
      .active = spec["active"].boolean(true),

      .max_execution_seconds = spec["maximumExecutionTimeSeconds"].optional_int32(),
      .terms = JobTerms::of_workload(annotations),
      .extra_time = parse_time_span(annotations[annotation::extra_time.str()].text()).value_or(Duration{}),
      .gated_by = annotations[annotation::admission_gated_by.str()].name(),
      .unsupported = unsupported_fields(kind.name, json),
      .group = decode_group_metadata(json["metadata"]),
      .slice = decode_slice(json["metadata"])};
  workload.status = decode_status(json["status"], workload.pod_sets);
  return workload;
}

bool Workload::has_resource_claims() const {
  return std::ranges::any_of(pod_sets, [](const PodSet& set) { return set.pod_template->pod.has_resource_claims(); });
}

std::optional<Duration> Workload::own_time_limit() const {
  return shortest({as_duration(max_execution_seconds), as_duration(terms.deadline_seconds)});
}

// A Job's deadline can be raised while it runs, so the maximum stands behind it.
std::optional<Duration> Workload::limit_given_by(const QueueTerms& queue_terms) const {
  if (max_execution_seconds && own_time_limit() == as_duration(max_execution_seconds)) return std::nullopt;
  return terms.deadline_seconds ? queue_terms.max_time_limit : queue_terms.default_time_limit;
}

std::optional<Duration> Workload::enforced_limit(std::optional<Duration> given) const {
  return shortest({as_duration(max_execution_seconds), given}).transform([&](Duration limit) {
    return limit + extra_time;
  });
}

std::optional<Duration> Workload::time_left(std::optional<Duration> given) const {
  const std::chrono::seconds used{status.past_execution_seconds.value_or(0)};
  return shortest({enforced_limit(given).transform([&](Duration limit) { return limit - used; }),
                   as_duration(terms.deadline_seconds)});
}

bool Workload::replaces(const Workload& other) const {
  return slice && other.slice && slice->replaces == other.meta.key.name && meta.key != other.meta.key &&
         gang() == other.gang() && meta.controller == other.meta.controller;
}

std::int32_t Workload::needed(const PodSet& pod_set) const {
  if (slice) return pod_set.count;
  return pod_set.count - std::clamp(status.reclaimable.get(pod_set.name), 0, pod_set.count);
}

Name preemptor_uid(const Workload& victim) { return stated_after("(UID: ", victim); }

Name preemptor_queue(const Workload& victim) {
  const std::string_view path = stated_after("preemptor path: ", victim);
  return path.substr(path.rfind('/') + 1);
}

Name workload_name_for(const Kind& kind, const ObjectMeta& owner, std::string_view version) {
  const std::string identity = fmt::format("{}\n{}\n{}\n{}{}{}", kind.name, group_of(kind.api_version),
                                           owner.key.name.str(), owner.uid.str(), version.empty() ? "" : "\n", version);
  const std::string stem = lower_case(fmt::format("{}-{}", kind.name, owner.key.name.str()));
  return with_hash(stem, identity);
}

Name within_name_limit(std::string_view name) {
  return name.size() > longest_before_hash ? with_hash(name, name) : name;
}

}  // namespace berth::api
