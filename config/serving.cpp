#include "config/blocks.h"

#include <arpa/inet.h>
#include <fmt/core.h>

#include <charconv>

namespace berth::config {
namespace {

constexpr std::int32_t largest_port = std::numeric_limits<std::uint16_t>::max();
// The least time that a renewal of the Lease may take. With less, every leader would soon exit.
constexpr Duration renewal_time = std::chrono::milliseconds{500};

// A file written for Kueue may name objects that only Kueue's manifests create.
void read_object_name(const YamlField& field, bool (*is_valid)(std::string_view), Name& name) {
  const std::optional<std::string> given = field.text(is_valid, "a lowercase DNS name");
  if (given && given->starts_with("kueue-")) {
    field.warn(fmt::format("Berth will use {}, but its own manifests provide {}", *given, name.str()));
  }
  set_if_given(name, given);
}

ClientConnection read_client_connection(const YamlField& block) {
  ClientConnection connection;
  set_if_given(connection.qps, block["qps"].number());
  if (connection.qps == 0) block["qps"].reject("must be more than zero, or negative for no limit");
  const std::int32_t least_burst = connection.qps < 0 ? std::numeric_limits<std::int32_t>::min() : 1;
  set_if_given(connection.burst, block["burst"].integer(least_burst));
  return connection;
}

std::optional<ListenAddress> parse_listen_address(std::string_view text) {
  const std::size_t colon = text.rfind(':');
  if (colon == std::string_view::npos) return std::nullopt;
  std::string_view host = text.substr(0, colon);
  if (host.starts_with('[') && host.ends_with(']')) {
    host = host.substr(1, host.size() - 2);
  } else if (host.contains(':')) {
    return std::nullopt;
  }
  ListenAddress address{.host = std::string(host)};
  const auto [end, error] = std::from_chars(text.begin() + colon + 1, text.end(), address.port);
  if (error != std::errc{} || end != text.end() || address.port == 0) return std::nullopt;
  return address;
}

void check_endpoint_name(const YamlField& field, std::string_view served) {
  const std::string name = field.text().value_or("");
  if (name.empty() || name == served || name == served.substr(1)) return;
  field.warn(fmt::format("Berth will answer on {} only", served));
}

// `served` completes "for no".
void read_address(const YamlField& field, std::string_view served, std::optional<ListenAddress>& address) {
  if (const std::string text = field.text().value_or(""); text == "0") {
    address.reset();
  } else if (!text.empty()) {
    address = parse_listen_address(text);
    if (!address) field.reject(fmt::format("must be HOST:PORT, :PORT, or \"0\" for no {}", served));
  }
}

void read_health(const YamlField& block, std::optional<ListenAddress>& address) {
  read_address(block["healthProbeBindAddress"], "probes", address);
  check_endpoint_name(block["readinessEndpointName"], "/readyz");
  check_endpoint_name(block["livenessEndpointName"], "/healthz");
}

Metrics read_metrics(const YamlField& block) {
  Metrics metrics;
  read_address(block["bindAddress"], "metrics", metrics.address);
  set_if_given(metrics.cluster_queue_resources, block["enableClusterQueueResources"].boolean());
  set_if_given(metrics.local_queues, block["localQueueMetrics"]["enable"].boolean());
  metrics.local_queue_selector = read_selector(block["localQueueMetrics"]["localQueueSelector"]);
  return metrics;
}

void read_host_and_port(const YamlField& host, const YamlField& port, ListenAddress& address) {
  set_if_given(address.host, host.text());
  if (const auto number = port.integer(1, largest_port)) address.port = static_cast<std::uint16_t>(*number);
}

Certificates read_certificates(const YamlField& block, const YamlField& directory) {
  Certificates certificates;
  set_if_given(certificates.internal, block["enable"].boolean());
  read_object_name(block["webhookServiceName"], api::is_dns_label, certificates.service_name);
  read_object_name(block["webhookSecretName"], api::is_dns_subdomain, certificates.secret_name);
  if (const std::string given = directory.text().value_or(""); !given.empty()) {
    certificates.directory = given;
    if (certificates.internal) directory.warn("will not be read while internalCertManagement is on");
  }
  return certificates;
}

// To Kueue, a value that is empty or zero is one that was left out.
void read_name(const YamlField& field, bool (*is_valid)(std::string_view), Name& name) {
  if (!field.text().value_or("").empty()) read_object_name(field, is_valid, name);
}

void read_period(const YamlField& field, Duration& period) {
  if (const auto given = field.duration(); given > Duration::zero()) period = *given;
}

std::optional<LeaderElection> read_leader_election(const YamlField& block) {
  LeaderElection election;
  if (const YamlField lock = block["resourceLock"]; !lock.text().value_or("").empty() && lock.text() != "leases") {
    lock.warn("Berth will use a Lease");
  }
  read_name(block["resourceName"], api::is_dns_subdomain, election.lease_name);
  read_name(block["resourceNamespace"], api::is_dns_label, election.lease_namespace);
  read_period(block["leaseDuration"], election.lease_duration);
  read_period(block["renewDeadline"], election.renew_deadline);
  read_period(block["retryPeriod"], election.retry_period);
  if (!block["leaderElect"].boolean().value_or(true)) return std::nullopt;
  const bool rises =
      election.retry_period < election.renew_deadline && election.renew_deadline < election.lease_duration;
  if (!rises || election.renew_deadline - election.retry_period < renewal_time) {
    // Kept in proportion, a leader still stops before its Lease ends.
    election.lease_duration = std::max<Duration>(election.lease_duration, std::chrono::seconds{1});
    election.renew_deadline = election.lease_duration / 3 * 2;
    election.retry_period = election.renew_deadline / 5;
    block.warn(fmt::format(
        "retryPeriod, renewDeadline and leaseDuration must rise in that order{}: Berth will use {}, {} and {}",
        rises ? fmt::format(", the first two at least {} apart", format_duration(renewal_time)) : "",
        format_duration(election.retry_period), format_duration(election.renew_deadline),
        format_duration(election.lease_duration)));
  }
  return election;
}

bool is_everywhere(const ListenAddress& address) {
  return address.host.empty() || address.host == "0.0.0.0" || address.host == "::";
}

bool overlap(const std::optional<ListenAddress>& left, const std::optional<ListenAddress>& right) {
  if (!left || !right || left->port != right->port) return false;
  return left->host == right->host || is_everywhere(*left) || is_everywhere(*right);
}

// Of two keys with one port, the one that the file gives is blamed.
void reject_shared_ports(const YamlField& root, const Configuration& configuration) {
  struct Listener {
    YamlField field;
    std::string_view served;
    std::optional<ListenAddress> address;
  };
  const std::vector<Listener> listeners{{root["metrics"]["bindAddress"], "metrics", configuration.metrics.address},
                                        {root["health"]["healthProbeBindAddress"], "probes", configuration.health},
                                        {root["webhook"]["port"], "webhooks", configuration.webhook}};
  for (const Listener& each : listeners) {
    for (const Listener& other : listeners) {
      if (&each == &other || !each.field || !overlap(each.address, other.address)) continue;
      each.field.reject(fmt::format("port {} is that of the {} too", each.address->port, other.served));
    }
  }
}

}  // namespace

bool is_loopback(const ListenAddress& address) {
  in_addr ipv4{};
  in6_addr ipv6{};
  if (inet_pton(AF_INET, address.host.c_str(), &ipv4) == 1) return address.host.starts_with("127.");
  if (inet_pton(AF_INET6, address.host.c_str(), &ipv6) == 1) return IN6_IS_ADDR_LOOPBACK(&ipv6);
  return address.host == "localhost";
}

void read_serving(const YamlField& root, Configuration& configuration) {
  read_object_name(root["namespace"], api::is_dns_label, configuration.own_namespace);
  configuration.client_connection = read_client_connection(root["clientConnection"]);
  read_host_and_port(root["webhook"]["host"], root["webhook"]["port"], configuration.webhook);
  read_health(root["health"], configuration.health);
  configuration.metrics = read_metrics(root["metrics"]);
  const YamlField visibility = root["visibilityServer"];
  // The API server is the caller of both.
  configuration.visibility.value().host = configuration.webhook.host;
  read_host_and_port(visibility["bindAddress"], visibility["bindPort"], configuration.visibility.value());
  configuration.certificates = read_certificates(root["internalCertManagement"], root["webhook"]["certDir"]);
  reject_shared_ports(root, configuration);
  configuration.tls = read_tls(root["tls"], configuration.certificates);
  configuration.leader_election = read_leader_election(root["leaderElection"]);
}

}  // namespace berth::config
