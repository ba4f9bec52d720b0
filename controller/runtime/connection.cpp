#include "controller/runtime/connection.h"

#include <spdlog/spdlog.h>
#include <unistd.h>

#include <array>
#include <utility>

#include "controller/metrics/measured.h"

namespace berth::controller {
namespace {

client::NamedValues headers_for(const client::User& user, std::string_view version) {
  client::NamedValues headers = user.impersonation;
  headers.emplace_back("User-Agent", fmt::format("berth/{}", version));
  return headers;
}

}  // namespace

std::string host_name() {
  std::array<char, 256> name{};
  return gethostname(name.data(), name.size() - 1) == 0 && name.front() != '\0' ? name.data() : "berth";
}

Connection::Connection(client::AsioLoop& loop, const client::Access& access, std::string_view version,
                       client::RateLimit limit, metrics::Instruments* instruments, std::function<void()> on_overdue)
    : transport(metrics::measured(client::make_https_transport(loop, access.cluster, headers_for(access.user, version)),
                                  loop, instruments)),
      fence(loop, *transport, std::move(on_overdue)),
      credentials(loop, access.user),
      api(loop, fence, credentials, limit),
      recorder(loop, api, host_name()) {}

informers::InformerSet::OnUndecodable report_undecodable_to(EventSink& events) {
  return [&events](const api::ObjectRef& object, std::string_view problem) {
    spdlog::warn("cannot read {} {}: {}", object.kind.name, object.key.string(), problem);
    events.record({.regarding = object,
                   .type = Event::Type::Warning,
                   .reason = "Undecodable",
                   .action = "Reading",
                   .note = fmt::format("Berth cannot read this object, and ignores it until it changes: {}", problem)});
  };
}

}  // namespace berth::controller
