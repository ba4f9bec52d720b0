#include "api/kueue/time_terms.h"

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <ranges>
#include <string>

#include "api/keys.h"

namespace berth::api {
namespace {

// The messages of the two conditions begin like this, and Berth reads the rest back.
constexpr std::string_view limit_stated = "Its ClusterQueue gives it a time limit of ";
constexpr std::string_view hosts_stated =
    "It runs in held room, and is evicted once that would let a Workload with one of these UIDs start:";

constexpr Duration usual_max_wait = std::chrono::hours{48};

std::optional<bool> switch_in(Json annotations, const Name& key) {
  const std::string_view text = annotations[key.str()].text();
  return text == "true" || text == "false" ? std::optional(text == "true") : std::nullopt;
}

std::string_view rest_of(const Condition* stated, std::string_view opening) {
  return stated != nullptr && stated->message.str().starts_with(opening) ? stated->message.str().substr(opening.size())
                                                                         : std::string_view();
}

}  // namespace

std::optional<Duration> parse_time_span(std::string_view text) {
  constexpr std::chrono::seconds longest{std::numeric_limits<std::int32_t>::max()};
  const std::optional<Duration> span = parse_duration(text);
  if (!span || *span <= Duration{} || *span > longest) return std::nullopt;
  return std::chrono::ceil<std::chrono::seconds>(*span);
}

JobTerms JobTerms::of_job(Json annotations) {
  return {.opportunistic = switch_in(annotations, annotation::opportunistic),
          .movable = switch_in(annotations, annotation::movable),
          .min_pods = parse_positive(annotations[annotation::min_pods.str()].text())};
}

JobTerms JobTerms::of_workload(Json annotations) {
  JobTerms terms = of_job(annotations);
  terms.deadline_seconds = parse_positive(annotations[annotation::active_deadline.str()].text());
  return terms;
}

Labels JobTerms::annotations() const {
  const auto text = [](const auto& value) { return value ? Name(fmt::to_string(*value)) : Name(); };
  return {{annotation::opportunistic, text(opportunistic)},
          {annotation::movable, text(movable)},
          {annotation::min_pods, text(min_pods)},
          {annotation::active_deadline, text(deadline_seconds)}};
}

QueueTerms QueueTerms::decode(Json annotations) {
  const auto span = [&](const Name& key) { return parse_time_span(annotations[key.str()].text()); };
  QueueTerms terms{.default_time_limit = span(annotation::default_time_limit),
                   .max_time_limit = span(annotation::max_time_limit),
                   .max_wait = span(annotation::max_wait),
                   .short_first = annotations[annotation::order.str()].text() == short_first_order,
                   .opportunistic = switch_in(annotations, annotation::opportunistic).value_or(false),
                   .movable = switch_in(annotations, annotation::movable).value_or(false)};
  if (const auto& most = terms.max_time_limit)
    terms.default_time_limit = std::min(terms.default_time_limit.value_or(*most), *most);
  if (terms.short_first && !terms.max_wait) terms.max_wait = usual_max_wait;
  return terms;
}

AdmissionTerms AdmissionTerms::stated_in(const Conditions& conditions) {
  AdmissionTerms terms{.queue_time_limit =
                           parse_time_span(rest_of(conditions.if_true(condition::queue_time_limit), limit_stated))};
  for (const auto word : rest_of(conditions.if_true(condition::opportunistic), hosts_stated) | std::views::split(' ')) {
    if (!word.empty()) terms.hosts.emplace_back(std::string_view(word));
  }
  return terms;
}

void AdmissionTerms::state_in(Conditions& conditions, const Stamp& stamp) const {
  conditions.erase(condition::queue_time_limit);
  conditions.erase(condition::opportunistic);
  if (queue_time_limit) {
    conditions.set(condition::queue_time_limit, true, "SetByClusterQueue",
                   fmt::format("{}{}", limit_stated, format_duration(*queue_time_limit)), stamp);
  }
  if (hosts.empty()) return;
  std::string message(hosts_stated);
  for (const Name& host : hosts) message += " " + host.string();
  conditions.set(condition::opportunistic, true, "StartedInHeldRoom", message, stamp);
}

}  // namespace berth::api
