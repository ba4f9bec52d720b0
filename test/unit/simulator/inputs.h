#pragma once

// Manifests to simulate, and short ways to say what came of them.

#include <fmt/core.h>

#include <chrono>
#include <sstream>
#include <string>
#include <string_view>
#include <type_traits>

#include "config/load.h"
#include "simulator/input/reader.h"
#include "simulator/input/submission.h"
#include "simulator/simulate.h"

namespace berth::simulator::inputs {

using std::string;

// `metadata` and `rest` are entries of flow maps.
inline string object(std::string_view version, std::string_view kind, const string& metadata, const string& rest = "") {
  return fmt::format("---\n{{apiVersion: {}, kind: {}, metadata: {{{}}}, {}}}\n", version, kind, metadata, rest);
}

inline string kueue(std::string_view kind, const string& metadata, const string& rest = "") {
  return object("kueue.x-k8s.io/v1beta2", kind, metadata, rest);
}

inline string cluster_queue(const string& quota, const string& spec = "", const string& metadata = "") {
  return kueue("ClusterQueue", "name: q, " + metadata,
               "spec: {namespaceSelector: {}, resourceGroups: [{coveredResources: [a.dev/gpu], flavors: [{name: f, "
               "resources: [{name: a.dev/gpu, nominalQuota: " +
                   quota + "}]}]}], " + spec + "}");
}

// Nodes of 8 GPUs, with quota for all.
inline string site(int nodes, const string& spec = "", const string& metadata = "") {
  string text = kueue("ResourceFlavor", "name: f") + cluster_queue(std::to_string(8 * nodes), spec, metadata) +
                kueue("LocalQueue", "name: q", "spec: {clusterQueue: q}") +
                object("scheduling.k8s.io/v1", "PriorityClass", "name: high", "value: 10");
  for (int i = 1; i <= nodes; ++i) {
    text += object("v1", "Node", fmt::format("name: n{}", i), "status: {capacity: {a.dev/gpu: 8}}");
  }
  return text;
}

struct Work {
  string name;
  int at = 0;
  // Negative: for ever.
  int run = 100;
  int pods = 1;
  int gpus = 8;
  bool queued = true;
  string labels;
  string notes;
  string spec;

  string metadata() const {
    return fmt::format("name: {}, labels: {{{}{}}}, annotations: {{berth.dev/submit-at: {}s, {}{}}}", name,
                       queued ? "kueue.x-k8s.io/queue-name: q, " : "", labels, at,
                       run < 0 ? "" : fmt::format("berth.dev/run-for: {}s, ", run), notes);
  }
  string pod_spec() const {
    return fmt::format("spec: {{containers: [{{name: c, resources: {{limits: {{a.dev/gpu: {}}}}}}}], {}}}", gpus, spec);
  }
  string with_template(std::string_view count) const {
    return fmt::format("spec: {{{}: {}, template: {{{}}}}}", count, pods, pod_spec());
  }
};

inline string job(const Work& work) {
  return object("batch/v1", "Job", work.metadata(), work.with_template("parallelism"));
}
inline string pod(const Work& work) { return object("v1", "Pod", work.metadata(), work.pod_spec()); }
inline string app(std::string_view kind, const Work& work) {
  return object("apps/v1", kind, work.metadata(), work.with_template("replicas"));
}
inline string member(const string& name, int at) {
  return pod({.name = name,
              .at = at,
              .labels = "kueue.x-k8s.io/pod-group-name: g",
              .notes = "kueue.x-k8s.io/pod-group-total-count: 2"});
}
inline string limit(int seconds) { return fmt::format("kueue.x-k8s.io/max-exec-time-seconds: {}", seconds); }

inline const string high = "priorityClassName: high";
inline const string preempts = "preemption: {withinClusterQueue: LowerPriority}";

inline config::Configuration usual() { return with_every_kind(config::defaults().configuration); }

inline SimulationResult run(const string& text, const config::Configuration& config = usual()) {
  Notes notes;
  return simulate(read_text(text, "in"), config, notes);
}

// Such as `a 0-30! 80-180; b -`, where `!` is an eviction.
inline string history(const SimulationResult& outcome) {
  const auto seconds = [](Duration time) { return fmt::format("{}", std::chrono::duration<double>(time).count()); };
  string text;
  for (const JobOutcome& each : outcome.jobs) {
    text += fmt::format("{}{}{}", text.empty() ? "" : "; ", each.key.name.str(), each.runs.empty() ? " -" : "");
    for (const Run& ran : each.runs) {
      text += fmt::format(" {}-{}{}", seconds(ran.start), ran.end ? seconds(*ran.end) : "",
                          ran.eviction.empty() ? "" : "!");
    }
  }
  return text;
}

template <typename Outcome>
string written(void (*write)(const std::type_identity_t<Outcome>&, std::ostream&), const Outcome& outcome) {
  std::ostringstream out;
  write(outcome, out);
  return out.str();
}

}  // namespace berth::simulator::inputs
