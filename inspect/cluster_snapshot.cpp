#include "inspect/cluster_snapshot.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <stdexcept>

#include "simulator/input/submission.h"

namespace berth::inspect {
namespace {

using ReadStatus = api::ReadResult::Status;
using scheduler::Snapshot;
using ListAccess = ClusterSnapshot::ListAccess;

constexpr std::array quota_kinds{api::Workload::kind,      api::LocalQueue::kind, api::ClusterQueue::kind,
                                 api::Cohort::kind,        api::Topology::kind,   api::ResourceFlavor::kind,
                                 api::AdmissionCheck::kind};
constexpr std::array node_kinds{api::Namespace::kind, api::Node::kind, api::Pod::kind};
// The kinds that are of use even if they can be listed in only one namespace.
constexpr std::array local_kinds{api::Workload::kind, api::LocalQueue::kind, api::LimitRange::kind, api::Pod::kind};

template <typename Object>
api::Listing listing_of(ClusterSnapshot& cluster) {
  return {.kind = Object::kind, .field_selector = cache::field_selector_of<Object>(), .take = [&cluster](Json json) {
            try {
              cluster.add(std::make_shared<const Object>(Object::decode(json)));
            } catch (const DecodeError& error) {
              const api::ObjectKey key{json["metadata"]["namespace"].name(), json["metadata"]["name"].name()};
              cluster.caveats.notes.push_back(fmt::format("Berth cannot read {} {}, and ignores it: {}",
                                                          Object::kind.name, key.string(), error.what()));
            }
          }};
}

std::vector<api::Listing> listings_for(ClusterSnapshot& cluster) {
  std::vector<api::Listing> listings;
  const auto add = [&]<typename Object> { listings.push_back(listing_of<Object>(cluster)); };
  cache::KindList<api::Workload, api::Namespace, api::Node, api::Pod>::for_each(add);
  listings.back().field_selector = "status.phase!=Succeeded,status.phase!=Failed";
  cache::QueueKinds::for_each(add);
  cache::PlacementKinds::for_each(add);
  std::erase_if(listings, [](const api::Listing& each) {
    return each.kind == api::PodGroup::kind || each.kind == api::ProvisioningRequestConfig::kind;
  });
  add.operator()<api::DeviceClass>();
  return listings;
}

// Few clusters serve PodGroups, and so few users have the right to list them.
void add_pod_groups(const api::ClusterReader& reader, ClusterSnapshot& cluster, std::vector<api::Listing>& listings) {
  if (std::ranges::all_of(cluster.pods, [](const api::PodPtr& pod) { return pod->rules().pod_group.empty(); })) return;
  std::vector versions(2, listing_of<api::PodGroup>(cluster));
  versions.back().kind = api::PodGroup::alpha_kind;
  reader.list(versions);
  listings.push_back(std::move(versions.front()));
}

// Only a cluster that uses DRA is asked for the rest of its kinds.
void add_devices(const api::ClusterReader& reader, ClusterSnapshot& cluster, std::vector<api::Listing>& listings) {
  if (!cluster.has_device_classes && std::ranges::none_of(cluster.pods, &api::Pod::has_resource_claims) &&
      std::ranges::none_of(cluster.workloads, &api::Workload::has_resource_claims))
    return;
  std::vector<api::Listing> more;
  cache::DeviceKinds::for_each([&]<typename Object> {
    if (Object::kind != api::DeviceClass::kind) more.push_back(listing_of<Object>(cluster));
  });
  reader.list(more);
  std::ranges::move(more, std::back_inserter(listings));
}

ListAccess access_of(const ClusterSnapshot& cluster) {
  const auto lacks = std::bind_front(&ClusterSnapshot::lacks, &cluster);
  if (std::ranges::any_of(quota_kinds, lacks)) return ListAccess::Namespace;
  return std::ranges::any_of(node_kinds, lacks) ? ListAccess::Quota : ListAccess::Nodes;
}

// The daemon holds some pods back for their owners' sake, and says so on them.
bool waits_for_berth(const api::Pod& pod, const config::Configuration& config) {
  const bool withheld = pod.workload.empty() && pod.waiting_reason.str() == scheduler::waiting_reason::admission;
  return pod.node_name.empty() && pod.ungated_to.empty() && !pod.meta.deleted && !pod.gated && !withheld &&
         pod.scheduler_name == config.scheduler.name;
}

}  // namespace

bool ClusterSnapshot::lacks(const api::Kind& kind) const {
  return std::ranges::count(caveats.missing, kind.plural) > 0;
}

bool ClusterSnapshot::can_judge(const api::Workload& workload) const {
  const auto is_plain = [](const api::PodSet& set) {
    return set.pod_template->runtime_class.empty() && !set.pod_template->pod.has_claims();
  };
  return access == ListAccess::Nodes && (caveats.missing.empty() || std::ranges::all_of(workload.pod_sets, is_plain));
}

std::unique_ptr<Snapshot> ClusterSnapshot::empty_snapshot() const {
  auto made = std::make_unique<Snapshot>(config);
  for (const auto& add_to : others) add_to(*made);
  return made;
}

std::unique_ptr<Snapshot> ClusterSnapshot::snapshot() const {
  std::unique_ptr<Snapshot> made = empty_snapshot();
  for (const auto& workload : workloads) made->add(workload);
  for (const api::PodPtr& pod : pods) made->add(pod);
  made->restore(now);
  for (const auto& [workload, preview] : previews) made->queues.set_preview(workload, preview);
  for (const api::PodPtr& pod : pods) {
    if (waits_for_berth(*pod, config)) made->nodes.set_pod(pod);
  }
  return made;
}

const cache::QuotaTree& ClusterSnapshot::quota_of(const Snapshot& snapshot, cache::QuotaTree& spare) const {
  if (!lacks(api::Workload::kind)) return snapshot.queues.quota().current();
  spare.rebuild(snapshot.queues.catalog());
  for (const auto& [key, queue] : snapshot.queues.catalog().cluster_queues) {
    cache::Usage usage;
    for (const auto& [flavor, resources] : queue->status.reservation) {
      for (const api::ResourceUsage& each : resources) usage.push_back({{flavor, each.resource}, each.total});
    }
    spare.add(key.name, usage, 1);
  }
  return spare;
}

std::expected<config::Loaded, std::string> read_config_map(const api::ClusterReader& reader,
                                                           const api::ObjectKey& key) {
  const std::string name = "ConfigMap " + key.string();
  std::string data;
  const auto [status, error] = reader.get(api::config_maps, key, [&](Json object) { data = object["data"].dump(); });
  if (status == ReadStatus::Forbidden) return std::unexpected("you may not read " + name);
  if (status == ReadStatus::NotFound) return std::unexpected("there is no " + name);
  if (status != ReadStatus::Ok) return std::unexpected(fmt::format("{}: {}", name, error));
  return config::load_config_map("data: " + data, name);
}

config::Configuration find_configuration(const api::ClusterReader& reader, const std::string& file, Caveats& caveats) {
  auto loaded = file.empty() ? read_config_map(reader, {config::Configuration().own_namespace, "berth-config"})
                             : config::load_file(file);
  if (loaded) return std::move(loaded->configuration);
  if (!file.empty()) throw std::runtime_error(loaded.error());
  caveats.notes.push_back(
      fmt::format("The default Configuration is assumed: {}. Give the daemon's with --config.", loaded.error()));
  return simulator::with_every_kind(config::defaults().configuration);
}

ClusterSnapshot read_cluster(const api::ClusterReader& reader, const std::string& config_file, const Name& ns,
                             Time now) {
  ClusterSnapshot cluster{.now = now};
  cluster.config = find_configuration(reader, config_file, cluster.caveats);
  read_objects(reader, ns, cluster);
  return cluster;
}

void read_objects(const api::ClusterReader& reader, const Name& ns, ClusterSnapshot& cluster, const SeeObject& see) {
  std::vector<api::Listing> listings = listings_for(cluster);
  for (api::Listing& listing : see ? listings : std::span<api::Listing>()) {
    listing.take = [&see, kind = listing.kind, take = listing.take](Json json) {
      take(json);
      see(kind, json);
    };
  }
  reader.list(listings);
  if (listings.front().result.status == ReadStatus::NotFound) {
    throw std::runtime_error(
        fmt::format("the cluster does not serve Workloads of {}: is Berth installed?", api::kueue_version));
  }
  add_pod_groups(reader, cluster, listings);
  add_devices(reader, cluster, listings);
  if (cluster.has_provisioning_checks)
    reader.list({&listings.emplace_back(listing_of<api::ProvisioningRequestConfig>(cluster)), 1});

  std::vector<api::Listing> local;
  for (const api::Listing& listing : listings) {
    if (listing.result.status != ReadStatus::Forbidden) continue;
    cluster.caveats.missing.emplace_back(listing.kind.plural);
    if (std::ranges::count(local_kinds, listing.kind) > 0)
      local.push_back({listing.kind, ns, listing.field_selector, listing.take});
  }
  reader.list(local);
  std::ranges::sort(cluster.caveats.missing);
  cluster.access = access_of(cluster);
  if (cluster.lacks(api::Workload::kind)) {
    cluster.workloads_only_in = ns;
    cluster.may_list_workloads = local.front().result.status == ReadStatus::Ok;
    if (!cluster.may_list_workloads)
      cluster.caveats.notes.push_back(fmt::format("You may not list the Workloads of namespace {} either.", ns.str()));
  }
}

}  // namespace berth::inspect
