#include "config/blocks.h"

#include <initializer_list>

namespace berth::config {
namespace {

using Keys = std::initializer_list<std::string_view>;

void check_texts(const YamlField& block, Keys keys) {
  for (const std::string_view key : keys) block[key].text();
}

void check_durations(const YamlField& block, Keys keys) {
  for (const std::string_view key : keys) block[key].duration();
}

bool is_listening(const YamlField& address) {
  const std::string text = address.text().value_or("");
  return !text.empty() && text != "0";
}

void read_custom_metric_labels(const YamlField& labels) {
  for (const YamlField& label : labels.items()) {
    check_texts(label, {"name", "sourceLabelKey", "sourceAnnotationKey", "sourceKind"});
    label["trackedValues"].texts();
  }
  if (!labels.items().empty()) labels.warn("Berth will add no labels to its metrics");
}

void read_controller(const YamlField& block) {
  const YamlField concurrency = block["groupKindConcurrency"];
  for (const YamlField& kind : concurrency.members()) kind.integer(0);
  if (concurrency) concurrency.warn("changes nothing: Berth sets its own concurrency");
  const YamlField timeout = block["cacheSyncTimeout"];
  if (timeout.text()) timeout.warn("changes nothing: Berth waits for its caches, and is not ready until then");
}

void check_access_provider(const YamlField& provider) {
  provider["name"].text();
  const YamlField exec = provider["execConfig"];
  check_texts(exec, {"command", "apiVersion", "installHint", "interactiveMode"});
  exec["args"].texts();
  exec["provideClusterInfo"].boolean();
  for (const YamlField& variable : exec["env"].items()) check_texts(variable, {"name", "value"});
}

void read_multi_kueue(const YamlField& block) {
  check_texts(block, {"origin", "dispatcherName"});
  check_durations(block, {"gcInterval", "workerLostTimeout"});
  block["incrementalDispatcherConfig"]["stepSize"].integer(1);
  for (const YamlField& framework : block["externalFrameworks"].items()) framework["name"].text();
  for (const std::string_view key : {"accessProviders", "credentialsProviders"}) {
    for (const YamlField& provider : block["clusterProfile"][key].items()) check_access_provider(provider);
  }
  if (block) block.warn("Berth has no MultiKueue: no Workload will be sent to another cluster");
}

}  // namespace

void read_unsupported_blocks(const YamlField& root) {
  read_custom_metric_labels(root["metrics"]["customLabels"]);
  read_controller(root["controller"]);
  read_multi_kueue(root["multiKueue"]);
  if (const YamlField pprof = root["pprofBindAddress"]; is_listening(pprof))
    pprof.warn("Berth will serve no Go profiles");
}

}  // namespace berth::config
