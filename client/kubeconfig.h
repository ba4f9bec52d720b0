#pragma once

#include <functional>
#include <string>

#include "client/access.h"

namespace berth::client {

// What the process's surroundings say about where the cluster is.
struct Environment {
  std::string service_host;
  std::string service_port;
  std::string service_account_folder = "/var/run/secrets/kubernetes.io/serviceaccount";
  // Paths, separated by colons.
  std::string kubeconfig;
  std::string home;
  // HTTPS_PROXY and NO_PROXY, or the same in lower case.
  std::string https_proxy;
  std::string no_proxy;
  // Reads every file that is read here. Throws AccessError.
  std::function<std::string(const std::string& path)> read_file = read_text_file;

  static Environment of_process();
};

// From the first of these that applies: the file `kubeconfig`, unless that is empty; the pod's service account; the
// merged files of KUBECONFIG; ~/.kube/config. Throws AccessError, naming the file and the key.
Access find_access(const std::string& kubeconfig, const Environment& environment);

struct UserContext {
  Access access;
  std::string ns;
};

// The same in kubectl's order, where the service account comes last, and with the namespace to work in.
// `context` is empty for the current one.
UserContext find_user_context(const std::string& kubeconfig, const std::string& context,
                              const Environment& environment);

}  // namespace berth::client
