#include "inspect/cluster_check.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>
#include <stdexcept>
#include <tuple>

#include "api/keys.h"
#include "api/kinds/built_in.h"
#include "api/kueue/pod_parent.h"
#include "api/kueue/unsupported.h"
#include "config/integrations.h"
#include "lifecycle/job/workload_draft.h"
#include "scheduler/admission/assign.h"
#include "simulator/input/submission.h"

namespace berth::inspect {
namespace {

using enum Finding::Severity;
using CheckStatus = api::ReadResult::Status;

constexpr int oldest_kubernetes = 33;
constexpr int newest_kubernetes = 37;
constexpr api::Kind definitions{"apiextensions.k8s.io/v1", "CustomResourceDefinition", "customresourcedefinitions"};
constexpr api::Kind api_services{"apiregistration.k8s.io/v1", "APIService", "apiservices"};

std::string describe_object(std::string_view kind, const api::ObjectKey& key) {
  return fmt::format("{} {}", kind, key.string());
}

std::string describe_object(std::string_view kind, Json object) {
  return describe_object(kind, {object["metadata"]["namespace"].name(), object["metadata"]["name"].name()});
}

bool is_for_kube_scheduler(const api::Pod& pod) {
  return pod.scheduler_name.empty() || pod.scheduler_name.str() == "default-scheduler";
}

// The Workload that the same job would have if it were submitted under Berth.
cache::Ptr<api::Workload> claimed(api::Workload workload, const Name& scheduler_name) {
  for (api::PodSet& set : workload.pod_sets) {
    if (!is_for_kube_scheduler(set.pod_template->pod)) continue;
    api::PodTemplate copy = *set.pod_template;
    copy.pod.scheduler_name = scheduler_name;
    set.pod_template = std::make_shared<const api::PodTemplate>(std::move(copy));
  }
  return std::make_shared<const api::Workload>(std::move(workload));
}

// Kueue v0.16 and older did not name the parent, or left its UID out of the name's hash.
bool is_of_an_old_kueue(const api::Workload& workload) {
  const std::string_view name = workload.meta.key.name.str();
  if (!workload.group || !(name.starts_with("statefulset-") || name.starts_with("leaderworkerset-"))) return false;
  const Name& parent = workload.group->parent_name;
  return parent.empty() ||
         name == api::workload_name_for(api::parent_type::stateful_set.kind, {.key = {.name = parent}}).str();
}

class ClusterChecker {
 public:
  ClusterChecker(const api::ClusterReader& reader, Time now) : reader_(reader), cluster_{.now = now} {}

  ClusterCheck run(const std::string& config_file) && {
    check_version();
    if (check_definitions()) {
      check_configuration(config_file);
      read_objects(reader_, "default", cluster_, std::bind_front(&ClusterChecker::check_stored, this));
      check_jobs();
      check_workloads();
      check_room();
      check_visibility();
    }
    ClusterCheck check{.now = cluster_.now, .caveats = std::move(cluster_.caveats)};
    for (const auto& [key, objects] : found_)
      check.findings.push_back(
          {std::get<0>(key), std::get<1>(key), std::get<2>(key), {objects.begin(), objects.end()}});
    return check;
  }

 private:
  void add(Finding::Severity severity, std::string object, std::string_view difference, std::string_view remedy) {
    found_[{severity, std::string(difference), std::string(remedy)}].insert(std::move(object));
  }

  // Returns false only if the object is known not to exist.
  bool read(const api::Kind& kind, const Name& name, const std::function<void(Json)>& take) {
    const auto [status, error] = reader_.get(kind, {.name = name}, take);
    if (status == CheckStatus::Forbidden || status == CheckStatus::Failed)
      cluster_.caveats.notes.push_back(fmt::format("{} {} was not checked: {}", kind.name, name.str(), error));
    return status != CheckStatus::NotFound;
  }

  void check_version() {
    const std::optional<int> minor = reader_.minor_version();
    if (!minor || (*minor >= oldest_kubernetes && *minor <= newest_kubernetes)) return;
    add(*minor < oldest_kubernetes ? Breaks : Changes, fmt::format("Kubernetes 1.{}", *minor),
        fmt::format("Berth is made for Kubernetes 1.{} to 1.{}.", oldest_kubernetes, newest_kubernetes),
        *minor < oldest_kubernetes ? "Upgrade the cluster first." : "Try it on a test cluster of this version first.");
  }

  // Returns whether the objects can be read in the version that Berth knows.
  bool check_definitions() {
    bool serves_v1beta2 = true;
    const auto check = [&](Json crd) {
      const std::string name = describe_object(definitions.name, crd);
      const auto served = crd["spec"]["versions"].list([](Json version) { return version["name"].name(); });
      if (std::ranges::count(served, "v1beta2") == 0) {
        serves_v1beta2 = false;
        add(Breaks, name, "This Kueue does not serve v1beta2, the only version that Berth reads.",
            "Upgrade Kueue to v0.19, and run this check again.");
      } else if (std::ranges::count(crd["status"]["storedVersions"].names(), "v1beta1") > 0) {
        add(Breaks, name, "Objects may be stored as v1beta1, which Berth cannot convert.",
            "Run manifests/migration/store-as-v1beta2.sh while Kueue is running.");
      }
    };
    const auto read_definition = [&](const api::Kind& kind) {
      return read(definitions, fmt::format("{}.{}", kind.plural, api::group_of(kind.api_version)), check);
    };
    if (!read_definition(api::Workload::kind))
      throw std::runtime_error(
          "the cluster has no Workload CRD, so it does not run Kueue: Berth can be installed as it is");
    cache::QueueKinds::for_each([&]<typename Object> {
      if (Object::kind.api_version == api::kueue_version) read_definition(Object::kind);
    });
    return serves_v1beta2;
  }

  api::ObjectKey find_config_map() const {
    api::ObjectKey key{"kueue-system", "kueue-manager-config"};
    if (reader_.get(api::config_maps, key, [](Json /*found*/) {}).status != CheckStatus::NotFound) return key;
    api::Listing elsewhere{.kind = api::config_maps,
                           .field_selector = "metadata.name=" + key.name.string(),
                           .take = [&](Json found) { key.ns = found["metadata"]["namespace"].name(); }};
    reader_.list({&elsewhere, 1});
    return key;
  }

  void check_configuration(const std::string& file) {
    const api::ObjectKey key = file.empty() ? find_config_map() : api::ObjectKey();
    const std::string source = file.empty() ? describe_object(api::config_maps.name, key) : file;
    auto loaded = file.empty() ? read_config_map(reader_, key) : config::load_file(file);
    if (!loaded && !file.empty()) throw std::runtime_error(loaded.error());
    if (!loaded) {
      cluster_.config = simulator::with_every_kind(config::defaults().configuration);
      add(Breaks, source, fmt::format("Kueue's Configuration could not be checked: {}", loaded.error()),
          "Mend that, or give the Configuration with --config.");
      return;
    }
    cluster_.config = std::move(loaded->configuration);
    add(Changes, source, "Berth reads its own ConfigMap, berth-config.",
        "Copy the keys that bear on admission into manifests/config.yaml, or into the chart's `configuration`.");
    for (const std::string& warning : loaded->warnings)
      add(Changes, source, warning, "Leave it out of Berth's Configuration. If you depend on it, stay with Kueue.");
  }

  void check_stored(const api::Kind& kind, Json object) {
    if (kind.api_version != api::kueue_version) return;
    const std::string name = describe_object(kind.name, object);
    const bool is_check = kind == api::AdmissionCheck::kind;
    for (const std::string& sentence : api::unsupported_fields(kind.name, object)) {
      add(is_check ? Breaks : Changes, name, sentence,
          is_check ? "Take the check out of its ClusterQueues, or they admit nothing. MultiKueue has no stand-in."
                   : "Remove it, or accept that.");
    }
    for (const Json entry : object["metadata"]["managedFields"].items()) {
      if (entry["apiVersion"].text() == api::kueue_version || entry["manager"].text().starts_with("kueue")) continue;
      add(Breaks, name,
          fmt::format("{} last wrote these as {}, which Berth does not serve.", entry["manager"].text(),
                      entry["apiVersion"].text()),
          "Move that client and its manifests to v1beta2, and run manifests/migration/store-as-v1beta2.sh.");
    }
  }

  void check_job(const api::JobKind& kind, Json json) {
    const api::Job job = api::Job::decode(kind, json);
    if (job.ending) return;
    const std::string name = describe_object(kind.name.str(), json);
    if (!job.problem.empty())
      add(Breaks, name, fmt::format("Berth would not queue it: {}", job.problem.str()),
          "Change it, or let it end first.");
    for (const std::string& sentence : lifecycle::unsupported_requests(kind, json))
      add(Changes, name, sentence, "Remove it, or accept that.");
  }

  void check_jobs() {
    std::vector<api::Listing> listings;
    const auto list = [&](const api::Kind& kind, std::function<void(Json)> take) {
      listings.push_back({.kind = kind, .take = std::move(take), .label_selector = api::label::queue_name.string()});
    };
    for (const api::JobKind* kind : config::described_kinds(cluster_.config)) {
      if (cluster_.config.has_framework(kind->framework()))
        list(kind->kind(), [this, kind](Json job) { check_job(*kind, job); });
    }
    reader_.list(listings);
    for (const api::Listing& each : listings) {
      if (each.result.status == CheckStatus::Forbidden) cluster_.caveats.missing.emplace_back(each.kind.plural);
    }
  }

  void check_workloads() {
    for (const cache::Ptr<api::Workload>& workload : cluster_.workloads) {
      if (workload->status.is_finished()) continue;
      const std::string name = describe_object(api::Workload::kind.name, workload->meta.key);
      if (is_of_an_old_kueue(*workload)) {
        add(Breaks, name, "Kueue v0.16 or older made these. Berth would not recognise them, and would stop their pods.",
            "Run manifests/migration/requeue-old-workloads.sh at a time that suits those pods.");
      }
      for (const api::PodSet& set : workload->pod_sets) {
        const api::Pod& pod = set.pod_template->pod;
        if (!is_for_kube_scheduler(pod) && pod.scheduler_name != cluster_.config.scheduler.name) {
          add(Changes, name,
              fmt::format("Pods that name the scheduler {} are admitted on quota alone, as now.",
                          pod.scheduler_name.str()),
              "Remove schedulerName from their templates if Berth is to start them whole.");
        }
      }
    }
  }

  void check_room() {
    if (cluster_.access != ClusterSnapshot::ListAccess::Nodes) return;
    for (cache::Ptr<api::Workload>& workload : cluster_.workloads)
      workload = claimed(*workload, cluster_.config.scheduler.name);
    const std::unique_ptr<scheduler::Snapshot> snapshot = cluster_.snapshot();
    check_flavors(*snapshot);
    for (const cache::Ptr<api::Workload>& workload : cluster_.workloads) {
      const std::string name = describe_object(api::Workload::kind.name, workload->meta.key);
      const cache::WorkloadInfo& entry = *snapshot->queues.find(workload->meta.key);
      const cache::Gang* gang = snapshot->nodes.gangs().find(entry.gang());
      if (gang != nullptr && gang->shortage && !gang->shortage->awaits_nodes) {
        add(Changes, name,
            "These hold quota although not all their pods fit. Submitted again, they would wait without it.",
            "Nothing, unless they do useful work with some of their pods: annotate those with berth.dev/claim=false.");
      }
      if (const auto& obstacle = entry.accounting.obstacle;
          obstacle && obstacle->cause.has(cache::Cause::Kind::DevicesUncounted)) {
        add(Breaks, name, "Berth admits no Workload whose devices it cannot charge to quota, and cannot charge these.",
            "Map their classes in resources.deviceClassMappings. berth explain says what else is in the way.");
      }
      const bool is_queued = entry.accounting.phase == cache::Accounting::Phase::Pending && entry.accounting.queued;
      if (is_queued && scheduler::why_it_never_fits({snapshot->context_at(cluster_.now), entry})) {
        add(Changes, name, "Even empty nodes would not hold these. Submitted again, they would never be admitted.",
            "Add nodes, ask for less, or annotate their flavor with berth.dev/autoscaled=true if it grows on demand.");
      }
    }
  }

  void check_flavors(const scheduler::Snapshot& snapshot) {
    const cache::QueueCatalog& catalog = snapshot.queues.catalog();
    for (const auto& [key, flavor] : catalog.flavors) {
      if (flavor->spec.autoscaled.has_value()) continue;
      const std::string name = describe_object(api::ResourceFlavor::kind.name, key);
      const auto is_of_flavor = [&](const cache::NodeInfo& node) {
        return node.node && api::has_all(node.node->meta.labels, flavor->spec.node_labels);
      };
      if (catalog.autoscaled_flavors.contains(key.name)) {
        add(Changes, name,
            "An autoscaler is running, so what these flavors' nodes cannot hold is still admitted, and waits for more "
            "nodes.",
            "Annotate each flavor of a fixed size with berth.dev/autoscaled=false, so that its jobs start once "
            "admitted.");
      } else if (std::ranges::none_of(snapshot.nodes.cluster().nodes(), is_of_flavor)) {
        add(Breaks, name,
            "These flavors have no nodes, and no autoscaler is seen that would add any. Berth would admit nothing to "
            "them.",
            "If something does add their nodes on demand, annotate them with berth.dev/autoscaled=true.");
      }
    }
  }

  void check_visibility() {
    read(api_services, "v1beta2.visibility.kueue.x-k8s.io", [this](Json service) {
      if (service["spec"]["service"]["name"].text() == "berth-visibility") return;
      add(Changes, describe_object(api_services.name, service),
          "Berth does not register the visibility API unless asked to.",
          "If anything reads it, apply manifests/visibility once Berth runs.");
    });
  }

  const api::ClusterReader& reader_;
  ClusterSnapshot cluster_;
  std::map<std::tuple<Finding::Severity, std::string, std::string>, std::set<std::string>> found_;
};

}  // namespace

ClusterCheck check_cluster(const api::ClusterReader& reader, const std::string& config_file, Time now) {
  return ClusterChecker(reader, now).run(config_file);
}

}  // namespace berth::inspect
