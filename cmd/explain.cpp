#include "cmd/command.h"

#include <CLI/App.hpp>
#include <cstdlib>
#include <memory>

#include "cmd/cluster_flags.h"
#include "inspect/render.h"
#include "inspect/subjects.h"
#include "simulator/input/reader.h"

namespace berth::cmd {
namespace {

struct ExplainOptions {
  ClusterFlags cluster;
  std::vector<std::string> words;
  std::vector<std::string> files;
};

inspect::Explanations explain_object(const ExplainOptions& options) {
  const ClusterFlags& flags = options.cluster;
  const auto [reader, ns] = flags.connect();
  const inspect::ClusterSnapshot cluster = inspect::read_cluster(reader, flags.config, ns, wall_time());
  const inspect::Target target = inspect::parse_target(options.words).value();
  inspect::Explanations all{.now = cluster.now, .caveats = cluster.caveats};
  for (const inspect::Subject& subject : find_subjects(target, flags.all_namespaces ? Name() : ns, cluster, reader))
    all.items.push_back(explain(cluster, subject));
  return all;
}

inspect::Explanations explain_files(const ExplainOptions& options) {
  std::vector<simulator::Manifest> manifests = simulator::read_manifests(options.files);
  const auto [reader, given] = options.cluster.connect();
  const Name ns = inspect::first_namespace_in(manifests).value_or(given);
  return explain_drafts(std::move(manifests), given,
                        inspect::read_cluster(reader, options.cluster.config, ns, wall_time()), reader);
}

int run_explain(const ExplainOptions& options) {
  const inspect::Explanations all = options.files.empty() ? explain_object(options) : explain_files(options);
  print_report(options.cluster.wants_json() ? as_json(all) : as_text(all, Terminal::of_process()));
  return EXIT_SUCCESS;
}

}  // namespace

Command add_explain(CLI::App& app) {
  const auto options = std::make_shared<ExplainOptions>();
  CLI::App* flags = app.add_subcommand("explain", "Say why a job, Workload or pod waits, and when it should start");
  flags->add_option("object", options->words, "Such as job/train, or pod web-0")->type_name("KIND/NAME");
  flags->add_option("-f,--filename", options->files, "Jobs that are not submitted yet; - for standard input")
      ->type_name("FILE")
      ->allow_extra_args(false);
  options->cluster.add_to(*flags);
  flags->callback([options] {
    if (!options->files.empty() && !options->words.empty())
      throw CLI::ValidationError("explain takes an object or files, not both, and each file needs its own -f");
    if (options->files.empty() && !inspect::parse_target(options->words))
      throw CLI::ValidationError("explain takes KIND/NAME, KIND NAME or -f FILE");
  });
  return {flags, [options] { return run_explain(*options); }};
}

}  // namespace berth::cmd
