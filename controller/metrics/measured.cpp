#include "controller/metrics/measured.h"

#include <utility>

#include "controller/metrics/own.h"
#include "controller/metrics/registry.h"

namespace berth::controller::metrics {
namespace {

using client::Reply;

// Removes the first segment from a path, and returns it. Empty at the end.
std::string_view take_segment(std::string_view& path) {
  if (path.starts_with('/')) path.remove_prefix(1);
  const std::string_view segment = path.substr(0, path.find('/'));
  path.remove_prefix(segment.size());
  return segment;
}

class MeasuredTransport final : public client::Transport {
 public:
  MeasuredTransport(std::unique_ptr<Transport> inner, const client::EventLoop& loop, Registry& registry)
      : inner_(std::move(inner)), loop_(loop), registry_(registry) {}

  void exchange(const client::Request& request, const client::SharedCredential& credential, OnReply on_reply) override {
    inner_->exchange(request, credential,
                     [this, method = Name(to_string(request.method)), resource = Name(resource_of(request.path)),
                      began = loop_.now(), on_reply = std::move(on_reply)](Reply reply) mutable {
                       count(method, resource, reply);
                       registry_.observe(own::api_request_duration, {method, resource}, between(began, loop_.now()));
                       on_reply(std::move(reply));
                     });
  }

  std::unique_ptr<client::Operation> stream(const std::string& path, const client::SharedCredential& credential,
                                            Duration deadline, client::ApiServer::OnLine on_line,
                                            OnReply ended) override {
    return inner_->stream(path, credential, deadline, std::move(on_line),
                          [this, resource = Name(resource_of(path)), ended = std::move(ended)](Reply reply) mutable {
                            count("WATCH", resource, reply);
                            ended(std::move(reply));
                          });
  }

 private:
  void count(const Name& method, const Name& resource, const Reply& reply) {
    const int code = reply.response.status;
    registry_.add(own::api_requests, {method, resource, code == 0 ? "none" : std::to_string(code)});
  }

  std::unique_ptr<Transport> inner_;
  const client::EventLoop& loop_;
  Registry& registry_;
};

}  // namespace

std::string resource_of(std::string_view path) {
  path = path.substr(0, path.find('?'));
  const bool has_group = take_segment(path) == "apis";
  if (has_group) take_segment(path);
  take_segment(path);
  std::string_view resource = take_segment(path);
  take_segment(path);
  if (resource == "namespaces" && !path.empty()) {
    resource = take_segment(path);
    take_segment(path);
  }
  return resource.empty() ? "discovery" : std::string(resource).append(path);
}

client::Connection::Wrap measuring(const client::EventLoop& loop, Registry* registry) {
  if (registry == nullptr) return std::identity();
  return [&loop, registry](std::unique_ptr<client::Transport> transport) {
    return std::make_unique<MeasuredTransport>(std::move(transport), loop, *registry);
  };
}

lifecycle::WebhookRoutes measured(lifecycle::WebhookRoutes routes, const client::EventLoop& loop, Registry* registry) {
  if (registry == nullptr) return routes;
  for (auto& [path, webhook] : routes) {
    webhook = [route = Name(path), inner = std::move(webhook), &loop,
               registry](const lifecycle::AdmissionRequest& request) {
      const Instant began = loop.now();
      try {
        lifecycle::AdmissionResponse response = inner(request);
        registry->note_review(route, response.problems.empty(), between(began, loop.now()));
        return response;
      } catch (const DecodeError&) {
        registry->note_review(route, /*allowed=*/false, between(began, loop.now()));
        throw;
      }
    };
  }
  return routes;
}

}  // namespace berth::controller::metrics
