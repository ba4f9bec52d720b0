#include "controller/daemon/daemon.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <atomic>
#include <filesystem>
#include <future>
#include <mutex>
#include <random>
#include <thread>
#include <utility>

#include "controller/daemon/config_keeper.h"
#include "controller/daemon/installation.h"
#include "controller/daemon/leadership.h"
#include "controller/daemon/manager.h"
#include "controller/framework/recorder.h"
#include "controller/framework/threads.h"
#include "controller/metrics/measured.h"
#include "controller/server/certificate_source.h"
#include "controller/server/endpoints.h"

namespace berth::controller {
namespace {

using namespace std::chrono_literals;

constexpr Duration patience_with_writes = 2s;
constexpr Duration patience_with_resignation = 1500ms;
// Counted from the start of the stop, since the webhooks drain while the two waits above run.
constexpr Duration patience_with_callers = 4s;

// A container that restarts keeps its pod's name, and must not inherit the term.
std::string new_identity() {
  std::random_device random;
  return fmt::format("{}_{:08x}{:08x}", host_name(), random(), random());
}

struct CustomResourceDefinition {
  static constexpr api::Kind kind{"apiextensions.k8s.io/v1", "CustomResourceDefinition", "customresourcedefinitions"};

  static CustomResourceDefinition decode(Json json) {
    const bool stores_v1beta1 = std::ranges::count(json["status"]["storedVersions"].names(), "v1beta1") > 0;
    return {api::decode_meta(json), stores_v1beta1 && json["spec"]["conversion"]["strategy"].text() == "Webhook"};
  }

  api::ObjectMeta meta;
  bool needs_conversion = false;
};

// Ends the process if a CRD still stores objects that only a conversion webhook can read. A rollout then stalls, and
// leaves running the replicas that can convert them. Call it before `informers` starts.
void refuse_unconverted_objects(informers::InformerSet& informers) {
  // By label, since the CRDs of a large cluster run to hundreds of megabytes. The set keeps the store and the handler.
  informers::Informer<CustomResourceDefinition> definitions(
      informers, {.label_selector = "app.kubernetes.io/name in (berth,kueue)", .need = informers::Need::Optional});
  definitions.on_change([](const auto& /*before*/, const auto& after) {
    if (!after || !after->needs_conversion) return;
    give_up(fmt::format(
        "the CRD {} still stores v1beta1, which this Berth cannot convert. With the previous Berth or Kueue "
        "running, run manifests/migration/store-as-v1beta2.sh, and then apply the manifests again",
        after->meta.key.name.str()));
  });
}

}  // namespace

// Every part but the Manager belongs to the serving thread.
class Daemon::Parts {
 public:
  Parts(const config::Configuration& configuration, std::optional<ConfigSource> source, const client::Access& access,
        std::string_view version)
      : config_(configuration),
        scheduler_(configuration.scheduler),
        registry_(config_.leader_election ? metrics::ReplicaRole::Follower : metrics::ReplicaRole::Standalone, version),
        endpoints_(loop_, config_, config_route(source), [this] { config_keeper_.note_ready(); }),
        connection_(loop_, access, version, {}, {}, metrics::measuring(loop_, registry())),
        recorder_(loop_, connection_.api, host_name()),
        informers_(loop_, connection_.api, report_undecodable_to(recorder_)),
        ctx_{loop_, connection_.api, informers_, recorder_, config_, {}},
        config_keeper_(ctx_, std::move(source), [this](Fallback fallback) { note_fallback(std::move(fallback)); }),
        certificates_(certificate_source()),
        leadership_(ctx_, new_identity(), leadership_callbacks()),
        manager_(configuration, access, version, registry(),
                 {.synced = [this](Controllers& controllers) { route(controllers); },
                  .elected = [this] { note_waiting("it is listing the cluster before it takes over"); },
                  .acting = [this] { note_waiting({}); },
                  .stale = [this](std::string kind) { note_stale(std::move(kind)); }}) {
    spdlog::info("Berth {} is connecting to {}", version, access.cluster.url.string());
    if (access.cluster.skip_verification)
      spdlog::warn("insecure-skip-tls-verify is set: the API server is not verified");
    // Every replica may write the certificate, the Lease and events about itself.
    connection_.fence.open_until(Instant::max());
    refuse_unconverted_objects(informers_);
    informers_.start([this] {
      config_keeper_.start([this] {
        certificates_->start();
        leadership_.start();
      });
    });
    thread_ = start_thread("berth-serving", loop_);
  }

  ~Parts() {
    const Instant limit = loop_.now() + patience_with_callers;
    const std::future<void> drained = begin([this](auto done) { endpoints_.drain(std::move(done)); });
    resign();
    drained.wait_until(limit);
  }

  void reload(std::expected<config::Reload, std::string> outcome) {
    registry_.note_reload(outcome.has_value());
    if (outcome) manager_.retune(outcome->scheduler);
    loop_.post([this, outcome = std::move(outcome)] {
      report_reload(outcome, config_.own_namespace, recorder_);
      if (!outcome) return config_keeper_.note_rejection();
      config_keeper_.note_reload(outcome->text);
      scheduler_ = outcome->scheduler;
      tune_webhooks();
    });
  }

  bool has_yielded() const { return yielded_; }

  std::optional<Fallback> fallback() const {
    const std::scoped_lock lock(fallback_mutex_);
    return fallback_;
  }

 private:
  // Runs `step` on the serving thread. The result is ready once the step has called its argument.
  std::future<void> begin(std::function<void(std::function<void()>)> step) {
    const auto ended = std::make_shared<std::promise<void>>();
    std::future<void> result = ended->get_future();
    loop_.post([step = std::move(step), ended] { step([ended] { ended->set_value(); }); });
    return result;
  }

  // A write whose fate is unknown could land after the next leader has looked. The Lease then runs out instead.
  void resign() {
    client::Fence& fence = manager_.fence();
    fence.close();
    const Instant limit = loop_.now() + patience_with_writes;
    while (fence.has_writes_out() && loop_.now() < limit) std::this_thread::sleep_for(5ms);
    if (fence.has_writes_out() || fence.last_doubt() > loop_.now() - client::longest_write) return;
    begin([this](auto done) { leadership_.resign(std::move(done)); }).wait_for(patience_with_resignation);
  }

  void note_fallback(Fallback fallback) {
    const std::scoped_lock lock(fallback_mutex_);
    fallback_ = std::move(fallback);
  }

  lifecycle::WebhookRoutes config_route(const std::optional<ConfigSource>& source) {
    const std::string file_name = source ? std::filesystem::path(source->path).filename() : "";
    const auto validate = [this, file_name](const lifecycle::AdmissionRequest& request) {
      return validate_config_map(request, file_name, config_keeper_.installation());
    };
    return metrics::measured({{"/validate-config", validate}}, loop_, registry());
  }

  metrics::Registry* registry() { return config_.metrics.address ? &registry_ : nullptr; }

  void present(const client::KeyPair& pair) {
    endpoints_.present(pair);
    manager_.present(pair);
    config_keeper_.note_certificate();
    if (const auto expiry = expiry_of(pair.certificate)) registry_.set_certificate_expiry(*expiry);
  }

  std::unique_ptr<CertificateSource> certificate_source() {
    CertificateSource::Callbacks callbacks{.serve = [this](const client::KeyPair& pair) { present(pair); },
                                           .trusted = [this] { endpoints_.note_trusted(); }};
    if (config_.certificates.internal) return std::make_unique<CertificateKeeper>(ctx_, std::move(callbacks));
    return std::make_unique<CertificateFiles>(loop_, config_.certificates.directory, std::move(callbacks));
  }

  Leadership::Callbacks leadership_callbacks() {
    return {.leading = [this](Instant until) { manager_.lead_until(until); },
            .waiting =
                [this](const std::string& why) {
                  endpoints_.note_waiting(why);
                  manager_.stand_by();
                },
            .leader_seen = [this] { manager_.note_leader_seen(); },
            .kueue =
                [this](bool running) {
                  kueue_is_running_ = running;
                  tune_webhooks();
                },
            .lease_lost = [](const std::string& why) { give_up("the Lease is lost: " + why); },
            .kueue_returned =
                [this] {
                  manager_.fence().close();
                  yielded_ = true;
                }};
  }

  // Pods that were given Berth's scheduler name while Kueue admits them would have no scheduler.
  void tune_webhooks() {
    config_.scheduler = scheduler_;
    if (kueue_is_running_) config_.scheduler.claim_queued_pods = false;
  }

  // On the I/O thread.
  void route(Controllers& controllers) {
    loop_.post([this, routes = controllers.webhooks(config_)]() mutable { endpoints_.route(std::move(routes)); });
  }

  // On the I/O thread.
  void note_waiting(std::string why) {
    loop_.post([this, why = std::move(why)] { endpoints_.note_waiting(why); });
  }

  // On the I/O thread.
  void note_stale(std::string kind) {
    loop_.post([this, kind = std::move(kind)] { endpoints_.note_stale(kind); });
  }

  // As the webhooks see it.
  config::Configuration config_;
  // As the file has it.
  config::SchedulerOptions scheduler_;
  bool kueue_is_running_ = false;
  std::atomic<bool> yielded_ = false;
  mutable std::mutex fallback_mutex_;
  std::optional<Fallback> fallback_;
  metrics::Registry registry_;
  client::AsioLoop loop_;
  Endpoints endpoints_;
  client::Connection connection_;
  Recorder recorder_;
  informers::InformerSet informers_;
  ControllerContext ctx_;
  ConfigKeeper config_keeper_;
  std::unique_ptr<CertificateSource> certificates_;
  Leadership leadership_;
  Manager manager_;
  // Last, so that this thread ends first: it calls the Manager, and the webhooks read the controllers.
  std::jthread thread_;
};

Daemon::Daemon(const config::Configuration& configuration, std::optional<ConfigSource> source,
               const client::Access& access, std::string_view version)
    : parts_(std::make_unique<Parts>(configuration, std::move(source), access, version)) {}

Daemon::~Daemon() = default;

void Daemon::reload(std::expected<config::Reload, std::string> outcome) { parts_->reload(std::move(outcome)); }

bool Daemon::has_yielded() const { return parts_->has_yielded(); }

std::optional<Fallback> Daemon::fallback() const { return parts_->fallback(); }

}  // namespace berth::controller
