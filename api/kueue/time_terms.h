// The terms that Berth adds to Kueue's objects for planning in time. All are in annotations and conditions, which
// Kueue's own CRDs keep too.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "api/kueue/conditions.h"
#include "api/meta.h"

namespace berth::api {

inline constexpr std::string_view short_first_order = "short-first";
inline constexpr std::string_view usual_order = "fifo";

// A job's own terms, of which its Workload has a copy.
struct JobTerms {
  // Leaves out the deadline, which is not an annotation on a job.
  static JobTerms of_job(Json annotations);
  static JobTerms of_workload(Json annotations);
  // The Workload's annotations. One that must be absent has an empty value.
  Labels annotations() const;
  bool operator==(const JobTerms&) const = default;

  // If empty, the ClusterQueue decides.
  std::optional<bool> opportunistic;
  std::optional<bool> movable;
  // The least size to which a preemptor may shrink an elastic Job. If empty, the Job is evicted whole.
  std::optional<std::int32_t> min_pods;
  // A Job's `activeDeadlineSeconds`. The Job's controller enforces it, and counts afresh from each start.
  std::optional<std::int32_t> deadline_seconds;
};

// A ClusterQueue's terms for all its Workloads. A malformed annotation counts as absent.
struct QueueTerms {
  static QueueTerms decode(Json annotations);
  bool operator==(const QueueTerms&) const = default;

  std::optional<Duration> default_time_limit;
  std::optional<Duration> max_time_limit;
  std::optional<Duration> max_wait;
  bool short_first = false;
  bool opportunistic = false;
  bool movable = false;
};

// The terms that a Workload was admitted on. Stored with the admission, so that neither a restart nor an edit to the
// queue changes them for work that runs.
struct AdmissionTerms {
  static AdmissionTerms stated_in(const Conditions& conditions);
  void state_in(Conditions& conditions, const Stamp& stamp) const;
  bool operator==(const AdmissionTerms&) const = default;

  // The time limit that the ClusterQueue gave it.
  std::optional<Duration> queue_time_limit;
  // The owners of the held room that it has started in: by UID, since they may be in another namespace.
  std::vector<Name> hosts;
};

// Rounded up to whole seconds. Empty unless the text is a duration above zero, of at most 68 years.
std::optional<Duration> parse_time_span(std::string_view text);

}  // namespace berth::api
