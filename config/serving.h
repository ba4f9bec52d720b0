#pragma once

#include "config/configuration.h"
#include "config/field.h"

namespace berth::config {

// Reads how the process runs, as against what it decides: its namespace, ports, certificates and election.
void read_serving(const YamlField& root, Configuration& configuration);

// Whether only this machine, or this pod, can reach the address.
bool is_loopback(const ListenAddress& address);

}  // namespace berth::config
