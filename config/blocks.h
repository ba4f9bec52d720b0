// Readers of the Configuration's larger blocks, each in the file of its name, and what they share.
#pragma once

#include <optional>
#include <string_view>

#include "api/kinds/job_kind.h"
#include "api/labels.h"
#include "base/yaml_field.h"
#include "config/configuration.h"

namespace berth::config {

// Reads how the process runs, as against what it decides: its namespace, ports, certificates and election.
void read_serving(const YamlField& root, Configuration& configuration);

// Whether only this machine, or this pod, can reach the address.
bool is_loopback(const ListenAddress& address);

// Reads the `tls` block. Format version 1 allows any names there: an unknown one is warned of, and loosens nothing.
Tls read_tls(const YamlField& block, const Certificates& certificates);

// Applies the gates that can be switched, and warns of any other that asks for what Berth does not do.
// `configuration.wait_for_pods_ready` must have been read, since a gate can clear it.
void read_feature_gates(const YamlField& gates, Configuration& configuration);

// Reads the blocks that Kueue has and Berth lacks. Their keys and types are checked like any others, and each block
// that asks for what Berth does not do gets a warning.
void read_unsupported_blocks(const YamlField& root);

// Reads `resources.deviceClassMappings`. Format version 1 allows any values there, so a faulty entry is only warned of.
std::vector<api::DeviceClassMapping> read_device_class_mappings(const YamlField& list);

// Reads one entry of `integrations.customFrameworks`.
api::JobKind read_custom_kind(const YamlField& entry);

bool is_kind_name(std::string_view text);
// A group, a slash and a version.
bool is_api_version(std::string_view text);

std::optional<api::LabelSelector> read_selector(const YamlField& field);

template <typename Target, typename Value>
void set_if_given(Target& target, const std::optional<Value>& value) {
  if (value) target = *value;
}

}  // namespace berth::config
