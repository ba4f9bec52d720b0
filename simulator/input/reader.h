#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "simulator/input/manifest.h"

namespace berth::simulator {

// The objects in YAML or JSON, in the order written, with Lists taken apart. Both throw InputError.

// A path is a file, `-` for standard input, or a folder, which stands for all the .yaml, .yml and .json files below it
// that are not hidden. A document in a folder that has neither a kind nor metadata comes back empty, without a kind.
// `on_progress` hears now and then how many objects there are so far.
std::vector<Manifest> read_manifests(std::span<const std::string> paths,
                                     const std::function<void(std::size_t)>& on_progress = {});

// `name` is only for the messages.
std::vector<Manifest> read_text(std::string_view text, const Name& name);

}  // namespace berth::simulator
