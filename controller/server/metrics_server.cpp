#include "controller/server/metrics_server.h"

#include <functional>
#include <future>
#include <optional>
#include <thread>

#include "client/connection.h"
#include "config/blocks.h"
#include "controller/framework/threads.h"
#include "controller/metrics/own.h"
#include "controller/metrics/page.h"
#include "controller/server/http_server.h"
#include "controller/server/scrape_guard.h"

namespace berth::controller::metrics {
namespace {

using namespace std::chrono_literals;
namespace status = client::status;

// Less than Prometheus waits by default.
constexpr auto longest_wait = 8s;
constexpr auto stop_poll = 100ms;
// A page is good for so many times as long as it took to collect.
constexpr int rest_factor = 9;
// Anyone who can reach the port can cause a review.
constexpr client::RateLimit review_limit{.per_second = 10, .burst = 20};

struct Scrape {
  Collected snapshot;
  Instant fresh_until;
};

}  // namespace

class Server::Parts {
 public:
  Parts(const config::Configuration& config, const client::Access& access, std::string_view version,
        const Registry& registry, client::EventLoop& io)
      : registry_(registry),
        io_(io),
        tls_(config.tls),
        is_public_(!config::is_loopback(config.metrics.address.value())),
        started_(loop_.wall_time()),
        http_(loop_, *config.metrics.address, is_public_ ? HttpServer::Scheme::Https : HttpServer::Scheme::Http,
              HttpServer::AsyncHandler(std::bind_front(&Parts::handle, this))) {
    if (is_public_) {
      // A review stores nothing, so a standby may send one too.
      connection_.emplace(loop_, access, version, review_limit).fence.open_until(Instant::max());
      guard_.emplace(loop_, connection_->api);
    }
    thread_ = start_thread("berth-metrics", [this](const std::stop_token& stop) { serve(stop); });
  }

  void present(const client::KeyPair& pair) {
    if (is_public_) loop_.post([this, pair] { http_.present(pair, tls_); });
  }

 private:
  void serve(const std::stop_token& stop) {
    stop_ = stop;
    const std::stop_callback on_stop(stop, [this] { loop_.stop(); });
    loop_.run();
  }

  void handle(const HttpRequest& request, HttpServer::Respond respond) {
    if (!guard_) return respond(answer(request.method, request.path));
    guard_->check(
        request.header("authorization"),
        [this, method = std::string(request.method), path = std::string(request.path), respond = std::move(respond)](
            const Review& review) mutable { respond(review ? answer(method, path) : review.error()); });
  }

  HttpReply answer(std::string_view method, std::string_view path) {
    if (path != "/metrics") return {status::not_found, "try /metrics\n"};
    if (method != "GET" && method != "HEAD") return {status::method_not_allowed, "GET /metrics\n"};
    if (loop_.now() >= fresh_until_ && !renew_page()) return {status::unavailable, "too busy to collect metrics\n"};
    return {.body = page_, .content_type = "text/plain; version=0.0.4; charset=utf-8"};
  }

  bool renew_page() {
    std::optional<Scrape> scrape = await(ask_io_thread());
    if (!scrape) return false;
    read_process(scrape->snapshot.series_set);
    scrape->snapshot.series_set.set(own::start_time, {}, in_seconds(started_.time_since_epoch()));
    page_ = render_page(scrape->snapshot);
    fresh_until_ = scrape->fresh_until;
    return true;
  }

  // The task may outlive this object.
  std::future<Scrape> ask_io_thread() {
    std::packaged_task<Scrape()> task([&registry = registry_, &io = io_] {
      const Instant began = io.now();
      Collected snapshot = registry.collect();
      const Instant ended = io.now();
      return Scrape{std::move(snapshot), ended + rest_factor * (ended - began)};
    });
    std::future<Scrape> scrape = task.get_future();
    io_.post(std::move(task));
    return scrape;
  }

  // The I/O thread may have ended already.
  std::optional<Scrape> await(std::future<Scrape> scrape) const {
    const Instant deadline = loop_.now() + longest_wait;
    while (scrape.wait_for(stop_poll) != std::future_status::ready) {
      if (stop_.stop_requested() || loop_.now() >= deadline) return std::nullopt;
    }
    return scrape.get();
  }

  const Registry& registry_;
  client::EventLoop& io_;
  config::Tls tls_;
  bool is_public_;
  client::AsioLoop loop_;
  std::optional<client::Connection> connection_;
  std::optional<ScrapeGuard> guard_;
  Time started_;
  std::string page_;
  Instant fresh_until_;
  std::stop_token stop_;
  HttpServer http_;
  std::jthread thread_;
};

Server::Server(const config::Configuration& config, const client::Access& access, std::string_view version,
               const Registry& registry, client::EventLoop& io)
    : parts_(std::make_unique<Parts>(config, access, version, registry, io)) {}

Server::~Server() = default;

void Server::present(const client::KeyPair& pair) { parts_->present(pair); }

}  // namespace berth::controller::metrics
