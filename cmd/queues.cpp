#include "cmd/command.h"

#include <CLI/App.hpp>
#include <cstdlib>
#include <memory>

#include "cmd/cluster_flags.h"
#include "inspect/render.h"

namespace berth::cmd {
namespace {

struct QueuesOptions {
  ClusterFlags cluster;
  std::vector<std::string> names;
  std::size_t limit = 20;
};

int show_queues(const QueuesOptions& options) {
  const ClusterFlags& flags = options.cluster;
  const auto [reader, ns] = flags.connect();
  const inspect::ClusterSnapshot cluster = inspect::read_cluster(reader, flags.config, ns, wall_time());
  const inspect::Overview overview = inspect::overview_of(cluster, flags.all_namespaces ? Name() : ns, options.names);
  print_report(flags.wants_json() ? as_json(overview) : as_text(overview, options.limit, Terminal::of_process()));
  return EXIT_SUCCESS;
}

}  // namespace

Command add_queues(CLI::App& app) {
  const auto options = std::make_shared<QueuesOptions>();
  CLI::App* flags = app.add_subcommand("queues", "Show quota, its use, and what waits and why");
  flags->add_option("queue", options->names, "Only these ClusterQueues and cohorts")->type_name("NAME");
  options->cluster.add_to(*flags);
  const CLI::Validator is_count(
      [](const std::string& given) { return given.starts_with('-') ? "must not be negative" : ""; }, "");
  flags->add_option("--limit", options->limit, "How many waiters to list for each ClusterQueue; 0 for all. Default: 20")
      ->type_name("N")
      ->check(is_count);
  return {flags, [options] { return show_queues(*options); }};
}

}  // namespace berth::cmd
