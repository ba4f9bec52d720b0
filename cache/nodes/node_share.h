#pragma once

#include "cache/nodes/cluster.h"

namespace berth::cache {

// How much of the node a pod takes, from 0 to 1, for a picture. Devices and extended resources decide if it has any.
float share_of_node(const api::Pod& pod, const NodeInfo& node, const DeviceCache& devices);

}  // namespace berth::cache
