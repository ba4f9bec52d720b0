#include "controller/server/endpoints.h"

#include <spdlog/spdlog.h>

#include <utility>

#include "controller/server/admission_review.h"

namespace berth::controller {

namespace status = client::status;

Endpoints::Endpoints(client::AsioLoop& loop, const config::Configuration& config, lifecycle::WebhookRoutes early_routes,
                     std::function<void()> on_ready)
    : tls_(config.tls),
      on_ready_(std::move(on_ready)),
      routes_(std::move(early_routes)),
      webhooks_(loop, config.webhook, HttpServer::Scheme::Https,
                [this](const auto& request) { return review(request); }) {
  if (!config.health) return;
  probes_.emplace(loop, *config.health, HttpServer::Scheme::Http,
                  [this](const auto& request) { return probe(request); });
}

void Endpoints::route(lifecycle::WebhookRoutes routes) {
  routes_.merge(routes);
  has_all_routes_ = true;
  announce_if_ready();
}

void Endpoints::note_trusted() {
  trusted_ = true;
  announce_if_ready();
}

void Endpoints::note_stale(std::string kind) {
  if (kind.empty()) {
    spdlog::info("the watches work again");
  } else if (stale_kind_.empty()) {
    spdlog::warn("not ready: the watch on {} has been dead for a minute", kind);
  }
  stale_kind_ = std::move(kind);
}

void Endpoints::drain(std::function<void()> done) {
  is_draining_ = true;
  webhooks_.drain(std::move(done));
}

void Endpoints::announce_if_ready() const {
  if (!awaited().empty()) return;
  spdlog::info("ready");
  on_ready_();
}

std::string_view Endpoints::awaited() const {
  if (!has_all_routes_) return "the first lists from the API server";
  return trusted_ ? "" : "the webhook's certificate and caBundle";
}

HttpReply Endpoints::probe(const HttpRequest& request) const {
  if (request.path == "/healthz") return {.body = "ok\n"};
  if (request.path != "/readyz") return {status::not_found, "try /healthz or /readyz\n"};
  if (!awaited().empty()) return {status::unavailable, fmt::format("waiting for {}\n", awaited())};
  if (is_draining_) return {status::unavailable, "stopping\n"};
  if (!stale_kind_.empty()) return {status::unavailable, fmt::format("the watch on {} is dead\n", stale_kind_)};
  return {.body = not_acting_.empty() ? "ok\n" : fmt::format("ok\nnot acting: {}\n", not_acting_)};
}

HttpReply Endpoints::review(const HttpRequest& request) const {
  const auto found = routes_.find(request.path);
  if (found == routes_.end() && !has_all_routes_) {
    return {status::unavailable, fmt::format("Berth is waiting for {}\n", awaited())};
  }
  if (found == routes_.end()) return {status::not_found, "no such webhook\n"};
  if (request.method != "POST") return {status::method_not_allowed, "POST an AdmissionReview\n"};
  try {
    return {.body = answer_review(found->second, request.body), .content_type = client::content_type::json};
  } catch (const DecodeError& error) {
    return {status::bad_request, fmt::format("not an AdmissionReview: {}\n", error.what())};
  }
}

}  // namespace berth::controller
