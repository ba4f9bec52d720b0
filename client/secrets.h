#pragma once

#include <string>
#include <string_view>

namespace berth::client {

// Text from a kubeconfig or a plugin, made fit for a message: people paste a key where its path belongs, and plugins
// print what they fail on. It is one short line, and stops before the first word that could be a token or a key.
std::string without_secrets(std::string_view text);

}  // namespace berth::client
