#include "cmd/command.h"

#include <CLI/App.hpp>
#include <cstdlib>
#include <memory>

#include "cmd/inspector.h"
#include "simulator/input/reader.h"

namespace berth::cmd {
namespace {

struct ExplainOptions {
  ClusterFlags cluster;
  std::vector<std::string> words;
  std::vector<std::string> files;
};

int run_explain(const ExplainOptions& options) {
  std::vector<simulator::Manifest> drafts = simulator::read_manifests(options.files);
  Inspector inspector(options.cluster);
  const inspect::Format format{options.cluster.output, Terminal::of_process()};
  print_report(options.files.empty() ? inspector.explain(inspect::parse_target(options.words).value(), {}, format)
                                     : inspector.explain(std::move(drafts), format));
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
  options->cluster.add_output_to(*flags);
  flags->callback([options] {
    if (!options->files.empty() && !options->words.empty())
      throw CLI::ValidationError("explain takes an object or files, not both, and each file needs its own -f");
    if (options->files.empty() && !inspect::parse_target(options->words))
      throw CLI::ValidationError("explain takes KIND/NAME, KIND NAME or -f FILE");
  });
  return {flags, [options] { return run_explain(*options); }};
}

}  // namespace berth::cmd
