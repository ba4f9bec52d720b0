#include "cmd/cluster_flags.h"

#include <CLI/App.hpp>
#include <cstdio>
#include <stdexcept>

#include "client/kubeconfig.h"

namespace berth::cmd {
namespace {

constexpr std::chrono::seconds patience_with_daemon{20};

// As with kubectl, a bare number is seconds.
std::optional<Duration> parse_timeout(const std::string& text) {
  const auto timeout = parse_duration(text).or_else([&] { return parse_duration(text + "s"); });
  return timeout >= Duration() ? timeout : std::nullopt;
}

}  // namespace

void ClusterFlags::add_to(CLI::App& command) {
  add_namespaces_to(command, "the context's");
  add_connection_to(command);
  command.add_flag("--direct", direct, "Read the cluster with your own rights, and do not ask the daemon");
  add_file_option(command, "--config", config,
                  "The daemon's Configuration; implies --direct. Default: the ConfigMap berth-config");
}

void ClusterFlags::add_output_to(CLI::App& command, const std::vector<std::string>& formats) {
  command.add_option("-o,--output", output, "Default: table")->type_name("FORMAT")->check(CLI::IsMember(formats));
}

void ClusterFlags::add_namespaces_to(CLI::App& command, const std::string& by_default) {
  const CLI::Validator is_namespace(
      [](const std::string& given) { return api::is_dns_label(given) ? "" : "no namespace has such a name"; }, "");
  command.add_option("-n,--namespace", ns, "Default: " + by_default)->type_name("NAME")->check(is_namespace);
  command.add_flag("-A,--all-namespaces", all_namespaces, "Look in every namespace");
}

void ClusterFlags::add_connection_to(CLI::App& command) {
  const CLI::Validator is_header(
      [](const std::string& given) { return client::fits_header(given) ? "" : "holds a control character"; }, "");
  const CLI::Validator is_named([](const std::string& given) { return given.empty() ? "the name is empty" : ""; }, "");
  const CLI::Validator is_timeout(
      [](const std::string& given) { return parse_timeout(given) ? "" : "must be a duration such as 5s"; }, "");
  add_file_option(command, "--kubeconfig", kubeconfig,
                  "Default: $KUBECONFIG, else ~/.kube/config, else the pod's service account");
  command.add_option("--context", context, "Default: the kubeconfig's current one")->type_name("NAME")->check(is_named);
  command.add_option("--request-timeout", request_timeout, "How long to wait for an answer, such as 5s")
      ->type_name("TIME")
      ->check(is_timeout);
  CLI::Option* user = command.add_option("--as", as_user, "The user to impersonate");
  user->type_name("NAME")->check(is_named & is_header);
  command.add_option("--as-uid", as_uid, "That user's UID")->type_name("UID")->check(is_named & is_header)->needs(user);
  command.add_option("--as-group", as_groups, "A group of that user. May be repeated")
      ->type_name("NAME")
      ->allow_extra_args(false)
      ->check(is_named & is_header)
      ->needs(user);
}

ClusterFlags::Session ClusterFlags::connect() const {
  client::UserContext chosen = client::find_user_context(kubeconfig, context, client::Environment::of_process());
  if (!as_user.empty()) {
    client::NamedValues& headers = chosen.access.user.impersonation = {{"Impersonate-User", as_user}};
    if (!as_uid.empty()) headers.emplace_back("Impersonate-Uid", as_uid);
    for (const std::string& group : as_groups) headers.emplace_back("Impersonate-Group", group);
  }
  const std::optional<Duration> given = parse_timeout(request_timeout);
  const std::optional<Duration> timeout = given > Duration() ? given : std::nullopt;
  return {client::blocking_client(chosen.access, version(), timeout.value_or(patience_with_daemon)),
          client::reader_over(client::blocking_client(chosen.access, version(), timeout)), ns.empty() ? chosen.ns : ns};
}

void add_resource_option(CLI::App& command, std::vector<std::string>& resources) {
  command.add_option("--resource", resources, "Only these resources, such as cpu, gpu or nvidia.com/gpu")
      ->type_name("NAME")
      ->delimiter(',')
      ->allow_extra_args(false);
}

Time wall_time() { return std::chrono::floor<Duration>(std::chrono::system_clock::now()); }

void print_report(const std::string& report) {
  if (std::fwrite(report.data(), 1, report.size(), stdout) != report.size() || std::fflush(stdout) != 0)
    throw std::runtime_error("cannot write to standard output");
}

}  // namespace berth::cmd
