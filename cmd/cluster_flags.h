#pragma once

#include <optional>
#include <string>
#include <vector>

#include "client/reader.h"
#include "cmd/command.h"

namespace berth::cmd {

// The kubectl-style flags of the commands that read a cluster.
struct ClusterFlags {
  struct Session {
    // For the daemon, which is not waited for as long as the API server is.
    client::SendAll send_to_daemon;
    client::Reader reader;
    // The flag's, or else the context's.
    Name ns;
  };

  // All the flags but `--output`.
  void add_to(CLI::App& command);
  void add_namespaces_to(CLI::App& command, const std::string& by_default);
  void add_connection_to(CLI::App& command);
  void add_output_to(CLI::App& command, const std::vector<std::string>& formats = {"table", "json"});
  // Sends nothing yet.
  Session connect() const;
  bool wants_json() const { return output == "json"; }

  std::string kubeconfig;
  std::string context;
  std::string as_user;
  std::string as_uid;
  std::vector<std::string> as_groups;
  std::string ns;
  bool all_namespaces = false;
  std::string config;
  bool direct = false;
  std::string output = "table";
  std::string request_timeout = "0";
};

void add_resource_option(CLI::App& command, std::vector<std::string>& resources);

Time wall_time();

// Throws if standard output does not take it.
void print_report(const std::string& report);

}  // namespace berth::cmd
