// The reports for programs. Every field is always there, with null for what does not apply or is not known.

#include <cmath>
#include <nlohmann/json.hpp>
#include <utility>

#include "inspect/render.h"

namespace berth::inspect {
namespace {

using nlohmann::json;

json text(std::string_view words) { return words.empty() ? json() : json(words); }
json text(const Name& name) { return text(name.str()); }
json text(const std::string& words) { return text(std::string_view(words)); }
json moment(const std::optional<Time>& time) { return time ? json(format_time(*time)) : json(); }
json amount(const Name& resource, std::optional<api::Total> total) {
  return total ? json(api::format_amount(resource, *total)) : json();
}

template <typename Value, typename Encode>
json maybe(const std::optional<Value>& value, Encode encode) {
  return value ? json(encode(*value)) : json();
}

template <typename Value, typename Encode>
json list(const std::vector<Value>& values, Encode encode) {
  json items = json::array();
  for (const Value& value : values) items.push_back(encode(value));
  return items;
}

json names(const std::vector<Name>& all) {
  return list(all, [](const Name& name) { return name.str(); });
}

json named(const ObjectName& object_name, json more = json::object()) {
  more["kind"] = text(std::string_view(object_name.kind));
  more["namespace"] = text(object_name.key.ns);
  more["name"] = text(object_name.key.name);
  return more;
}

// A negative `indent` gives one line.
std::string document(json report, Time now, const Caveats& caveats, int indent = 2) {
  report.update({{"time", moment(now)}, {"missing", caveats.missing}, {"notes", caveats.notes}});
  return report.dump(indent, ' ', true, json::error_handler_t::replace) + '\n';
}

// `berth queues`.

json encode_quota(const Overview::Quota& quota) {
  const Name& resource = quota.key.resource;
  return {{"flavor", quota.key.flavor.str()},
          {"resource", resource.str()},
          {"nominal", amount(resource, quota.nominal)},
          {"used", amount(resource, quota.used)},
          {"borrowed", amount(resource, quota.borrowed)},
          {"borrowingLimit", amount(resource, quota.borrowing_limit)},
          {"lendingLimit", amount(resource, quota.lending_limit)}};
}

void add_branch(const Overview::Branch& branch, json& report) {
  json item{{"name", branch.name.str()},
            {branch.is_cohort ? "parent" : "cohort", text(branch.parent)},
            {"problem", text(branch.problem)},
            {"reserving", branch.reserving},
            {"pending", branch.pending},
            {"weight", branch.weight},
            {"share", maybe(branch.share, std::mem_fn(&cache::Share::rounded_up))},
            {"quotas", list(branch.quotas, encode_quota)}};
  if (!branch.is_cohort) item["order"] = branch.order;
  report[branch.is_cohort ? "cohorts" : "clusterQueues"].push_back(std::move(item));
  for (const Overview::Branch& child : branch.children) add_branch(child, report);
}

json encode_local_queue(const cache::Ptr<api::LocalQueue>& queue) {
  return {{"namespace", queue->meta.key.ns.str()},
          {"name", queue->meta.key.name.str()},
          {"clusterQueue", queue->spec.cluster_queue.str()},
          {"reserving", queue->status.reserving},
          {"pending", queue->status.pending}};
}

json encode_work(const Overview::Work& work) {
  json item = named(work.job);
  item["workload"] = text(work.workload);
  item["queue"] = text(work.local_queue);
  item["clusterQueue"] = text(work.cluster_queue);
  item["priority"] = work.priority;
  item["since"] = moment(work.since);
  return item;
}

json encode_amounts(const api::Resources& resources) {
  json amounts = json::object();
  for (const auto& [resource, each] : resources) amounts[resource.string()] = amount(resource, each);
  return amounts;
}

// Without the start, which has fields of its own.
std::string short_cause(cache::PendingReason why) {
  using enum cache::Cause::Kind;
  std::erase_if(why.remarks,
                [](const cache::Cause& each) { return each.kind == StartsBy || each.kind == ExpectedStart; });
  return cache::join_sentences(why.message(cache::PendingReason::Style::Briefest), why.cure());
}

json encode_waiter(const Overview::Waiter& waiter) {
  json item = encode_work(waiter);
  item["position"] = maybe(waiter.place, std::identity());
  item["reason"] = waiter.standing.reason.str();
  item["message"] = waiter.standing.why.message();
  item["cause"] = short_cause(waiter.standing.why);
  item["asks"] = encode_amounts(waiter.asks);
  item["startsBy"] = moment(waiter.starts_by);
  item["expectedStart"] = moment(waiter.expected_start);
  item["runsFor"] = maybe(waiter.expected_run, in_seconds);
  return item;
}

json encode_holder(const Overview::Holder& holder) {
  json item = encode_work(holder);
  item["state"] = holder.state.str();
  item["ends"] = moment(holder.ends);
  item["expectedEnd"] = moment(holder.expected_end);
  item["holds"] = list(holder.holds, [](const auto& use) {
    const auto& [flavor, resource] = use.first;
    return json{{"flavor", flavor.str()}, {"resource", resource.str()}, {"amount", amount(resource, use.second)}};
  });
  return item;
}

json encode_devices(const cache::DeviceClassUsage& usage) {
  return {{"name", usage.device_class.str()},
          {"allocated", usage.allocated},
          {"held", usage.held},
          {"free", usage.free},
          {"unavailable", usage.unavailable}};
}

json encode_reservation(const cache::Ptr<api::Reservation>& each) {
  return {{"name", each->meta.key.name.str()},
          {"start", moment(each->spec.start)},
          {"end", moment(each->spec.end())},
          {"nodes", names(each->status.nodes)},
          {"clusterQueues", names(each->spec.cluster_queues)}};
}

// Without the running work, of which the dashboard has more to say.
json encode_overview(const Overview& overview) {
  json report{{"namespace", text(overview.ns)},
              {"cohorts", json::array()},
              {"clusterQueues", json::array()},
              {"localQueues", list(overview.local_queues, encode_local_queue)},
              {"deviceClasses", list(overview.devices, encode_devices)},
              {"reservations", list(overview.reservations, encode_reservation)},
              {"outOfTime", list(overview.out_of_time, [](const Overview::Work& work) { return named(work.job); })},
              {"runningElsewhere", overview.holders_elsewhere},
              {"waitingElsewhere", overview.waiters_elsewhere}};
  report["waiting"] = list(overview.waiters, encode_waiter);
  for (const Overview::Branch& tree : overview.trees) add_branch(tree, report);
  return report;
}

// `berth dashboard`.

json encode_pods(const std::vector<Board::Pod>& pods) {
  return list(pods,
              [](const Board::Pod& pod) { return json::array({pod.node, std::round(pod.share * 1000.0) / 1000}); });
}

json encode_node(const Board::Node& node) {
  return {{"name", node.name.str()}, {"rack", text(node.rack)}, {"gpus", node.gpus},
          {"used", node.used},       {"held", node.held},       {"schedulable", node.schedulable}};
}

json encode_booking(const Board::Booking& booking) {
  using enum scheduler::HoldKind;
  json item = named(booking.job);
  item.update(
      {{"workload", text(booking.workload)},
       {"clusterQueue", text(booking.cluster_queue)},
       {"hold", booking.hold == Preemptor ? "Preemptor" : (booking.hold == Starved ? "Starved" : "BackfillHead")},
       {"start", moment(booking.start)},
       {"end", moment(booking.end)},
       {"pods", encode_pods(booking.pods)}});
  return item;
}

// `berth explain`.

std::string_view name_of(State state) {
  switch (state) {
    case State::NotQueued: return "NotQueued";
    case State::Waiting: return "Waiting";
    case State::Preempting: return "Preempting";
    case State::CanStart: return "CanStart";
    case State::QuotaReserved: return "QuotaReserved";
    case State::Admitted: return "Admitted";
    case State::Evicted: return "Evicted";
    case State::Deactivated: return "Deactivated";
    case State::Finished: return "Finished";
    case State::Unknown: return "Unknown";
    case State::Gated: return "Gated";
    case State::Unschedulable: return "Unschedulable";
    case State::Bound: return "Bound";
  }
  std::unreachable();
}

std::string_view name_of(Explanation::StartEstimate::When when) {
  using enum Explanation::StartEstimate::When;
  switch (when) {
    case Now: return "Now";
    case AfterEvictions: return "AfterEvictions";
    case By: return "By";
    case NotBefore: return "NotBefore";
    case Unknown: return "Unknown";
    case Never: return "Never";
  }
  std::unreachable();
}

json encode_pod_set(const Explanation::PodSetCharge& set) {
  return {{"name", set.name.str()},
          {"count", set.count},
          {"minCount", maybe(set.min_count, std::identity())},
          {"requests", encode_amounts(set.requests)}};
}

json encode_queueing(const Explanation::Queueing& facts) {
  return {{"name", text(facts.workload)},
          {"queue", text(facts.local_queue)},
          {"clusterQueue", text(facts.cluster_queue)},
          {"cohorts", names(facts.cohorts)},
          {"priority", facts.priority},
          {"podSets", list(facts.pod_sets, encode_pod_set)}};
}

json encode_place(const Explanation::QueuePosition& place) {
  return {{"position", place.position},
          {"length", place.length},
          {"order", place.order},
          {"ahead", list(place.ahead, [](const ObjectName& object_name) { return named(object_name); })}};
}

json encode_placement(const Explanation::PodSetPlacement& placement) {
  return {{"podSet", placement.pod_set.str()},
          {"pods", placement.pods},
          {"flavors", names(placement.flavors)},
          {"nodes", names(placement.nodes)}};
}

json encode_sum(const QuotaSum& sum) {
  return {{"resource", sum.resource.str()},
          {"needed", amount(sum.resource, sum.needed)},
          {"nominal", amount(sum.resource, sum.nominal)},
          {"used", amount(sum.resource, sum.used)},
          {"available", amount(sum.resource, sum.available)},
          {"ceiling", amount(sum.resource, sum.ceiling)},
          {"fits", sum.needed <= sum.available}};
}

json encode_flavor(const FlavorFitReport& report) {
  return {
      {"flavor", text(report.flavor)}, {"resources", list(report.sums, encode_sum)}, {"mismatches", report.mismatches}};
}

json encode_rejection(const Rejections::Reason& row) {
  const auto encode_shortage = [](const Rejections::ResourceShortage& shortage) {
    return json{{"resource", shortage.resource.str()},
                {"needed", amount(shortage.resource, shortage.needed)},
                {"mostFree", amount(shortage.resource, shortage.most_free)},
                {"evenIfEmpty", !shortage.in_use}};
  };
  return {{"reason", row.reason}, {"shortage", maybe(row.shortage, encode_shortage)}, {"nodes", names(row.nodes)}};
}

json encode_nodes(const NodeFitReport& report) {
  return {{"podSet", text(report.pod_set)},
          {"flavor", text(report.flavor)},
          {"pods", report.pods},
          {"fitting", report.fitting},
          {"refusal", text(report.rejections.refusal)},
          {"passing", names(report.rejections.passing)},
          {"rejected", list(report.rejections.rows, encode_rejection)}};
}

json encode_victim(const Explanation::ReportedVictim& victim) {
  return named(victim.object_name, {{"clusterQueue", text(victim.cluster_queue)},
                                    {"priority", victim.priority},
                                    {"reason", text(victim.reason)},
                                    {"evicted", victim.evicted}});
}

json encode_start(const Explanation::StartEstimate& start) {
  return {{"when", name_of(start.when)}, {"time", moment(start.time)}, {"expected", moment(start.expected)}};
}

json encode_explanation(const Explanation& item) {
  return named(item.object_name, {{"submitted", item.submitted},
                                  {"state", name_of(item.verdict.state)},
                                  {"message", text(item.verdict.message)},
                                  {"since", moment(item.since)},
                                  {"remarks", item.remarks},
                                  {"workload", maybe(item.queueing, encode_queueing)},
                                  {"line", maybe(item.place, encode_place)},
                                  {"assignments", list(item.placements, encode_placement)},
                                  {"quota", list(item.quota, encode_flavor)},
                                  {"nodes", list(item.nodes, encode_nodes)},
                                  {"victims", list(item.victims, encode_victim)},
                                  {"start", maybe(item.start, encode_start)},
                                  {"ends", moment(item.ends)}});
}

}  // namespace

std::string as_json(const Overview& overview) {
  json report = encode_overview(overview);
  report["running"] = list(overview.holders, encode_holder);
  return document(std::move(report), overview.now, overview.caveats);
}

std::string as_json(const Board& board) {
  json report = encode_overview(board.overview);
  report["running"] = list(board.holders, [](const Board::Holder& holder) {
    json item = encode_holder(holder);
    item["pods"] = encode_pods(holder.pods);
    return item;
  });
  report["nodes"] = list(board.nodes, encode_node);
  report["bookings"] = list(board.bookings, encode_booking);
  return document(std::move(report), board.overview.now, board.overview.caveats, -1);
}

std::string as_json(const UsageReport& report) {
  const UsageQuery& query = report.query;
  const auto encode_row = [&](const UsageReport::Row& row) {
    json item{{"resource", row.resource.str()},
              {"unit", text(unit_of_usage(row.resource))},
              {"hours", row.used},
              {"lostHours", row.lost}};
    for (std::size_t i = 0; i < query.by.size(); ++i)
      item[UsageQuery::column_names.at(std::to_underlying(query.by[i]))] = row.names[i];
    return item;
  };
  return document({{"since", format_day(query.first)},
                   {"until", format_day(query.last)},
                   {"namespace", text(query.ns)},
                   {"items", list(report.rows, encode_row)}},
                  report.now, {});
}

std::string as_json(const Explanations& explanations) {
  return document({{"items", list(explanations.items, encode_explanation)}}, explanations.now, explanations.caveats);
}

std::string as_json(const ClusterCheck& check) {
  const auto encode_finding = [](const Finding& finding) {
    return json{{"severity", finding.severity == Finding::Severity::Breaks ? "Breaks" : "Changes"},
                {"objects", finding.objects},
                {"difference", finding.difference},
                {"remedy", finding.remedy}};
  };
  return document({{"findings", list(check.findings, encode_finding)}}, check.now, check.caveats);
}

}  // namespace berth::inspect
