#include "test/simulation/server/objects.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/json.h"

namespace berth::simulation {
namespace {

constexpr std::string_view elastic_key = "kueue.x-k8s.io/elastic-job";
constexpr std::string_view slice_name = "kueue.x-k8s.io/workload-slice-name";

int units(Json quantity) { return quantity ? static_cast<int>(quantity.quantity().units()) : 0; }
std::optional<int> optional_units(Json quantity) { return quantity ? std::optional(units(quantity)) : std::nullopt; }
std::string_view word_if(bool condition, std::string_view word) { return condition ? word : ""; }

Amounts amounts_of(Json list) {
  Amounts amounts;
  for (const auto& [name, amount] : resources) amounts.*amount = units(list[name]);
  return amounts;
}

Json item_with(Json list, std::string_view field, std::string_view value) {
  for (const Json item : list.items()) {
    if (item[field].text() == value) return item;
  }
  return {};
}

bool has_condition(Json object, std::string_view type) {
  return item_with(object["status"]["conditions"], "type", type)["status"].text() == "True";
}

void read_shape(PodShape& shape, Json spec) {
  for (const Json container : spec["containers"].items())
    shape.requests += amounts_of(container["resources"]["requests"]);
  for (const Json claim : spec["resourceClaims"].items()) {
    shape.claim_template = claim["resourceClaimTemplateName"].text();
    shape.requests.gpus += std::stoi(shape.claim_template.substr(template_prefix.size()));
  }
  shape.endless = spec["restartPolicy"].text() == "Always";
  shape.placed = spec["schedulerName"].text() == "berth";
  shape.priority_class = spec["priorityClassName"].text();
}

void read(Object& /*object*/, Json /*json*/) {}

void read(Node& node, Json json) {
  node.allocatable = amounts_of(json["status"]["allocatable"]);
  node.allocatable.gpus += units(json["metadata"]["labels"][devices_label]);
  node.pool = json["metadata"]["labels"]["pool"].text();
  node.cordoned = json["spec"]["unschedulable"].boolean();
  node.kept = static_cast<bool>(json["metadata"]["annotations"]["berth.dev/held-room"]);
}

void read(Pod& pod, Json json) {
  const Json spec = json["spec"];
  const Json annotations = json["metadata"]["annotations"];
  read_shape(pod, spec);
  pod.node = spec["nodeName"].text();
  pod.phase = json["status"]["phase"].text();
  pod.priority = spec["priority"].int32();
  pod.gated = spec["schedulingGates"].size() > 0;
  pod.steered = !annotations["berth.dev/steered-to"].text().empty();
  pod.is_termination_target = has_condition(json, "TerminationTarget");
  pod.ended_by_itself = has_condition(json, "EndedByItself");
  pod.displaced = has_condition(json, "DisruptionTarget");
  pod.why_unbound = item_with(json["status"]["conditions"], "type", "PodScheduled")["message"].text();
  pod.workload = annotations[slice_name].text(annotations["kueue.x-k8s.io/workload"].text());
  pod.awaits_a_place = static_cast<bool>(item_with(spec["schedulingGates"], "name", elastic_key));
  pod.run_seconds = units(annotations["run-seconds"]);
  pod.claim = json["status"]["extendedResourceClaimStatus"]["resourceClaimName"].text();
  for (const Json each : json["status"]["resourceClaimStatuses"].items()) pod.claim = each["resourceClaimName"].text();
}

void read(ResourceClaim& claim, Json json) {
  const Json status = json["status"];
  for (const Json each : status["allocation"]["devices"]["results"].items())
    claim.devices.push_back(fmt::format("{}/{}", each["pool"].text(), each["device"].text()));
  for (const Json each : status["reservedFor"].items()) claim.reserved_for.push_back(each["uid"].string());
}

void read(Job& job, Json json) {
  const Json spec = json["spec"];
  const Json status = json["status"];
  job.suspended = spec["suspend"].boolean();
  job.parallelism = spec["parallelism"].int32();
  job.completions = spec["completions"].int32();
  job.pod_template = spec["template"].dump();
  job.active = status["active"].int32();
  job.ready = status["ready"].int32();
  job.succeeded = status["succeeded"].int32();
  job.has_start_time = static_cast<bool>(status["startTime"]);
  job.is_elastic = static_cast<bool>(json["metadata"]["annotations"][elastic_key]);
  job.finished = has_condition(json, "Complete") || has_condition(json, "Failed");
}

Workload::PodSet read_pod_set(Json json, Json status) {
  Workload::PodSet pod_set;
  const std::string_view name = json["name"].text();
  const Json assignment = item_with(status["admission"]["podSetAssignments"], "name", name);
  read_shape(pod_set, json["template"]["spec"]);
  pod_set.needed = json["count"].int32() - item_with(status["reclaimablePods"], "name", name)["count"].int32();
  pod_set.needed = std::min(pod_set.needed, assignment["count"].int32(pod_set.needed));
  pod_set.least = std::min(pod_set.needed, json["minCount"].int32(pod_set.needed));
  pod_set.admitted = assignment["count"].int32();
  pod_set.flavor = assignment["flavors"]["cpu"].text();
  return pod_set;
}

void read(Workload& workload, Json json) {
  const Json spec = json["spec"];
  const Json status = json["status"];
  const Json annotations = json["metadata"]["annotations"];
  const std::string_view replaced = annotations["kueue.x-k8s.io/workload-slice-replacement-for"].text();
  workload.gang = annotations[slice_name].text(json["metadata"]["name"].text());
  workload.is_slice = static_cast<bool>(annotations[elastic_key]);
  workload.replaces = replaced.substr(replaced.find('/') + 1);
  workload.min_pods = units(annotations["berth.dev/min-pods"]);
  workload.queue = spec["queueName"].text();
  workload.priority = spec["priority"].int32();
  workload.active = spec["active"].boolean(true);
  workload.cluster_queue = status["admission"]["clusterQueue"].text();
  for (const Json pod_set : spec["podSets"].items()) workload.pod_sets.push_back(read_pod_set(pod_set, status));
  for (const Json each : status["conditions"].items()) {
    workload.conditions[each["type"].string()] = {each["status"].text() == "True", each["reason"].string(),
                                                  each["message"].string(),
                                                  each["lastTransitionTime"].time().value_or(Time{})};
  }
  for (const Json check : status["admissionChecks"].items()) {
    if (check["state"].text() == "Pending") workload.pending_checks.push_back(check["name"].string());
    workload.checks_ready &= check["state"].text() == "Ready";
  }
}

void read_queue(Queue& queue, Json json) {
  const Json status = json["status"];
  queue.stopped = json["spec"]["stopPolicy"].text("None") != "None";
  queue.status = {.pending = status["pendingWorkloads"].int32(),
                  .reserving = status["reservingWorkloads"].int32(),
                  .admitted = status["admittedWorkloads"].int32()};
  for (const Json flavor : status["flavorsReservation"].items()) {
    Amounts reserved;
    for (const auto& [name, amount] : resources)
      reserved.*amount = units(item_with(flavor["resources"], "name", name)["total"]);
    if (reserved != Amounts{}) queue.status.reservation[flavor["name"].string()] = reserved;
  }
}

void read(LocalQueue& queue, Json json) {
  read_queue(queue, json);
  queue.cluster_queue = json["spec"]["clusterQueue"].text();
}

void read(ClusterQueue& queue, Json json) {
  const Json spec = json["spec"];
  read_queue(queue, json);
  queue.cohort = spec["cohortName"].text();
  queue.strict = spec["queueingStrategy"].text() == "StrictFIFO";
  queue.preempts_lower = spec["preemption"]["withinClusterQueue"].text("Never") != "Never";
  queue.preempts_equals = spec["preemption"]["withinClusterQueue"].text() == "LowerOrNewerEqualPriority";
  const Json annotations = json["metadata"]["annotations"];
  queue.backfill =
      annotations["berth.dev/backfill"].text() == "true" || annotations["berth.dev/order"].text() == "short-first";
  queue.is_opportunistic = annotations["berth.dev/opportunistic"].text() == "true";
  queue.is_movable = annotations["berth.dev/movable"].text() == "true";
  queue.min_runtime = std::chrono::seconds{std::stoi(std::string(annotations["berth.dev/min-runtime"].text("0s")))};
  for (const Json group : spec["resourceGroups"].items()) {
    for (const Json flavor : group["flavors"].items()) {
      for (const Resource& resource : resources) {
        const Json quota = item_with(flavor["resources"], "name", resource.name);
        queue.quotas[flavor["name"].string()][resource.name] = {units(quota["nominalQuota"]),
                                                                optional_units(quota["borrowingLimit"]),
                                                                optional_units(quota["lendingLimit"])};
      }
    }
  }
}

template <typename T>
std::shared_ptr<Object> read_as(Json json) {
  auto object = std::make_shared<T>();
  read(*object, json);
  return object;
}

std::shared_ptr<Object> read_any(std::string_view resource, Json json) {
  if (resource == Pod::resource) return read_as<Pod>(json);
  if (resource == Workload::resource) return read_as<Workload>(json);
  if (resource == ResourceClaim::resource) return read_as<ResourceClaim>(json);
  if (resource == Job::resource) return read_as<Job>(json);
  if (resource == ClusterQueue::resource) return read_as<ClusterQueue>(json);
  if (resource == LocalQueue::resource) return read_as<LocalQueue>(json);
  return resource == Node::resource ? read_as<Node>(json) : read_as<Object>(json);
}

}  // namespace

Ptr<Object> read_object(const Key& key, std::string text) {
  static JsonParser parser;
  const Json json = parser.parse(text);
  const Json metadata = json["metadata"];
  const std::shared_ptr<Object> object = read_any(key.resource, json);
  object->key = key;
  object->uid = metadata["uid"].text();
  object->deleted = static_cast<bool>(metadata["deletionTimestamp"]);
  for (const Json label : metadata["labels"].members()) object->labels.emplace(label.key(), label.text());
  for (const Json owner : metadata["ownerReferences"].items()) object->owners.push_back(owner["uid"].string());
  for (const Json finalizer : metadata["finalizers"].items()) object->finalizers.push_back(finalizer.string());
  object->text = std::move(text);
  return object;
}

std::string Key::string() const { return fmt::format("{}/{}{}{}", resource, ns, word_if(!ns.empty(), "/"), name); }

std::string Object::label(std::string_view name) const {
  const auto found = labels.find(name);
  return found == labels.end() ? "" : found->second;
}

bool Object::is_owned_by(const Object& owner) const { return std::ranges::count(owners, owner.uid) > 0; }

bool Object::has_finalizer(std::string_view name) const { return std::ranges::count(finalizers, name) > 0; }

std::string Node::summary() const {
  return fmt::format("{} in {}{}{}", allocatable.string(), pool, word_if(cordoned, " cordoned"),
                     word_if(kept, " kept"));
}

std::string Pod::summary() const {
  return fmt::format("{}, priority {}, {}{}{}{}{}{}{}{}", requests.string(), priority, phase,
                     word_if(!node.empty(), " on "), node, word_if(gated, " gated"),
                     word_if(is_termination_target, " condemned"), word_if(displaced, " displaced"),
                     word_if(!placed, " not-berth's"), why_unbound.empty() ? "" : fmt::format(" \"{}\"", why_unbound));
}

std::string ResourceClaim::summary() const {
  return fmt::format("[{}] for [{}]{}", fmt::join(devices, " "), fmt::join(reserved_for, " "),
                     word_if(!finalizers.empty(), " protected"));
}

std::string Job::summary() const {
  return fmt::format("in {}, {} at once, {} active, {}/{} done{}{}", label(queue_label), parallelism, active, succeeded,
                     completions, word_if(suspended, " suspended"), word_if(finished, " finished"));
}

const Workload::Condition& Workload::condition(std::string_view type) const {
  static const Condition none;
  const auto found = conditions.find(type);
  return found == conditions.end() ? none : found->second;
}

int Workload::pods_needed() const {
  int pods = 0;
  for (const PodSet& pod_set : pod_sets) pods += pod_set.needed;
  return pods;
}

Amounts Workload::requests() const {
  Amounts total;
  for (const PodSet& pod_set : pod_sets) total += pod_set.requests * pod_set.needed;
  return total;
}

std::string Workload::summary() const {
  std::string words = fmt::format("in {}, priority {},{}", queue, priority, word_if(!active, " inactive"));
  for (const PodSet& pod_set : pod_sets) {
    words += fmt::format(" {}x{}{}{}", pod_set.needed, pod_set.requests.string(), word_if(!pod_set.flavor.empty(), "@"),
                         pod_set.flavor);
  }
  for (const auto& [type, stated] : conditions) {
    if (stated.holds) words += type == stated.reason ? " " + type : fmt::format(" {}({})", type, stated.reason);
  }
  const Condition& reserved = condition("QuotaReserved");
  return reserved.holds || reserved.message.empty() ? words : fmt::format("{} \"{}\"", words, reserved.message);
}

std::string QueueStatus::string() const {
  std::string words = fmt::format("{} pending, {} reserving, {} admitted", pending, reserving, admitted);
  for (const auto& [flavor, reserved] : reservation) words += fmt::format(", {}@{}", reserved.string(), flavor);
  return words;
}

std::string Queue::summary() const { return status.string().append(word_if(stopped, " stopped")); }

std::string ClusterQueue::summary() const {
  std::string words = Queue::summary() + "; quota";
  for (const auto& [flavor, by_resource] : quotas) {
    Amounts nominal;
    for (const auto& [name, amount] : resources) nominal.*amount = by_resource.at(name).nominal;
    words += fmt::format(" {}@{}", nominal.string(), flavor);
  }
  return words;
}

}  // namespace berth::simulation
