#include "simulator/input/load_cluster.h"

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
      if (!source.manifest.is(Type::kind)) return false;
      Type object = source.reading([&] { return Type::decode(parser.parse(as_stored(source, notes))); });
      adapt(object, source, notes);
      cluster.add(std::make_shared<const Type>(std::move(object)));
      return true;
    });
  };
  cache::KindList<api::Namespace, api::Node>::for_each(load);
  cache::QueueKinds::for_each(load);
  cache::PlacementKinds::for_each(load);

  std::set<Name> namespaces;
  for (const Object& object : objects) namespaces.insert(object.key.ns);
  for (const Name& ns : namespaces) {
    if (cluster.queues.catalog().namespaces.named(ns) == nullptr)
      cluster.nodes.set_namespace(ns, cache::implied_labels(ns));
  }
}

}  // namespace berth::simulator
