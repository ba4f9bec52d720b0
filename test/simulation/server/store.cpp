#include "test/simulation/server/store.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "test/simulation/server/patches.h"

namespace berth::simulation {
namespace {

namespace status = client::status;
using client::Response;
using nlohmann::json;

constexpr int grace_seconds = 30;

Response refusal(int code, std::string_view why) { return {code, fmt::format(R"({{"message":"{}"}})", why)}; }
Response not_found() { return refusal(status::not_found, "not found"); }

std::string slot_of(const Key& key) { return key.ns + "/" + key.name; }

std::string plural_of(std::string kind) {
  for (char& letter : kind) letter = static_cast<char>(std::tolower(letter));
  if (kind.ends_with('y')) return kind.replace(kind.size() - 1, 1, "ies");
  return kind + (kind.ends_with('s') ? "es" : "s");
}

const json& field(const json& object, const char* name) {
  static const json none;
  const auto found = object.find(name);
  return found == object.end() ? none : *found;
}

bool only_shrinks(const json& workload, json wanted) {
  const json::json_pointer count("/spec/podSets/0/count");
  return std::exchange(wanted[count], workload[count]) < workload[count] && wanted["spec"] == workload["spec"];
}

// Empty if the change is allowed.
std::string_view objection(const Key& key, const json& was, const json& wanted) {
  const json& spec = field(was, "spec");
  const json& state = field(was, "status");
  const auto changes = [&](const char* name) { return field(spec, name) != field(field(wanted, "spec"), name); };
  if (was["metadata"]["uid"] != wanted["metadata"]["uid"]) return "metadata.uid is immutable";
  if (was["metadata"].contains("deletionTimestamp") &&
      field(wanted["metadata"], "finalizers").size() > field(was["metadata"], "finalizers").size()) {
    return "no new finalizers can be added to an object that is being deleted";
  }
  if (key.resource == Job::resource && changes("template") &&
      (field(spec, "suspend") != true || state.contains("startTime"))) {
    return "spec.template is immutable unless the Job is suspended and has no start time";
  }
  if (key.resource == Workload::resource && state.contains("admission") &&
      ((changes("podSets") && !only_shrinks(was, wanted)) || changes("queueName"))) {
    return "spec.podSets and spec.queueName are immutable while quota is reserved";
  }
  if (key.resource == Pod::resource && changes("nodeSelector") && field(spec, "schedulingGates").empty()) {
    return "spec.nodeSelector is immutable once the pod has no gate";
  }
  if (key.resource == ResourceClaim::resource && state.contains("allocation")) {
    const json& allocation = field(field(wanted, "status"), "allocation");
    if (!allocation.is_null() && allocation != state["allocation"]) return "status.allocation is immutable";
  }
  return {};
}

bool is_due_to_go(const json& metadata) {
  return field(metadata, "deletionGracePeriodSeconds") == 0 && field(metadata, "finalizers").empty();
}

}  // namespace

Response Store::create(Actor actor, std::string_view text, bool dry_run) {
  json object = json::parse(text);
  json& metadata = object["metadata"];
  const Key key{plural_of(object["kind"]), metadata.value("namespace", ""), metadata["name"]};
  if (!key.ns.empty()) {
    const Ptr<Object> ns = find({"namespaces", "", key.ns});
    if (!ns) return not_found();
    if (ns->deleted) return refusal(status::forbidden, "the namespace is being terminated");
    if (key.resource == Pod::resource && metadata.contains("ownerReferences") && !ns->label(policy_label).empty())
      return refusal(status::forbidden, "a policy refuses the pod");
  }
  if (dry_run) return {status::ok, std::string(text)};
  if (find(key)) return refusal(status::conflict, "already exists");
  metadata["uid"] = fmt::format("uid-{:05}", history_.size() + 1);
  metadata["creationTimestamp"] = clock_.timestamp();
  metadata["generation"] = 1;
  if (key.resource == Pod::resource) {
    resolve_priority(object);
    object["status"]["phase"] = "Pending";
  }
  return commit(actor, key, object);
}

void Store::resolve_priority(json& pod) const {
  pod["spec"]["priority"] = priority_of(pod["spec"].value("priorityClassName", ""));
}

int Store::priority_of(const std::string& priority_class) const {
  const Ptr<Object> found = find({"priorityclasses", "", priority_class});
  return found ? json::parse(found->text)["value"].get<int>() : 0;
}

Response Store::patch(Actor actor, const Key& key, const Patch& patch) {
  namespace type = client::content_type;
  const Ptr<Object> stored = find(key);
  if (!stored) return not_found();
  const json was = json::parse(stored->text);
  const json body = json::parse(patch.body);
  const std::string applier = stored->uid + patch.manager;
  json wanted = was;
  if (patch.type == type::merge_patch) wanted.merge_patch(body);
  if (patch.type == type::strategic_merge_patch) merge_by_key(wanted, body);
  if (patch.type == type::json_patch) wanted = was.patch(body);
  if (patch.type == type::apply_patch) {
    apply_intent(wanted, body, json::parse(intents_.try_emplace(applier, "{}").first->second));
  }

  if (wanted["metadata"]["resourceVersion"] != was["metadata"]["resourceVersion"]) {
    return refusal(status::conflict, "the object has been modified");
  }
  if (const std::string_view why = objection(key, was, wanted); !why.empty())
    return refusal(status::unprocessable, why);
  // The status changes only through its subresource, and nothing else does.
  json state = field(patch.of_status ? wanted : was, "status");
  if (patch.of_status) wanted = was;
  if (!state.is_null()) wanted["status"] = std::move(state);
  if (patch.type == type::apply_patch) intents_[applier] = patch.body;
  return update(actor, stored, was, std::move(wanted));
}

Response Store::remove(Actor actor, const Key& key, std::string_view uid, bool at_once) {
  const Ptr<Object> stored = find(key);
  if (!stored) return not_found();
  if (stored->uid != uid) return refusal(status::conflict, "the UID in the precondition is another");
  const auto* pod = dynamic_cast<const Pod*>(stored.get());
  const int grace = pod != nullptr && !at_once && !pod->node.empty() && !pod->has_ended() ? grace_seconds : 0;
  const json was = json::parse(stored->text);
  json wanted = was;
  json& metadata = wanted["metadata"];
  if (!stored->deleted) metadata["generation"] = metadata["generation"].get<int>() + 1;
  if (!stored->deleted || grace < metadata["deletionGracePeriodSeconds"]) {
    metadata["deletionTimestamp"] = clock_.timestamp(std::chrono::seconds{grace});
    metadata["deletionGracePeriodSeconds"] = grace;
  }
  return update(actor, stored, was, std::move(wanted));
}

Response Store::bind(Actor actor, const Key& key, std::string_view uid, std::string_view node) {
  const Ptr<Pod> pod = find<Pod>(key.ns, key.name);
  if (!pod) return not_found();
  if (pod->uid != uid || pod->deleted || pod->gated || !pod->node.empty()) {
    return refusal(status::conflict, "the pod is another, or is deleted, gated or bound");
  }
  json bound = json::parse(pod->text);
  bound["spec"]["nodeName"] = node;
  merge_by_key(bound["status"], json::parse(R"({"nominatedNodeName": null, "conditions": [
      {"type": "PodScheduled", "status": "True", "reason": "", "message": ""}]})"));
  return commit(actor, key, bound);
}

// A write that changes nothing makes no new version.
Response Store::update(Actor actor, const Ptr<Object>& stored, const json& was, json wanted) {
  if (wanted == was) return {status::ok, stored->text};
  json& generation = wanted["metadata"]["generation"];
  if (field(wanted, "spec") != field(was, "spec")) generation = generation.get<int>() + 1;
  return commit(actor, stored->key, wanted);
}

Response Store::commit(Actor actor, const Key& key, json& object) {
  object["metadata"]["resourceVersion"] = std::to_string(history_.size() + 1);
  Response response{status::ok, object.dump()};
  const Change change{std::string(actor), find(key),
                      is_due_to_go(object["metadata"]) ? nullptr : read_object(key, response.body)};
  if (change.after) {
    tables_[key.resource][slot_of(key)] = change.after;
  } else {
    tables_[key.resource].erase(slot_of(key));
  }
  history_.push_back(change);
  for (const auto& listener : listeners_) listener(change);
  return response;
}

Ptr<Object> Store::find(const Key& key) const {
  const auto table = tables_.find(key.resource);
  if (table == tables_.end()) return nullptr;
  const auto found = table->second.find(slot_of(key));
  return found == table->second.end() ? nullptr : found->second;
}

Ptr<Object> Store::latest(const Object& object) const {
  const Ptr<Object> found = find(object.key);
  return found && found->uid == object.uid ? found : nullptr;
}

std::vector<Ptr<Object>> Store::everything() const {
  std::vector<Ptr<Object>> found;
  for (const auto& [resource, table] : tables_) {
    for (const auto& [name, object] : table) found.push_back(object);
  }
  return found;
}

}  // namespace berth::simulation
