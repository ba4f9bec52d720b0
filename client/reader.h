#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "api/cluster_reader.h"
#include "client/access.h"
#include "client/api_server.h"

namespace berth::client {

// Reads from an API server. Lists go page by page, and side by side.
class Reader final : public api::ClusterReader {
 public:
  // GETs the paths side by side, and answers in their order.
  using GetAll = std::function<std::vector<Response>(std::span<const std::string> paths)>;

  explicit Reader(GetAll get_all) : get_all_(std::move(get_all)) {}

  api::ReadResult get(const api::Kind& kind, const api::ObjectKey& key,
                      const std::function<void(Json)>& take) const override;
  void list(std::span<api::Listing> listings) const override;
  std::optional<int> minor_version() const override;
  std::vector<api::ApiResource> discover(const std::function<bool(std::string_view)>& wanted) const override;

 private:
  GetAll get_all_;
};

// Sends requests side by side, and answers in their order. Throws if a request gets no answer, if the credentials are
// refused, or once `timeout` has passed.
using SendAll = std::function<std::vector<Response>(std::span<const Request> requests)>;
SendAll blocking_client(const Access& access, std::string_view version, std::optional<Duration> timeout);

// Sends nothing but GETs.
Reader reader_over(SendAll send_all);

}  // namespace berth::client
