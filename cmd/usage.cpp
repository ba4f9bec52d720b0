#include "cmd/command.h"

#include <CLI/App.hpp>
#include <CLI/Validators.hpp>
#include <cstdlib>
#include <memory>

#include "cmd/inspector.h"

namespace berth::cmd {
namespace {

struct UsageOptions {
  api::Query query() const {
    api::Query all{{"since", since}, {"until", until}};
    for (const std::string& column : by) all.emplace_back("by", column);
    for (const std::string& resource : resources) all.emplace_back("resource", resource);
    return all;
  }

  ClusterFlags cluster;
  std::string since;
  std::string until;
  std::vector<std::string> by;
  std::vector<std::string> resources;
};

int show_usage(const UsageOptions& options) {
  print_report(Inspector(options.cluster).usage(options.query(), {options.cluster.output, Terminal::of_process()}));
  return EXIT_SUCCESS;
}

}  // namespace

Command add_usage(CLI::App& app) {
  const auto options = std::make_shared<UsageOptions>();
  const auto& columns = inspect::UsageQuery::column_names;
  CLI::App* flags =
      app.add_subcommand("usage", "Show the hours of each resource that were used, and lost to evictions");
  flags
      ->add_option("--since", options->since,
                   "The first day, such as 2027-01-01, or so many days up to today. Default: 30d")
      ->type_name("DAY");
  flags->add_option("--until", options->until, "The last day. Default: today")->type_name("DAY");
  flags->add_option("--by", options->by, "What to add up by; several with commas. Default: queue")
      ->type_name("WHAT")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->check(CLI::IsMember(std::vector<std::string>(columns.begin(), columns.end())));
  add_resource_option(*flags, options->resources);
  options->cluster.add_namespaces_to(*flags, "all if you may see them, else the context's");
  options->cluster.add_connection_to(*flags);
  options->cluster.add_output_to(*flags, {"table", "csv", "json"});
  flags->callback([options] {
    try {
      inspect::decode_usage_query(options->query(), {}, wall_time());
    } catch (const inspect::BadQuestion& error) {
      throw CLI::ValidationError(error.what());
    }
  });
  return {flags, [options] { return show_usage(*options); }};
}

}  // namespace berth::cmd
