#include "client/reader.h"

#include <fmt/core.h>

#include <array>
#include <memory>
#include <stdexcept>

#include "base/json.h"
#include "client/connection.h"

namespace berth::client {
namespace {

constexpr int full_page = 500;

// Of no further use once it has thrown, since its requests may still be under way.
class BlockingConnection {
 public:
  BlockingConnection(const Access& access, std::string_view version, std::optional<Duration> timeout)
      : server_(access.cluster.url.string()), timeout_(timeout), connection_(loop_, access, version) {
    connection_.fence.open_until(Instant::max());
  }

  std::vector<Response> send(std::span<const Request> requests) {
    std::vector<Response> responses(requests.size());
    std::size_t awaited = requests.size();
    for (std::size_t i = 0; i < requests.size(); ++i) {
      connection_.api.send(requests[i], [&, i](Response response) {
        check(response);
        responses[i] = std::move(response);
        if (--awaited == 0) loop_.stop();
      });
    }
    const auto give_up = [this] {
      throw std::runtime_error(fmt::format("no answer from {} within {}", server_, format_duration(*timeout_)));
    };
    const auto deadline = timeout_ ? loop_.after(*timeout_, give_up) : nullptr;
    if (awaited > 0) loop_.run();
    return responses;
  }

 private:
  void check(const Response& response) const {
    if (response.status == 0) throw std::runtime_error(response.describe());
    if (response.status == status::unauthorized)
      throw std::runtime_error(fmt::format("{} does not accept your credentials (HTTP 401)", server_));
  }

  std::string server_;
  std::optional<Duration> timeout_;
  AsioLoop loop_;
  Connection connection_;
};

api::ReadResult result_of(const Response& response) {
  using enum api::ReadResult::Status;
  if (response.status == status::ok) return {Ok, {}};
  if (response.status == status::not_found) return {NotFound, response.describe()};
  return {response.status == status::forbidden ? Forbidden : Failed, response.describe()};
}

struct ListCursor {
  std::string path() const {
    std::string text = fmt::format("{}?limit={}", listing->kind.collection_path(listing->ns), page_size);
    if (!listing->field_selector.empty()) text += "&fieldSelector=" + api::percent_encode(listing->field_selector);
    if (!listing->label_selector.empty()) text += "&labelSelector=" + api::percent_encode(listing->label_selector);
    return token.empty() ? text : text + "&continue=" + api::percent_encode(token);
  }

  void take(const Response& response, JsonParser& parser) {
    listing->result = result_of(response);
    if (response.status == status::forbidden || response.status == status::not_found) {
      token.clear();
    } else if (response.status == status::too_large && page_size > 1) {
      page_size = std::max(page_size / 4, 1);
    } else if (response.status == status::ok) {
      const Json page = parse_leniently(parser, response.body);
      for (const Json item : page["items"].items()) listing->take(item);
      token = page["metadata"]["continue"].string();
    } else {
      throw std::runtime_error(fmt::format("cannot list {}: {}", listing->kind.plural, response.describe()));
    }
  }

  bool is_done() const { return token.empty() && listing->result.status != api::ReadResult::Status::Failed; }

  api::Listing* listing;
  int page_size = full_page;
  std::string token;
};

}  // namespace

SendAll blocking_client(const Access& access, std::string_view version, std::optional<Duration> timeout) {
  const auto idle = std::make_shared<std::unique_ptr<BlockingConnection>>();
  return [idle, access, version = std::string(version), timeout](std::span<const Request> requests) {
    auto connection = *idle ? std::move(*idle) : std::make_unique<BlockingConnection>(access, version, timeout);
    std::vector<Response> responses = connection->send(requests);
    *idle = std::move(connection);
    return responses;
  };
}

Reader reader_over(SendAll send_all) {
  return Reader([send_all = std::move(send_all)](std::span<const std::string> paths) {
    std::vector<Request> requests;
    for (const std::string& path : paths) requests.push_back({.path = path});
    return send_all(requests);
  });
}

api::ReadResult Reader::get(const api::Kind& kind, const api::ObjectKey& key,
                            const std::function<void(Json)>& take) const {
  const Response response = get_all_(std::array{kind.path(key)}).at(0);
  JsonParser parser;
  if (response.status == status::ok) take(parse_leniently(parser, response.body));
  return result_of(response);
}

void Reader::list(std::span<api::Listing> listings) const {
  std::vector<ListCursor> open;
  for (api::Listing& listing : listings) open.push_back({.listing = &listing});
  JsonParser parser;
  while (!open.empty()) {
    std::vector<std::string> paths;
    for (const ListCursor& each : open) paths.push_back(each.path());
    const std::vector<Response> responses = get_all_(paths);
    for (std::size_t i = 0; i < open.size(); ++i) open[i].take(responses[i], parser);
    std::erase_if(open, std::mem_fn(&ListCursor::is_done));
  }
}

std::optional<int> Reader::minor_version() const {
  const Response response = get_all_(std::array{std::string("/version")}).at(0);
  if (response.status != status::ok) return std::nullopt;
  // Providers write it as `34+`.
  const std::string minor = JsonParser().parse(response.body)["minor"].string();
  return api::parse_positive(minor.substr(0, minor.find('+')));
}

std::vector<api::ApiResource> Reader::discover(const std::function<bool(std::string_view)>& wanted) const {
  JsonParser parser;
  const auto parse = [&](const Response& response) {
    return response.status == status::ok ? parser.parse(response.body) : Json();
  };
  std::vector<std::string> paths{"/api/v1"};
  for (const Json group : parse(get_all_(std::array{std::string("/apis")}).at(0))["groups"].items()) {
    for (const Json version : group["versions"].items()) {
      if (wanted(version["groupVersion"].text())) paths.push_back("/apis/" + version["groupVersion"].string());
    }
  }
  std::vector<api::ApiResource> resources;
  for (const Response& response : get_all_(paths)) {
    const Json served = parse(response);
    for (const Json each : served["resources"].items()) {
      if (!each["namespaced"].boolean() || each["name"].text().contains('/')) continue;
      resources.push_back({served["groupVersion"].string(), each["kind"].string(), each["name"].string(),
                           each["shortNames"].list([](Json name) { return name.string(); })});
    }
  }
  return resources;
}

}  // namespace berth::client
