#include "api/core/storage.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

namespace berth::api {
namespace {

enum class Sharing : std::uint8_t { Never, ReadOnly, Unchecked };

// A volume type that is built into Kubernetes, and the CSI driver that has taken it over.
struct BuiltInType {
  std::string_view field;
  std::string_view identity;
  std::string_view provisioner;
  std::string_view driver;
  Sharing sharing;
};

constexpr std::array<BuiltInType, 8> built_in_types{{
    {"awsElasticBlockStore", "volumeID", "kubernetes.io/aws-ebs", "ebs.csi.aws.com", Sharing::Never},
    {"gcePersistentDisk", "pdName", "kubernetes.io/gce-pd", "pd.csi.storage.gke.io", Sharing::ReadOnly},
    {"iscsi", "iqn", "", "", Sharing::ReadOnly},
    {"rbd", "image", "", "", Sharing::ReadOnly},
    {"azureDisk", "diskURI", "kubernetes.io/azure-disk", "disk.csi.azure.com", Sharing::Unchecked},
    {"cinder", "volumeID", "kubernetes.io/cinder", "cinder.csi.openstack.org", Sharing::Unchecked},
    {"portworxVolume", "volumeID", "kubernetes.io/portworx-volume", "pxd.portworx.com", Sharing::Unchecked},
    {"vsphereVolume", "volumePath", "kubernetes.io/vsphere-volume", "csi.vsphere.vmware.com", Sharing::Unchecked},
}};

Json annotation_of(Json object, std::string_view key) { return object["metadata"]["annotations"][key]; }

// An old annotation still overrides the field.
Json class_of(Json object) {
  const Json annotated = annotation_of(object, "volume.beta.kubernetes.io/storage-class");
  return annotated ? annotated : object["spec"]["storageClassName"];
}

std::uint8_t decode_access_mode(Json json) {
  if (json.text() == "ReadWriteOnce") return access_mode::read_write_once;
  if (json.text() == "ReadOnlyMany") return access_mode::read_only_many;
  if (json.text() == "ReadWriteMany") return access_mode::read_write_many;
  if (json.text() == "ReadWriteOncePod") return access_mode::read_write_once_pod;
  json.reject("is not an access mode");
}

std::uint8_t decode_access_modes(Json json) {
  std::uint8_t modes = 0;
  for (const Json mode : json.items()) modes |= decode_access_mode(mode);
  return modes;
}

Name decode_provisioner(Json json) {
  if (json.text() == "kubernetes.io/no-provisioner") return {};
  const auto* const type = std::ranges::find(built_in_types, json.text(), &BuiltInType::provisioner);
  return type == built_in_types.end() ? json.text() : type->driver;
}

NodeSelectorTerm decode_topology_term(Json json) {
  return {.labels = json["matchLabelExpressions"].list(
              [](Json rule) { return Requirement{.key = rule["key"].name(), .values = rule["values"].names()}; })};
}

}  // namespace

bool Disk::clashes_with(const Disk& other) const {
  if (id != other.id || (shareable && other.shareable)) return false;
  return monitors.empty() || std::ranges::find_first_of(monitors, other.monitors) != monitors.end();
}

std::optional<Disk> decode_disk(Json source) {
  if (const Json csi = source["csi"]; csi["volumeHandle"]) {
    return Disk{.id = fmt::format("{}/{}", csi["driver"].text(), csi["volumeHandle"].text()),
                .driver = csi["driver"].name()};
  }
  for (const BuiltInType& type : built_in_types) {
    const Json json = source[type.field];
    if (!json) continue;
    return Disk{.id = fmt::format("{}/{}/{}", type.field, json["pool"].text("rbd"), json[type.identity].text()),
                .driver = type.driver,
                .monitors = json["monitors"].names(),
                .shareable = type.sharing == Sharing::Unchecked ||
                             (type.sharing == Sharing::ReadOnly && json["readOnly"].boolean())};
  }
  return std::nullopt;
}

ClaimSpec decode_claim_spec(Json claim) {
  const Json spec = claim["spec"];
  const Json storage_class = class_of(claim);
  return {.storage_class = storage_class ? std::optional(storage_class.name()) : std::nullopt,
          .attributes_class = spec["volumeAttributesClassName"].name(),
          .bytes = spec["resources"]["requests"]["storage"].quantity().units(),
          .access_modes = decode_access_modes(spec["accessModes"]),
          .block = spec["volumeMode"].text() == "Block",
          .selector = decode_selector(spec["selector"])};
}

PersistentVolumeClaim PersistentVolumeClaim::decode(Json json) {
  const Name volume = json["spec"]["volumeName"].name();
  return {.meta = decode_meta(json),
          .spec = decode_claim_spec(json),
          .volume = volume,
          .bound = !volume.empty() && annotation_of(json, "pv.kubernetes.io/bind-completed"),
          .lost = json["status"]["phase"].text() == "Lost",
          .selected_node = annotation_of(json, annotation::selected_node).name()};
}

PersistentVolume PersistentVolume::decode(Json json) {
  const Json spec = json["spec"];
  const Json claim = spec["claimRef"];
  return {.meta = decode_meta(json),
          .storage_class = class_of(json).name(),
          .attributes_class = spec["volumeAttributesClassName"].name(),
          .bytes = spec["capacity"]["storage"].quantity().units(),
          .access_modes = decode_access_modes(spec["accessModes"]),
          .block = spec["volumeMode"].text() == "Block",
          .available = json["status"]["phase"].text() == "Available",
          .claim = {claim["namespace"].name(), claim["name"].name()},
          .claim_uid = claim["uid"].name(),
          .node_affinity = decode_node_selector(spec["nodeAffinity"]["required"]),
          .disk = decode_disk(spec)};
}

bool PersistentVolume::is_reserved_for(const PersistentVolumeClaim& other) const {
  return claim == other.meta.key && (claim_uid.empty() || claim_uid == other.meta.uid);
}

bool PersistentVolume::reaches(const Name& node, const Labels& node_labels) const {
  return !node_affinity || node_affinity->matches(node, node_labels);
}

StorageClass StorageClass::decode(Json json) {
  const Json topologies = json["allowedTopologies"];
  return {.meta = decode_meta(json),
          .provisioner = decode_provisioner(json["provisioner"]),
          .waits_for_consumer = json["volumeBindingMode"].text() == "WaitForFirstConsumer",
          .is_default = annotation_of(json, "storageclass.kubernetes.io/is-default-class").text() == "true" ||
                        annotation_of(json, "storageclass.beta.kubernetes.io/is-default-class").text() == "true",
          .allowed_topologies = topologies.size() == 0
                                    ? std::nullopt
                                    : std::optional(NodeSelector{topologies.list(decode_topology_term)})};
}

CsiNode CsiNode::decode(Json json) {
  CsiNode node{.meta = decode_meta(json)};
  for (const Json driver : json["spec"]["drivers"].items())
    node.drivers[driver["name"].name()] = driver["allocatable"]["count"].optional_int32();
  return node;
}

CsiDriver CsiDriver::decode(Json json) {
  const Json spec = json["spec"];
  return {decode_meta(json), spec["storageCapacity"].boolean(), spec["preventPodSchedulingIfMissing"].boolean()};
}

CsiStorageCapacity CsiStorageCapacity::decode(Json json) {
  const Json maximum = json["maximumVolumeSize"];
  return {.meta = decode_meta(json),
          .storage_class = json["storageClassName"].name(),
          .nodes = decode_selector(json["nodeTopology"]),
          .largest_volume = (maximum ? maximum : json["capacity"]).quantity().units()};
}

VolumeAttachment VolumeAttachment::decode(Json json) {
  const Json spec = json["spec"];
  return {decode_meta(json), spec["nodeName"].name(), spec["source"]["persistentVolumeName"].name()};
}

}  // namespace berth::api
