#pragma once

#include <optional>
#include <string>
#include <vector>

#include "client/reader.h"
#include "cmd/command.h"

namespace berth::cmd {

// The kubectl-style flags of `queues`, `explain` and `check-cluster`.
struct ClusterFlags {
  struct Session {
    client::Reader reader;
    // The flag's, or else the context's.
    Name ns;
  };

  void add_to(CLI::App& command);
  // Without the namespace flags and `--config`.
  void add_connection_to(CLI::App& command);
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
  std::string output = "table";
  std::string request_timeout = "0";
};

Time wall_time();

// Throws if standard output does not take it.
void print_report(const std::string& report);

}  // namespace berth::cmd
