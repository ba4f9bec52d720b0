#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "client/reader.h"
#include "inspect/explanation.h"
#include "inspect/overview.h"
#include "inspect/question.h"
#include "test/support/fake_cluster.h"

namespace berth::test {

// A Workload for a Job of the same name, which asks for GPUs of the flavor `default`.
struct Work {
  std::string name;
  std::string queue = "team";
  int gpus = 1;
  int priority = 0;
  int pods = 1;
  std::optional<int> seconds;
  // If set, the Workload has been admitted just now, and its pods run on this node.
  std::string node;
  std::string ns = "default";
  // More members of the Workload's spec, and more conditions. Each starts with a comma.
  std::string spec;
  std::string conditions;
};

// Writes the cluster's manifests, and answers GETs from them, two objects to a page.
class InspectFixture : public FakeCluster {
 public:
  static constexpr Time today = std::chrono::sys_days{std::chrono::year{2026} / 1 / 1};

  InspectFixture();

  // `members` follow the metadata, and `meta` follows the name. Each is empty or starts with a comma.
  void add(const api::Kind& kind, const api::ObjectKey& key, const std::string& members, const std::string& meta = {});
  void node(const std::string& name, int gpus, const std::string& spec = {});
  // With a LocalQueue of the same name in `default` and in `other`.
  void queue(const std::string& name, int gpus, const std::string& spec = {}, const std::string& status = {},
             const std::string& annotations = {});
  // Each is a second younger than the last, and the first an hour old.
  void submit(const Work& work);
  void pod(const std::string& name, int gpus, const std::string& spec);

  client::Reader reader();
  inspect::ClusterSnapshot snapshot();
  inspect::Overview overview(const Name& ns = {}, const std::vector<std::string>& names = {});
  inspect::Question question(const std::string& target, const Name& ns = "default");
  inspect::Explanation explain(const std::string& target);
  inspect::Explanations explain_file(const std::string& text);

  inspect::Viewer viewer;
  // Plurals that may not be listed across the cluster.
  std::set<std::string> forbidden;
  std::vector<std::string> requests;
  // The one that `submit` names.
  std::string scheduler_name = "berth";

 private:
  client::Response answer(const std::string& path) const;

  int submitted_ = 0;
};

// A Job in JSON, as its user writes it.
std::string job_manifest(const std::string& name, const std::string& queue, int gpus);

}  // namespace berth::test
