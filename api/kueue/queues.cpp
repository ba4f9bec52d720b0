#include "api/kueue/queues.h"

#include <algorithm>

#include "api/keys.h"
#include "api/kueue/provisioning.h"
#include "api/kueue/unsupported.h"

namespace berth::api {
namespace {

QuotaLimits decode_quota(Json json) {
  const Name resource = json["name"].name();
  const auto amount = [&](Json field) -> std::optional<Amount> {
    if (!field) return std::nullopt;
    // The webhook refuses a negative one, but it may have been stored before the webhook was there.
    return std::max<Amount>(0, to_amount(resource, field.quantity()));
  };
  return {resource, amount(json["nominalQuota"]).value_or(0), amount(json["borrowingLimit"]),
          amount(json["lendingLimit"])};
}

ResourceGroup decode_group(Json json) {
  return {json["coveredResources"].names(), json["flavors"].list([](Json flavor) {
            return FlavorQuota{flavor["name"].name(), flavor["resources"].list(decode_quota)};
          })};
}

StopPolicy decode_stop_policy(Json json) {
  const std::string_view text = json.text("None");
  if (text == "None") return StopPolicy::None;
  if (text == "Hold") return StopPolicy::Hold;
  if (text == "HoldAndDrain") return StopPolicy::HoldAndDrain;
  json.reject("must be None, Hold or HoldAndDrain");
}

FlavorUsage decode_flavor_usage(Json json) {
  return {json["name"].name(), json["resources"].list([](Json row) {
            const Name resource = row["name"].name();
            return ResourceUsage{resource, to_amount(resource, row["total"].quantity()),
                                 to_amount(resource, row["borrowed"].quantity())};
          })};
}

std::optional<Consumption> decode_consumption(Json json) {
  if (!json) return std::nullopt;
  return Consumption{decode_quantities(json["consumedResources"]), json["lastUpdate"].time().value_or(Time{})};
}

QueueStatus decode_status(Json json) {
  const Json share = json["fairSharing"]["weightedShare"];
  return {.conditions = Conditions::decode(json["conditions"]),
          .pending = json["pendingWorkloads"].int32(),
          .reserving = json["reservingWorkloads"].int32(),
          .admitted = json["admittedWorkloads"].int32(),
          .reservation = json["flavorsReservation"].list(decode_flavor_usage),
          .usage = json["flavorsUsage"].list(decode_flavor_usage),
          .weighted_share = share ? std::optional(share.integer()) : std::nullopt,
          .consumption = decode_consumption(json["fairSharing"]["admissionFairSharingStatus"])};
}

double decode_fair_weight(Json spec) {
  const Json weight = spec["fairSharing"]["weight"];
  return weight ? std::max(0.0, weight.quantity().approximately()) : 1;
}

PreemptionPolicy::Victims decode_victims(Json json) {
  using enum PreemptionPolicy::Victims;
  const std::string_view text = json.text("Never");
  if (text == "Never") return Never;
  if (text == "LowerPriority") return LowerPriority;
  if (text == "LowerOrNewerEqualPriority") return LowerOrNewerEqualPriority;
  if (text == "Any") return Any;
  json.reject("must be Never, LowerPriority, LowerOrNewerEqualPriority or Any");
}

PreemptionPolicy decode_preemption(Json json) {
  return {.within_queue = decode_victims(json["withinClusterQueue"]),
          .reclaim = decode_victims(json["reclaimWithinCohort"]),
          .while_borrowing = json["borrowWithinCohort"]["policy"].text("Never") != "Never",
          .borrowing_threshold = json["borrowWithinCohort"]["maxPriorityThreshold"].optional_int32()};
}

Fungibility decode_fungibility(Json json) {
  return {.avoid_borrowing = json["whenCanBorrow"].text() == "TryNextFlavor",
          .avoid_preemption = json["whenCanPreempt"].text("TryNextFlavor") == "TryNextFlavor",
          .prefer_preemption = json["preference"].text() == "PreemptionOverBorrowing"};
}

// A malformed one is reported by `unsupported_fields`.
Duration decode_min_runtime(Json object) {
  const Json text = object["metadata"]["annotations"][annotation::min_runtime.str()];
  return std::max(Duration{}, parse_duration(text.text()).value_or(Duration{}));
}

CheckRule decode_check_rule(Json json) { return {json["name"].name(), json["onFlavors"].names()}; }

}  // namespace

ResourceFlavor ResourceFlavor::decode(Json json) {
  const Json spec = json["spec"];
  return {decode_meta(json),
          {.node_labels = decode_labels(spec["nodeLabels"]),
           .node_taints = spec["nodeTaints"].list(decode_taint),
           .tolerations = spec["tolerations"].list(decode_toleration),
           .topology = spec["topologyName"].name(),
           .autoscaled = parse_boolean(json["metadata"]["annotations"][annotation::autoscaled.str()].text())},
          unsupported_fields(kind.name, json)};
}

bool ResourceGroup::covers(const Name& resource) const { return std::ranges::find(covered, resource) != covered.end(); }

bool CheckRule::applies_to(const Name& flavor) const {
  return flavors.empty() || std::ranges::find(flavors, flavor) != flavors.end();
}

bool ClusterQueue::Spec::covers(const Name& resource) const {
  return std::ranges::any_of(groups, [&](const ResourceGroup& group) { return group.covers(resource); });
}

std::vector<Name> ClusterQueue::Spec::flavors() const {
  std::vector<Name> names;
  for (const ResourceGroup& group : groups) {
    for (const FlavorQuota& quota : group.flavors) names.push_back(quota.flavor);
  }
  return names;
}

ClusterQueue ClusterQueue::decode(Json json) {
  const Json spec = json["spec"];
  const Json annotations = json["metadata"]["annotations"];
  const QueueTerms terms = QueueTerms::decode(annotations);
  const bool strict = spec["queueingStrategy"].text() == "StrictFIFO";
  return {decode_meta(json),
          {.cohort = spec["cohortName"].name(),
           .groups = spec["resourceGroups"].list(decode_group),
           .strict_fifo = strict || terms.short_first,
           .backfill = terms.short_first || (strict && annotations[annotation::backfill.str()].text() == "true"),
           .namespace_selector = decode_selector(spec["namespaceSelector"]),
           .fungibility = decode_fungibility(spec["flavorFungibility"]),
           .preemption = decode_preemption(spec["preemption"]),
           .min_runtime = decode_min_runtime(json),
           .terms = terms,
           .weight = decode_fair_weight(spec),
           .by_usage = spec["admissionScope"]["admissionMode"].text() == "UsageBasedAdmissionFairSharing",
           .checks = spec["admissionChecksStrategy"]["admissionChecks"].list(decode_check_rule),
           .stop_policy = decode_stop_policy(spec["stopPolicy"])},
          decode_status(json["status"]),
          unsupported_fields(kind.name, json)};
}

LocalQueue LocalQueue::decode(Json json) {
  const Json spec = json["spec"];
  return {decode_meta(json),
          {spec["clusterQueue"].name(), decode_stop_policy(spec["stopPolicy"]), decode_fair_weight(spec)},
          decode_status(json["status"]),
          unsupported_fields(kind.name, json),
          std::string(json["metadata"]["annotations"][annotation::run_times.str()].text())};
}

Cohort Cohort::decode(Json json) {
  const Json spec = json["spec"];
  return {decode_meta(json),
          {spec["parentName"].name(), spec["resourceGroups"].list(decode_group), decode_fair_weight(spec)},
          decode_status(json["status"]),
          unsupported_fields(kind.name, json)};
}

AdmissionCheck AdmissionCheck::decode(Json json) {
  const Json parameters = json["spec"]["parameters"];
  const bool has_config = parameters["apiGroup"].text() == group_of(kueue_version) &&
                          parameters["kind"].text() == ProvisioningRequestConfig::kind.name;
  Conditions conditions = Conditions::decode(json["status"]["conditions"]);
  return {decode_meta(json),
          {.active = conditions.is_true(condition::active),
           .provisions = json["spec"]["controllerName"].text() == provisioning_controller,
           .provisioning_config = has_config ? parameters["name"].name() : Name()},
          unsupported_fields(kind.name, json),
          std::move(conditions)};
}

Topology Topology::decode(Json json) {
  return {decode_meta(json),
          {json["spec"]["levels"].list([](Json level) { return level["nodeLabel"].name(); })},
          unsupported_fields(kind.name, json)};
}

WorkloadPriorityClass WorkloadPriorityClass::decode(Json json) { return {decode_meta(json), json["value"].int32()}; }

}  // namespace berth::api
