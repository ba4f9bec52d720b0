#include "simulator/input/load_cluster.h"

#include <algorithm>
#include <set>

#include "api/kueue/unsupported.h"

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

// A Reservation with `submit-at` starts that long after the clock does, whatever its date.
void adapt(api::Reservation& reservation, const Object& source, Notes& /*notes*/) {
  source.reading([&] {
    if (!reservation.spec.problem.empty()) throw DecodeError(reservation.spec.problem.string());
    reservation.simulated_start = duration_in(JsonParser().parse(source.manifest.json), api::annotation::submit_at);
  });
}

void adapt(auto& /*object*/, const Object& /*source*/, Notes& /*notes*/) {}

void drop_hindsight(api::LocalQueue& queue) {
  queue.run_times.clear();
  queue.status = {};
}

void drop_hindsight(api::Reservation& reservation) { reservation.status = {}; }

void drop_hindsight(auto& /*object*/) {}

// A check that passes at once orders no nodes, so its flavors count as autoscaled instead.
void stand_in_for_provisioning(cache::QueueState& queues) {
  const cache::QueueCatalog& catalog = queues.catalog();
  for (const auto& [check_key, check] : cache::Table<api::AdmissionCheck>(catalog.checks)) {
    if (!check->spec.provisions) continue;
    for (const auto& [key, flavor] : cache::Table<api::ResourceFlavor>(catalog.flavors)) {
      const auto covers_it = [&](const auto& queue) {
        const auto rule = std::ranges::find(queue.second->spec.checks, check_key.name, &api::CheckRule::check);
        return rule != queue.second->spec.checks.end() && rule->applies_to(key.name) &&
               std::ranges::count(queue.second->spec.flavors(), key.name) > 0;
      };
      if (std::ranges::any_of(catalog.cluster_queues, covers_it))
        edit_spec(queues, flavor, [](auto& spec) { spec.autoscaled = true; });
    }
    edit_spec(queues, check, [](auto& spec) { spec.provisions = false; });
  }
}

template <typename Type>
cache::Ptr<Type> decoded(const Object& source, JsonParser& parser, Notes& notes, Hindsight hindsight) {
  Type object = source.reading([&] { return Type::decode(parser.parse(as_stored(source, notes))); });
  adapt(object, source, notes);
  if (hindsight == Hindsight::Dropped) drop_hindsight(object);
  return std::make_shared<const Type>(std::move(object));
}

}  // namespace

void load_cluster(std::vector<Object>& objects, scheduler::Snapshot& cluster, Notes& notes, Hindsight hindsight) {
  JsonParser parser;
  const auto load = [&]<typename Type>() {
    std::erase_if(objects, [&](const Object& source) {
      if (!source.manifest.is(Type::kind) || !cache::is_watched<Type>(source.key.name)) return false;
      cluster.add(decoded<Type>(source, parser, notes, hindsight));
      return true;
    });
  };
  cache::KindList<api::Namespace, api::Node>::for_each(load);
  cache::QueueKinds::for_each(load);
  stand_in_for_provisioning(cluster.queues);
  cache::PlacementKinds::for_each(load);
  cache::DeviceKinds::for_each(load);

  std::set<Name> namespaces;
  for (const Object& object : objects) namespaces.insert(object.key.ns);
  for (const Name& ns : namespaces) {
    if (cluster.queues.catalog().namespaces.named(ns) == nullptr)
      cluster.nodes.set_namespace(ns, cache::implied_labels(ns));
  }
}

std::vector<cache::Ptr<api::ResourceClaimTemplate>> take_claim_templates(std::vector<Manifest>& manifests,
                                                                         const Name& default_namespace, Notes& notes) {
  using Template = api::ResourceClaimTemplate;
  const auto is_one = [](const Manifest& each) { return each.is(Template::kind); };
  std::vector<Manifest> taken;
  std::ranges::copy_if(manifests, std::back_inserter(taken), is_one);
  std::erase_if(manifests, is_one);
  JsonParser parser;
  std::vector<cache::Ptr<Template>> templates;
  for (const Object& source : identify(std::move(taken), default_namespace, notes))
    templates.push_back(decoded<Template>(source, parser, notes, Hindsight::Kept));
  return templates;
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
