#pragma once

// Files of the source tree that the build puts into the program.

#include <string_view>

namespace berth::simulator::embedded {

// manifests/definitions/, as one stream of documents.
extern const std::string_view crds;

}  // namespace berth::simulator::embedded
