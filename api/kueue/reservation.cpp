#include "api/kueue/reservation.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <ranges>

#include "api/kueue/time_terms.h"

namespace berth::api {
namespace {

Reservation::Spec decode_reservation_spec(Json json) {
  Reservation::Spec spec{.node_selector = decode_selector(json["nodeSelector"]).value_or(LabelSelector{}),
                         .nodes = json["nodes"].optional_int32(),
                         .cluster_queues = json["clusterQueues"].names()};
  const std::optional<Time> start = json["start"].time();
  const std::optional<Duration> duration = parse_time_span(json["duration"].text());
  const std::optional<Duration> lead_time = json["leadTime"] ? parse_duration(json["leadTime"].text()) : spec.lead_time;
  if (!start) throw DecodeError("spec.start: is required");
  if (!duration) throw DecodeError("spec.duration: must be a duration above zero, such as 4h or 2d");
  if (!lead_time || *lead_time < Duration{})
    throw DecodeError("spec.leadTime: must be a duration of zero or more, such as 4h or 2d");
  if (spec.nodes.value_or(1) < 1) throw DecodeError("spec.nodes: must be at least 1");
  spec.start = whole_seconds(*start);
  spec.duration = *duration;
  spec.lead_time = *lead_time;
  return spec;
}

}  // namespace

std::string Reservation::Spec::owners() const {
  if (cluster_queues.empty()) return "maintenance";
  return fmt::format("ClusterQueue {}", fmt::join(cluster_queues | std::views::transform(&Name::str), ", "));
}

Reservation Reservation::decode(Json json) {
  Reservation reservation{
      .meta = decode_meta(json),
      .status = {json["status"]["nodes"].names(), Conditions::decode(json["status"]["conditions"])}};
  try {
    reservation.spec = decode_reservation_spec(json["spec"]);
  } catch (const DecodeError& error) {
    reservation.spec.problem = error.what();
  }
  return reservation;
}

}  // namespace berth::api
