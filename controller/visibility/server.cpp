#include "controller/visibility/server.h"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <nlohmann/json.hpp>
#include <set>
#include <thread>
#include <unordered_map>

#include "client/connection.h"
#include "client/reader.h"
#include "controller/framework/threads.h"
#include "controller/visibility/authenticator.h"
#include "controller/visibility/reporter.h"
#include "inspect/pending_workloads.h"
#include "inspect/reports.h"

namespace berth::controller::visibility {
namespace {

using PendingWorkloads = std::vector<inspect::PendingWorkload>;

constexpr client::RateLimit review_rate{.per_second = 100, .burst = 1000};
// A page of a ClusterQueue's Workloads may take a review for each of its namespaces.
constexpr ReviewCache::Limits access_limits{.allowed_for = std::chrono::seconds{10},
                                            .refused_for = std::chrono::seconds{10},
                                            .remembered = 4096,
                                            .waiting = 1024};
// A caller waits for half of this.
constexpr std::chrono::seconds longest_request{30};
constexpr std::chrono::seconds longest_list_of_usage{10};

// A request that has been read, on its way through the reviews.
struct Call {
  Route route;
  std::string query;
  std::string body;
  HttpServer::Respond respond;
  UserInfo user{};
};
using CallPtr = std::shared_ptr<Call>;

nlohmann::json attributes_of(const Route& route) {
  const bool is_subresource = route.target == Route::Target::PendingWorkloads;
  return {{"resourceAttributes",
           {{"group", api::group_of(route.api_version)},
            {"version", route.api_version.substr(route.api_version.find('/') + 1)},
            {"resource", route.resource},
            {"subresource", is_subresource ? pending_workloads : ""},
            {"namespace", route.key.ns.str()},
            {"name", route.key.name.str()},
            {"verb", route.verb}}}};
}

// The right with which the caller of `route` is shown the names of every namespace.
Route right_to_all_names(Route route) {
  if (route.target != Route::Target::PendingWorkloads)
    return {.api_version = inspect::served::version, .resource = inspect::served::reports.plural, .verb = "get"};
  route.verb = "list";
  return route;
}

}  // namespace

class Server::Parts {
 public:
  Parts(const config::Configuration& config, const client::Access& access, std::string_view version, Source source)
      : source_(std::move(source)),
        tls_(config.tls),
        usage_reader_(client::reader_over(client::blocking_client(access, version, longest_list_of_usage))),
        connection_(loop_, access, version, review_rate),
        http_(loop_, config.visibility.value(), HttpServer::Scheme::HttpsWithClientCertificates,
              HttpServer::AsyncHandler(std::bind_front(&Parts::handle, this)), longest_request) {
    // A review stores nothing, so a standby may send one too.
    connection_.fence.open_until(Instant::max());
    reporting_thread_ = start_thread("berth-reports", reporting_);
    thread_ = start_thread("berth-visible", loop_);
  }

  void present(const client::KeyPair& pair) {
    loop_.post([this, pair] { http_.present(pair, tls_); });
  }

  void note_synced() { is_synced_ = true; }

 private:
  void handle(const HttpRequest& request, HttpServer::Respond respond) {
    namespace status = client::status;
    if (std::optional<HttpReply> document = discovery_at(request.path)) return respond(std::move(*document));
    const std::optional<Route> route = Route::of(request.path);
    if (!route) return respond(failure(status::not_found, "the server could not find the requested resource"));
    if (request.method != route->method())
      return respond(failure(status::method_not_allowed, fmt::format("use {}", route->method())));
    const auto call =
        std::make_shared<Call>(*route, std::string(request.query), std::string(request.body), std::move(respond));
    authenticator_.authenticate(request, [this, call](Review user) {
      if (!user) return call->respond(failure(user.error().status, user.error().body));
      call->user = std::move(*user);
      check(call, call->route, [this, call](bool is_allowed) { is_allowed ? admit(call) : refuse(*call); });
    });
  }

  static void refuse(Call& call) {
    call.respond(
        failure(client::status::forbidden, fmt::format("{} may not {}", call.user.name, call.route.describe())));
  }

  // A review that fails answers the call, and `then` is not called.
  void check(const CallPtr& call, const Route& right, std::function<void(bool is_allowed)> then) {
    if (std::ranges::count(call->user.groups, "system:masters") > 0) return then(true);
    const std::string spec = access_review_of(call->user, attributes_of(right));
    const auto ask = [&](client::Urgency urgency, OnReview done) {
      reviewer_.review_access(spec, {.status = client::status::forbidden}, urgency, std::move(done));
    };
    access_.get(spec, ask, [call, then = std::move(then)](const Review& review) {
      if (review || review.error().status == client::status::forbidden) return then(review.has_value());
      call->respond(failure(review.error().status, review.error().body));
    });
  }

  void admit(const CallPtr& call) {
    if (!is_synced_) return call->respond(failure(client::status::unavailable, "Berth is still listing the cluster"));
    const Name& ns = call->route.key.ns;
    if (call->route.target == Route::Target::PendingWorkloads) return list_pending(call);
    if (call->route.key.name.str() == inspect::served::usage) return report_usage(call);
    check(call, right_to_all_names(call->route), [this, call, ns](bool sees_all) {
      // Without a namespace, a report is about every one.
      if (ns.empty() && !sees_all && call->route.target == Route::Target::Explanation) {
        call->route = right_to_all_names(call->route);
        return refuse(*call);
      }
      ReportRequest request{call->route, std::move(call->query), std::move(call->body), {sees_all ? Name() : ns}};
      reporting_.post([this, request = std::move(request), respond = from_other_thread(responder_of(call))]() mutable {
        reporter_.ask(std::move(request), respond);
      });
    });
  }

  void report_usage(const CallPtr& call) {
    reporting_.post(
        [this, query = call->query, ns = call->route.key.ns, respond = from_other_thread(responder_of(call))] {
          respond(reply_with([&] {
            const Time now = reporting_.wall_time();
            const api::Query parameters = api::parse_query(query);
            const inspect::UsageQuery asked = inspect::decode_usage_query(parameters, ns, now);
            const auto days = inspect::read_usage(usage_reader_, asked.first);
            if (!days) throw std::runtime_error(days.error().error);
            return render(usage_of(*days, asked, now), inspect::Format::decode(parameters));
          }));
        });
  }

  void list_pending(const CallPtr& call) {
    inspect::PendingWorkloadOptions options;
    try {
      options = inspect::PendingWorkloadOptions::decode(api::parse_query(call->query));
    } catch (const inspect::BadQuestion& error) {
      return call->respond(failure(client::status::bad_request, error.what()));
    }
    const auto then =
        from_other_thread<std::optional<PendingWorkloads>>([this, call](std::optional<PendingWorkloads> page) {
          const Route& route = call->route;
          if (!page)
            return call->respond(failure(client::status::not_found,
                                         fmt::format("{} {:?} not found", route.resource, route.key.name.str())));
          if (!route.key.ns.empty()) return send_pending(*call, *page);
          check(call, right_to_all_names(route), [this, call, page = std::move(*page)](bool sees_all) {
            sees_all ? send_pending(*call, page) : send_own_pending(call, page);
          });
        });
    reporting_.post([this, queue = call->route.key, options, then] {
      const cache::Context::View queues(source_.context);
      then(inspect::pending_workloads(*queues, queue, options));
    });
  }

  // kueuectl asks for a whole ClusterQueue, whoever runs it. Such a caller gets the items of the namespaces in which it
  // could have asked for the LocalQueues.
  void send_own_pending(const CallPtr& call, const PendingWorkloads& page) {
    struct Sieve {
      PendingWorkloads items;
      std::set<Name> unreviewed;
    };
    const auto sieve = std::make_shared<Sieve>(page);
    for (const inspect::PendingWorkload& item : page) sieve->unreviewed.insert(item.workload->meta.key.ns);
    if (page.empty()) return send_pending(*call, page);
    for (const Name& ns : std::set(sieve->unreviewed)) {
      const Route right{Route::Target::PendingWorkloads, call->route.api_version, "localqueues", "get", {ns, {}}};
      check(call, right, [call, sieve, ns](bool is_allowed) {
        if (!is_allowed)
          std::erase_if(sieve->items, [&](const auto& item) { return item.workload->meta.key.ns == ns; });
        sieve->unreviewed.erase(ns);
        if (sieve->unreviewed.empty()) send_pending(*call, sieve->items);
      });
    }
  }

  static void send_pending(Call& call, const PendingWorkloads& items) {
    call.respond({.body = as_json(items, call.route.api_version), .content_type = client::content_type::json});
  }

  static std::function<void(HttpReply)> responder_of(const CallPtr& call) {
    return [call](HttpReply reply) { call->respond(std::move(reply)); };
  }

  // A function for another thread to call once, which has `then` run on this one. `then` itself stays here, since what
  // it holds must not be destroyed elsewhere.
  template <typename Result>
  std::function<void(Result)> from_other_thread(std::function<void(Result)> then) {
    const std::uint64_t id = next_id_++;
    const auto slot = std::make_shared<Result>();
    awaited_[id] = [slot, then = std::move(then)] { then(std::move(*slot)); };
    return [this, id, slot](Result result) {
      *slot = std::move(result);
      loop_.post([this, id] { awaited_.extract(id).mapped()(); });
    };
  }

  void read_cluster(std::function<void(inspect::ClusterSnapshot)> take) {
    source_.io.post([this, take = std::move(take)] {
      reporting_.post([take, cluster = source_.read_cluster()]() mutable { take(std::move(cluster)); });
    });
  }

  Source source_;
  config::Tls tls_;
  std::atomic<bool> is_synced_ = false;
  client::AsioLoop loop_;
  client::AsioLoop reporting_;
  client::Reader usage_reader_;
  Reporter reporter_{reporting_, std::bind_front(&Parts::read_cluster, this)};
  client::Connection connection_;
  Reviewer reviewer_{loop_, connection_.api};
  Authenticator authenticator_{loop_, connection_.api, reviewer_};
  ReviewCache access_{loop_, access_limits};
  std::unordered_map<std::uint64_t, std::function<void()>> awaited_;
  std::uint64_t next_id_ = 0;
  HttpServer http_;
  std::jthread reporting_thread_;
  std::jthread thread_;
};

Server::Server(const config::Configuration& config, const client::Access& access, std::string_view version,
               Source source)
    : parts_(std::make_unique<Parts>(config, access, version, std::move(source))) {}

Server::~Server() = default;

void Server::present(const client::KeyPair& pair) { parts_->present(pair); }

void Server::note_synced() { parts_->note_synced(); }

}  // namespace berth::controller::visibility
