#include "cmd/inspector.h"

#include <fmt/core.h>

#include <array>
#include <stdexcept>

#include "inspect/render.h"
#include "inspect/stuck_jobs.h"
#include "inspect/subjects.h"
#include "inspect/survey.h"

namespace berth::cmd {
namespace {

namespace served = inspect::served;
namespace status = client::status;

std::string message_in(const client::Response& failure) {
  try {
    return JsonParser().parse(failure.body)["message"].string();
  } catch (const DecodeError&) {
    return failure.describe();
  }
}

std::string why_unanswered(const client::Response& response, const api::Kind& kind, const Name& ns) {
  if (response.status == status::not_found) return "the daemon's visibility API is not installed";
  if (response.status != status::forbidden) return fmt::format("the daemon does not answer ({})", response.describe());
  return fmt::format("you may not {} {}.{} {}, as the ClusterRole {} does", kind == served::reports ? "get" : "create",
                     kind.plural, api::group_of(kind.api_version),
                     ns.empty() ? "across the cluster" : "in namespace " + ns.string(),
                     ns.empty() ? "berth-batch-admin" : "berth-batch-user");
}

}  // namespace

Inspector::Inspector(const ClusterFlags& flags)
    : flags_(flags), session_(flags.connect()), shown_(flags.all_namespaces ? Name() : session_.ns) {}

std::string Inspector::queues(inspect::QueuesQuery query, const inspect::Format& format) {
  query.filter.ns = shown_;
  Answer answer = ask_daemon(served::reports, {shown_, served::queues}, query.encode(), format);
  if (answer) return std::move(*answer);
  inspect::Survey survey(read_cluster_with_jobs(std::move(answer.error())));
  return report_queues(survey, query, {}, format);
}

std::string Inspector::board() {
  Answer answer = ask_daemon(served::reports, {shown_, served::board}, {}, {.output = "json"});
  if (answer) return std::move(*answer);
  inspect::Survey survey(read_cluster_with_jobs(std::move(answer.error())));
  return as_json(board_of(survey, shown_, {}));
}

std::string Inspector::explain(const inspect::Target& target, const Name& ns, const inspect::Format& format) {
  // The Configuration adds only the versions of custom kinds here, so a user who may not read it is not told so.
  inspect::Caveats ignored;
  const config::Configuration config = find_configuration(session_.reader, flags_.config, ignored);
  return explain(inspect::Question::about(target, ns.empty() ? shown_ : ns, config, session_.reader), format);
}

std::string Inspector::explain(std::vector<simulator::Manifest> drafts, const inspect::Format& format) {
  return explain(inspect::Question::about(std::move(drafts), session_.ns, session_.reader), format);
}

std::string Inspector::explain(const inspect::Question& question, const inspect::Format& format) {
  const Name ns = question.only_namespace();
  Answer answer = ask_daemon(served::explanations, {ns, {}}, {}, format, question.encode());
  if (answer) return std::move(*answer);
  inspect::ClusterSnapshot cluster = read_cluster(ns.empty() ? session_.ns : ns, std::move(answer.error()));
  if (question.objects.empty()) return render(explain_drafts(question, std::move(cluster), {}), format);
  if (question.objects.front().resource.kind() == api::Pod::kind) read_stuck_jobs(session_.reader, ns, false, cluster);
  inspect::Survey survey(std::move(cluster));
  return render(explain_objects(question, survey, {}), format);
}

// The stored days need no daemon, so only a user who may not list them asks it.
std::string Inspector::usage(const api::Query& query, const inspect::Format& format) {
  using enum api::ReadResult::Status;
  const Time now = wall_time();
  const inspect::UsageQuery asked = inspect::decode_usage_query(query, flags_.all_namespaces ? "" : flags_.ns, now);
  const auto days = inspect::read_usage(session_.reader, asked.first);
  if (days) return render(usage_of(*days, asked, now), format);
  if (days.error().status == NotFound)
    throw std::runtime_error("the cluster does not serve dailyusages.berth.dev: is this version of Berth installed?");
  Answer answer = ask_daemon(served::reports, {shown_, served::usage}, query, format);
  if (answer) return std::move(*answer);
  throw std::runtime_error(fmt::format(
      "you may not list dailyusages.berth.dev, as the ClusterRole berth-batch-admin does, and {}", answer.error()));
}

Inspector::Answer Inspector::ask_daemon(const api::Kind& kind, const api::ObjectKey& key, api::Query query,
                                        const inspect::Format& format, std::string body) {
  has_read_directly_ = false;
  if (flags_.direct || !flags_.config.empty()) return std::unexpected("");
  std::ranges::move(format.encode(), std::back_inserter(query));
  const bool posts = kind == served::explanations;
  const client::Request request{
      posts ? client::Method::Post : client::Method::Get,
      fmt::format("{}?{}", posts ? kind.collection_path(key.ns) : kind.path(key), api::format_query(query)),
      std::move(body)};
  const auto send = [&](const client::Request& one) { return session_.send_to_daemon({&one, 1}).front(); };
  client::Response response;
  try {
    // Discovery comes first. Without the API, a refusal would blame the user's rights, and a POST would be a write in
    // the audit log.
    response = send({.path = fmt::format("/apis/{}", kind.api_version)});
    if (response.status == status::ok) response = send(request);
  } catch (const std::runtime_error& error) {
    response.status = 0;
    response.body = error.what();
  }
  if (response.status == status::ok) return std::move(response.body);
  if (response.status == status::bad_request) throw std::runtime_error(message_in(response));
  return std::unexpected(why_unanswered(response, kind, key.ns));
}

inspect::ClusterSnapshot Inspector::read_cluster(const Name& ns, std::string without_daemon) {
  has_read_directly_ = true;
  inspect::ClusterSnapshot cluster = inspect::read_cluster(session_.reader, flags_.config, ns, wall_time());
  cluster.caveats.without_daemon = std::move(without_daemon);
  return cluster;
}

inspect::ClusterSnapshot Inspector::read_cluster_with_jobs(std::string without_daemon) {
  inspect::ClusterSnapshot cluster = read_cluster(session_.ns, std::move(without_daemon));
  read_stuck_jobs(session_.reader, shown_, true, cluster);
  return cluster;
}

}  // namespace berth::cmd
