#include "simulator/input/load_cluster.h"

#include <algorithm>
#include <set>

namespace berth::simulator {
namespace {

// Each overload makes up for a controller that a simulation lacks.

void adapt(api::AdmissionCheck& check, const Object& source, Notes& notes) {
  check.spec.active = true;
  add_note(notes, source.manifest.locate("its controller is not simulated, so every Workload passes it at once"));
}

// The pods of the input are counted instead.
void adapt(api::ResourceQuota& quota, const Object& /*source*/, Notes& /*notes*/) {
  for (api::ResourceQuota::Ceiling& ceiling : quota.ceilings) ceiling.used = 0;
}

void adapt(api::Node& node, const Object& source, Notes& notes) {
  if (node.allocatable.empty() && !is_full(notes))
    add_note(notes, source.manifest.locate("status.allocatable: is missing, so no pod fits on this node"));
}

void adapt(auto& /*object*/, const Object& /*source*/, Notes& /*notes*/) {}

}  // namespace

void load_cluster(std::vector<Object>& objects, scheduler::Snapshot& cluster, Notes& notes) {
  JsonParser parser;
  const auto load = [&]<typename Type>() {
    std::erase_if(objects, [&](const Object& source) {
      if (!source.manifest.is(Type::kind) || !cache::is_watched<Type>(source.key.name)) return false;
      Type object = source.reading([&] { return Type::decode(parser.parse(as_stored(source, notes))); });
      adapt(object, source, notes);
      cluster.add(std::make_shared<const Type>(std::move(object)));
      return true;
    });
  };
  cache::KindList<api::Namespace, api::Node>::for_each(load);
  cache::QueueKinds::for_each(load);
  cache::PlacementKinds::for_each(load);
  cache::DeviceKinds::for_each(load);

  std::set<Name> namespaces;
  for (const Object& object : objects) namespaces.insert(object.key.ns);
  for (const Name& ns : namespaces) {
    if (cluster.queues.catalog().namespaces.named(ns) == nullptr)
      cluster.nodes.set_namespace(ns, cache::implied_labels(ns));
  }
}

Time saved_at(std::span<const Object> objects) {
  Time latest{};
  // Kinds that Berth does not know may mean something else by these names.
  const auto note = [&](Json parent, std::string_view field) {
    if (!parent.is_object() || !parent[field].is_text()) return;
    latest = std::max(latest, parse_time(parent[field].text()).value_or(latest));
  };
  JsonParser parser;
  for (const Object& object : objects) {
    if (!object.is_stored) continue;
    const Json json = object.reading([&] { return parser.parse(object.manifest.json); });
    const Json status = json["status"];
    note(json["metadata"], "creationTimestamp");
    note(json["spec"], "renewTime");
    note(status, "startTime");
    if (!status.is_object() || !status["conditions"].is_list()) continue;
    for (const Json condition : status["conditions"].items()) {
      note(condition, "lastTransitionTime");
      note(condition, "lastHeartbeatTime");
    }
  }
  return latest;
}

}  // namespace berth::simulator
