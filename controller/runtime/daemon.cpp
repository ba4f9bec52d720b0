#include "controller/runtime/daemon.h"

#include <malloc.h>
#include <pthread.h>
#include <spdlog/spdlog.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <thread>

#include "client/api_client.h"
#include "client/asio_loop.h"
#include "controller/controllers.h"
#include "controller/runtime/certificate_keeper.h"
#include "controller/runtime/http_server.h"
#include "controller/runtime/recorder.h"
#include "controller/runtime/review.h"
#include "controller/runtime/scheduling_loop.h"
#include "informers/informer.h"

namespace berth::controller {
namespace {

namespace status = client::status;

std::string host_name() {
  std::array<char, 256> name{};
  return gethostname(name.data(), name.size() - 1) == 0 && name.front() != '\0' ? name.data() : "berth";
}

client::NamedValues headers_for(const client::User& user, std::string_view version) {
  client::NamedValues headers = user.impersonation;
  headers.emplace_back("User-Agent", fmt::format("berth/{}", version));
  return headers;
}

// After an exception the accounts cannot be trusted, and a restart rebuilds them.
std::jthread start_thread(const char* name, std::function<void(const std::stop_token&)> work) {
  return std::jthread([name, work = std::move(work)](const std::stop_token& stop) {
    pthread_setname_np(pthread_self(), name);
    try {
      work(stop);
    } catch (const std::exception& error) {
      spdlog::critical("the thread {} failed: {}", name, error.what());
      std::_Exit(EXIT_FAILURE);
    }
  });
}

std::jthread start_thread(const char* name, client::AsioLoop& loop) {
  return start_thread(name, [&loop](const std::stop_token& stop) {
    const std::stop_callback on_stop(stop, [&loop] { loop.stop(); });
    loop.run();
  });
}

// What the serving thread owns.
class Endpoints {
 public:
  Endpoints(client::AsioLoop& loop, const config::Configuration& config)
      : webhooks_(loop, config.webhook, HttpServer::Scheme::Https,
                  [this](const auto& request) { return review(request); }) {
    if (!config.health) return;
    probes_.emplace(loop, *config.health, HttpServer::Scheme::Http,
                    [this](const auto& request) { return probe(request); });
  }

  void route(WebhookRoutes routes) {
    routes_ = std::move(routes);
    awaited_ = "the webhook's certificate and caBundle";
  }

  void present(const client::KeyPair& pair) { webhooks_.present(pair); }

  void become_ready() {
    awaited_ = {};
    spdlog::info("ready");
  }

 private:
  HttpReply probe(const HttpRequest& request) const {
    if (request.path != "/healthz" && request.path != "/readyz")
      return {status::not_found, "try /healthz or /readyz\n"};
    if (request.path == "/healthz" || awaited_.empty()) return {.body = "ok\n"};
    return {status::unavailable, fmt::format("waiting for {}\n", awaited_)};
  }

  HttpReply review(const HttpRequest& request) const {
    const auto found = routes_.find(request.path);
    if (found == routes_.end()) return {status::not_found, "no such webhook\n"};
    if (request.method != "POST") return {status::method_not_allowed, "POST an AdmissionReview\n"};
    try {
      return {.body = answer_review(found->second, request.body), .content_type = client::content_type::json};
    } catch (const api::DecodeError& error) {
      return {status::bad_request, fmt::format("not an AdmissionReview: {}\n", error.what())};
    }
  }

  WebhookRoutes routes_;
  // Empty once ready.
  std::string_view awaited_ = "the first lists from the API server";
  HttpServer webhooks_;
  std::optional<HttpServer> probes_;
};

}  // namespace

class Daemon::Parts {
 public:
  Parts(config::Configuration configuration, client::Access access, std::string_view version)
      : config_(std::move(configuration)),
        endpoints_(serving_, config_),
        transport_(client::make_https_transport(io_, access.cluster, headers_for(access.user, version))),
        credentials_(io_, std::move(access.user)),
        api_(io_, *transport_, credentials_, {config_.client_connection.qps, config_.client_connection.burst}),
        recorder_(io_, api_, host_name()),
        informers_(io_, api_, [this](const auto& object, auto problem) { report_undecodable(object, problem); }),
        runtime_{io_, api_, informers_, recorder_, config_, [this] { sleeper_.wake(); }},
        keeper_(runtime_, keeper_callbacks()),
        controllers_(runtime_) {
    spdlog::info("Berth {} is connecting to {}", version, access.cluster.url.string());
    if (access.cluster.skip_verification)
      spdlog::warn("insecure-skip-tls-verify is set: the API server is not verified");
    informers_.start([this] { start_controllers(); });
    serving_thread_ = start_thread("berth-serving", serving_);
    io_thread_ = start_thread("berth-io", io_);
  }

 private:
  CertificateKeeper::Callbacks keeper_callbacks() {
    return {.serve = [this](const client::KeyPair& pair) { serving_.post([this, pair] { endpoints_.present(pair); }); },
            .trusted = [this] { serving_.post([this] { endpoints_.become_ready(); }); }};
  }

  void report_undecodable(const api::ObjectRef& object, std::string_view problem) {
    spdlog::warn("cannot read {} {}: {}", object.kind.name, object.key.string(), problem);
    recorder_.record(
        {.regarding = object,
         .type = Event::Type::Warning,
         .reason = "Undecodable",
         .action = "Reading",
         .note = fmt::format("Berth cannot read this object, and ignores it until it changes: {}", problem)});
  }

  // The webhook server has no certificate before the keeper starts, so no review can come before the routes.
  void start_controllers() {
    spdlog::info("synced with the API server");
    controllers_.start();
    serving_.post([this, routes = controllers_.webhooks()]() mutable { endpoints_.route(std::move(routes)); });
    keeper_.start();
    scheduling_thread_ = start_thread("berth-scheduler", [this](const std::stop_token& stop) {
      const Pacing pacing{config_.scheduler.initial_backoff, config_.scheduler.max_backoff};
      run_scheduling_loop([this] { return controllers_.cycle(); }, pacing, sleeper_, stop);
    });
    // Gives back what the pages of the first lists took.
    malloc_trim(0);
  }

  config::Configuration config_;
  client::AsioLoop io_;
  client::AsioLoop serving_;
  Endpoints endpoints_;
  std::unique_ptr<client::Transport> transport_;
  client::Credentials credentials_;
  client::ApiClient api_;
  Recorder recorder_;
  informers::InformerSet informers_;
  WakeableSleeper sleeper_;
  Runtime runtime_;
  CertificateKeeper keeper_;
  Controllers controllers_;
  // Last, so that they end first: I/O, which starts the scheduling thread, and then the other two.
  std::jthread serving_thread_;
  std::jthread scheduling_thread_;
  std::jthread io_thread_;
};

Daemon::Daemon(config::Configuration configuration, client::Access access, std::string_view version)
    : parts_(std::make_unique<Parts>(std::move(configuration), std::move(access), version)) {}

Daemon::~Daemon() = default;

}  // namespace berth::controller
