// Whole runs of jobs that claim devices.

#include <catch2/catch.hpp>

#include "test/unit/simulator/inputs.h"

namespace berth::simulator::devices_test {
namespace {

using namespace inputs;

string dra(std::string_view kind, const string& name, const string& spec) {
  return object("resource.k8s.io/v1", kind, "name: " + name, "spec: {" + spec + "}");
}

// A node with one device for each letter of `models`.
string node(const string& name, std::string_view models, const string& labels = "") {
  string devices;
  for (std::size_t i = 0; i < models.size(); ++i)
    devices += fmt::format("{{name: g{}, attributes: {{model: {{string: {}}}}}}}, ", i, models[i]);
  return object("v1", "Node", fmt::format("name: {}, labels: {{{}}}", name, labels), "status: {capacity: {cpu: 8}}") +
         dra("ResourceSlice", name,
             fmt::format("driver: d.io, nodeName: {0}, pool: {{name: {0}, resourceSliceCount: 1}}, devices: [{1}]",
                         name, devices));
}

// The templates `h1` to `h4` ask for so many devices of model h, and `t1` for one of model t.
string site_of(const string& nodes, const string& spec = "", const string& metadata = "") {
  string text = kueue("ResourceFlavor", "name: f") + cluster_queue("99", spec, metadata) +
                kueue("LocalQueue", "name: q", "spec: {clusterQueue: q}") +
                object("scheduling.k8s.io/v1", "PriorityClass", "name: high", "value: 10") +
                dra("DeviceClass", "gpu", "extendedResourceName: a.dev/gpu") + nodes;
  for (const std::string_view name : {"h1", "h2", "h3", "h4", "t1"}) {
    text += dra(
        "ResourceClaimTemplate", string(name),
        fmt::format("spec: {{devices: {{requests: [{{name: r, exactly: {{deviceClassName: gpu, count: {}, selectors: "
                    "[{{cel: {{expression: \"device.attributes['d.io'].model == '{}'\"}}}}]}}}}]}}}}",
                    name[1], name[0]));
  }
  return text;
}

Work claiming(const string& claim, Work work) {
  work.gpus = 0;
  work.spec = fmt::format("resourceClaims: [{{name: c, resourceClaimTemplateName: {}}}], {}", claim, work.spec);
  return work;
}

TEST_CASE("jobs that claim devices run when the daemon would run them") {
  struct Row {
    const char* name;
    string input;
    string want;
  };
  const string backfilled =
      site_of(node("n", "hhhh"), "queueingStrategy: StrictFIFO", "annotations: {berth.dev/backfill: 'true'}") +
      job(claiming("h2", {.name = "a", .labels = limit(100)})) + job(claiming("h3", {.name = "head", .at = 1}));
  const string in_one_clique =
      "affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: clique, labelSelector: "
      "{matchLabels: {job-name: b}}}]}}";
  const std::vector<Row> rows{
      {"a gang waits for all its devices",
       site_of(node("n1", "hh") + node("n2", "hh")) + job(claiming("h1", {.name = "a"})) +
           job(claiming("h2", {.name = "b", .at = 1, .pods = 2})),
       "a 0-100; b 100-200"},
      {"queued jobs are packed",
       site_of(node("n1", "hh") + node("n2", "hh")) + job(claiming("h1", {.name = "a", .pods = 2})) +
           job(claiming("h2", {.name = "b", .at = 1})),
       "a 0-100; b 1-101"},
      {"claims and extended resources draw on the same devices",
       site_of(node("n", "hhh")) + job({.name = "a", .gpus = 2}) +
           pod(claiming("h2", {.name = "b", .at = 1, .queued = false})),
       "a 0-100; b 100-200"},
      {"a pod that the input puts on a node has its devices",
       site_of(node("n", "h")) + pod(claiming("h1", {.name = "a", .queued = false, .spec = "nodeName: n"})) +
           job(claiming("h1", {.name = "b"})),
       "a 0-100; b 100-200"},
      {"preemption frees the right device",
       site_of(node("n", "ht"), preempts) + job(claiming("h1", {.name = "a"})) +
           job(claiming("t1", {.name = "b", .at = 1})) + job(claiming("h1", {.name = "c", .at = 5, .spec = high})),
       "a 0-5! 105-205; b 1-101; c 5-105"},
      {"or evicts nobody",
       site_of(node("n", "ht"), preempts) + job(claiming("h1", {.name = "a"})) +
           job(claiming("h2", {.name = "b", .at = 5, .spec = high})),
       "a 0-100; b -"},
      {"backfill takes the device that the head will not need",
       backfilled + job(claiming("h1", {.name = "x", .at = 2, .run = 500})), "a 0-100; head 100-200; x 2-502"},
      {"but not one that it will", backfilled + job(claiming("h2", {.name = "x", .at = 2, .run = 500})),
       "a 0-100; head 100-200; x 200-700"},
      {"unless it ends in time",
       backfilled + job(claiming("h2", {.name = "x", .at = 2, .run = 50, .labels = limit(50)})),
       "a 0-100; head 100-200; x 2-52"},
      {"devices are kept for a job that has waited long",
       site_of(node("n", "hh")) + job(claiming("h1", {.name = "a", .run = 1000})) +
           job(claiming("h2", {.name = "big", .at = 1})) +
           job(claiming("h1", {.name = "late", .at = 700, .run = 1000})),
       "a 0-1000; big 1000-1100; late 1100-2100"},
      {"a gang finds the clique whose nodes all have their channel free",
       site_of(node("a1", "t", "clique: a") + node("a2", "t", "clique: a") + node("b1", "t", "clique: b") +
               node("b2", "t", "clique: b")) +
           job(claiming("t1", {.name = "a"})) +
           job(claiming("t1", {.name = "b", .at = 1, .pods = 2, .spec = in_one_clique})),
       "a 0-100; b 1-101"},
      {"a ResourceQuota that would refuse claims",
       site_of(node("n", "hhhh")) +
           object("v1", "ResourceQuota", "name: r", "spec: {hard: {gpu.deviceclass.resource.k8s.io/devices: 3}}") +
           job(claiming("h2", {.name = "a"})) + job(claiming("h1", {.name = "b", .at = 1, .pods = 2})),
       "a 0-100; b 100-200"},
  };
  config::Configuration config = usual();
  config.resources.device_class_mappings = {{.resource = "a.dev/gpu", .device_classes = {"gpu"}}};
  for (const Row& row : rows) {
    CAPTURE(row.name);
    CHECK(history(run(row.input, config)) == row.want);
  }
}

}  // namespace
}  // namespace berth::simulator::devices_test
