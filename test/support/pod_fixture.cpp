#include "test/support/pod_fixture.h"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>
#include <limits>

#include "scheduler/framework/filters.h"

namespace berth::test {
namespace {

std::string and_also(std::string_view members) { return members.empty() ? "" : fmt::format(",{}", members); }

std::string required(std::string_view kind, std::string_view term) {
  return fmt::format("'affinity':{{'{}':{{'requiredDuringSchedulingIgnoredDuringExecution':[{{{}}}]}}}}", kind, term);
}

template <typename T>
void append(std::vector<T>& all, std::vector<T>& more) {
  std::ranges::move(more, std::back_inserter(all));
}

}  // namespace

std::shared_ptr<const api::Node> make_node(const NodeSketch& sketch) {
  return std::make_shared<const api::Node>(api::Node::decode(parse(fmt::format(
      "{{'metadata':{{'name':'{0}','labels':{{'{1}':'{0}'{2}}}}},'spec':{{{3}}},"
      "'status':{{'allocatable':{{'cpu':4,'memory':'8Gi','pods':110{4}}},'images':[{5}]}}}}",
      sketch.name, host, and_also(sketch.labels), sketch.spec, and_also(sketch.allocatable), sketch.images))));
}

api::PodPtr make_pod(const PodSketch& sketch) {
  return std::make_shared<const api::Pod>(api::Pod::decode(parse(fmt::format(
      "{{'metadata':{{'name':'{0}','uid':'uid-{0}','namespace':'{1}','labels':{{{2}}},'annotations':{{{3}}}{4}}},"
      "'spec':{{'nodeName':'{5}','priority':{6},"
      "'containers':[{{'name':'main','image':'work','resources':{{'requests':{{{7}}}}},'ports':[{8}]}}]{9}}},"
      "'status':{{{10}}}}}",
      sketch.name, sketch.ns, sketch.labels, sketch.annotations, and_also(sketch.meta), sketch.node, sketch.priority,
      sketch.requests, sketch.ports, and_also(sketch.spec), sketch.status))));
}

std::string cpu(int count) { return fmt::format("'cpu':{}", count); }
std::string in_zone(std::string_view name) { return fmt::format("'{}':'{}'", zone, name); }
std::string app(std::string_view name) { return fmt::format("'app':'{}'", name); }

std::string pods_of(std::string_view name, std::string_view key, std::string_view more) {
  return fmt::format("'topologyKey':'{}','labelSelector':{{'matchLabels':{{{}}}}}{}", key, app(name), and_also(more));
}

std::string near(std::string_view term) { return required("podAffinity", term); }
std::string apart(std::string_view term) { return required("podAntiAffinity", term); }

std::string spread(std::string_view term, int skew, std::string_view when) {
  return fmt::format("'topologySpreadConstraints':[{{'maxSkew':{},'whenUnsatisfiable':'{}',{}}}]", skew, when, term);
}

std::string mounting(std::string_view claim) {
  return fmt::format("'volumes':[{{'name':'data','persistentVolumeClaim':{{'claimName':'{}'}}}}]", claim);
}

std::string joined(const std::vector<std::string>& words) {
  std::string text;
  for (const std::string& word : words) text += (text.empty() ? "" : " ") + word;
  return text;
}

PodFixture::PodFixture(const std::vector<NodeSketch>& node_sketches, const std::vector<PodSketch>& pod_sketches)
    : FakeCluster({}, scheduler::Clock::Virtual) {
  now = {};
  for (const NodeSketch& node : node_sketches) add_node(node);
  for (const PodSketch& pod : pod_sketches) add_pod(pod);
}

api::PodPtr PodFixture::add_pod(const PodSketch& sketch) {
  api::PodPtr pod = make_pod(sketch);
  put(pod);
  return pod;
}

std::string PodFixture::fits(const PodSketch& sketch) {
  const api::PodPtr pod = make_pod(sketch);
  const scheduler::Filters filters(nodes, *pod);
  std::vector<std::string> names;
  for (const cache::NodeInfo& node : nodes.cluster().nodes()) {
    if (node.node && filters.check(node) == scheduler::passes) names.push_back(node.name.string());
  }
  return joined(names);
}

scheduler::Decisions PodFixture::settle() {
  scheduler::Decisions made;
  const scheduler::Scheduler::Sink keep = [&](scheduler::Decisions decisions) {
    append(made.bindings, decisions.bindings);
    append(made.pending_pods, decisions.pending_pods);
    append(made.evictions, decisions.evictions);
    append(made.deallocations, decisions.deallocations);
    append(made.lost_rooms, decisions.lost_rooms);
    append(made.layouts, decisions.layouts);
    append(made.warnings, decisions.warnings);
    return true;
  };
  run_cycles(keep, std::numeric_limits<int>::max());
  return made;
}

std::string PodFixture::place(const PodSketch& sketch) {
  const api::PodPtr pod = add_pod(sketch);
  for (const auto& binding : settle().bindings) {
    if (binding.pod == pod) return binding.node.string();
  }
  return "";
}

}  // namespace berth::test
