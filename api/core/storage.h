#pragma once

// What placement needs of volumes, their claims and their drivers.

#include <cstdint>
#include <optional>
#include <vector>

#include "api/meta.h"
#include "api/node_selection.h"

namespace berth::api {

namespace annotation {
inline constexpr std::string_view selected_node = "volume.kubernetes.io/selected-node";
inline constexpr std::string_view bound_by_controller = "pv.kubernetes.io/bound-by-controller";
}  // namespace annotation

namespace access_mode {
inline constexpr std::uint8_t read_write_once = 1;
inline constexpr std::uint8_t read_only_many = 2;
inline constexpr std::uint8_t read_write_many = 4;
inline constexpr std::uint8_t read_write_once_pod = 8;
}  // namespace access_mode

// The device behind a volume.
struct Disk {
  // The disk's type and identity.
  Name id;
  // The CSI driver that attaches it, if any does.
  Name driver;
  // The monitors of an RBD image. Two images of one name are the same only if they share a monitor.
  std::vector<Name> monitors;
  // Whether it may be on one node with other shareable uses of the same device.
  bool shareable = true;

  bool clashes_with(const Disk& other) const;
};

// From a pod's volume or a PersistentVolume's spec. Empty for a source that is no device of its own.
std::optional<Disk> decode_disk(Json source);

// What a PersistentVolumeClaim, or the template of one, asks for.
struct ClaimSpec {
  // Absent in a template that leaves the choice to the cluster's default class.
  std::optional<Name> storage_class;
  Name attributes_class;
  std::int64_t bytes = 0;
  // A set of `access_mode` bits.
  std::uint8_t access_modes = 0;
  bool block = false;
  std::optional<LabelSelector> selector;
};

// From a whole claim or template.
ClaimSpec decode_claim_spec(Json claim);

struct PersistentVolumeClaim {
  static constexpr Kind kind{"v1", "PersistentVolumeClaim", "persistentvolumeclaims"};
  static PersistentVolumeClaim decode(Json json);

  ObjectMeta meta;
  ClaimSpec spec;
  Name volume;
  // Whether the volume controller has finished binding it to `volume`.
  bool bound = false;
  bool lost = false;
  // Where its volume is to be provisioned.
  Name selected_node;
};

struct PersistentVolume {
  static constexpr Kind kind{"v1", "PersistentVolume", "persistentvolumes"};
  static PersistentVolume decode(Json json);

  bool is_reserved_for(const PersistentVolumeClaim& other) const;
  bool reaches(const Name& node, const Labels& node_labels) const;

  ObjectMeta meta;
  Name storage_class;
  Name attributes_class;
  std::int64_t bytes = 0;
  std::uint8_t access_modes = 0;
  bool block = false;
  bool available = false;
  // Empty while it is unclaimed. The UID may be missing from a reservation.
  ObjectKey claim;
  Name claim_uid;
  std::optional<NodeSelector> node_affinity;
  std::optional<Disk> disk;
};

struct StorageClass {
  static constexpr Kind kind{"storage.k8s.io/v1", "StorageClass", "storageclasses"};
  static StorageClass decode(Json json);

  ObjectMeta meta;
  // Empty if its volumes are made by hand.
  Name provisioner;
  bool waits_for_consumer = false;
  bool is_default = false;
  std::optional<NodeSelector> allowed_topologies;
};

struct CsiNode {
  static constexpr Kind kind{"storage.k8s.io/v1", "CSINode", "csinodes"};
  static CsiNode decode(Json json);

  ObjectMeta meta;
  // The drivers that are installed, and how many volumes each can attach, if there is a limit.
  NameMap<std::optional<std::int32_t>> drivers;
};

struct CsiDriver {
  static constexpr Kind kind{"storage.k8s.io/v1", "CSIDriver", "csidrivers"};
  static CsiDriver decode(Json json);

  ObjectMeta meta;
  bool publishes_capacity = false;
  // Pods with its volumes go only to nodes where it is installed.
  bool must_be_installed = false;
};

struct CsiStorageCapacity {
  static constexpr Kind kind{"storage.k8s.io/v1", "CSIStorageCapacity", "csistoragecapacities"};
  static CsiStorageCapacity decode(Json json);

  ObjectMeta meta;
  Name storage_class;
  // No node, when absent.
  std::optional<LabelSelector> nodes;
  std::int64_t largest_volume = 0;
};

struct VolumeAttachment {
  static constexpr Kind kind{"storage.k8s.io/v1", "VolumeAttachment", "volumeattachments"};
  static VolumeAttachment decode(Json json);

  ObjectMeta meta;
  Name node;
  Name volume;
};

}  // namespace berth::api
