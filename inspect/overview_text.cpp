#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/text.h"
#include "inspect/render.h"

namespace berth::inspect {
namespace {

using api::format_amount;
using Branch = Overview::Branch;
using Waiter = Overview::Waiter;

constexpr std::size_t use_cells = 20;
constexpr std::size_t share_cells = 8;
constexpr double whole_share = 1000;

Text heading_of(const Branch& branch, const std::string& lead) {
  Text text{{lead, Style::Faint},
            {branch.name.string(), Style::Strong},
            {branch.is_cohort ? "  cohort," : " ", Style::Faint}};
  text.push_back({fmt::format(" {} running, ", branch.reserving), Style::Faint});
  text.push_back({fmt::format("{} waiting", branch.pending), branch.pending > 0 ? Style::Warning : Style::Faint});
  if (!branch.is_cohort && branch.order != "BestEffortFIFO") text.push_back({", " + branch.order, Style::Faint});
  if (branch.share && branch.weight != 1) text.push_back({fmt::format(", weight {}", branch.weight), Style::Faint});
  if (const auto& share = branch.share; share && share->value > 0) {
    text.push_back({"  share ", Style::Faint});
    std::ranges::move(
        bar(share->boundless ? whole_share : std::min(share->value, whole_share), whole_share, share_cells),
        std::back_inserter(text));
    text.push_back({share->boundless ? " ∞" : fmt::format(" {}", share->rounded_up())});
  }
  return text;
}

Text remarks_on(const Overview::Quota& quota) {
  const auto show = [&](api::Total amount) { return format_amount(quota.key.resource, amount); };
  Text text;
  const auto add = [&](const std::string& words, Style style) {
    text.push_back({(text.empty() ? "" : ", ") + words, style});
  };
  if (quota.borrowed > 0) {
    add("borrows " + show(quota.borrowed), Style::Warning);
  } else if (quota.used > quota.nominal) {
    add(show(quota.used - quota.nominal) + " over", Style::Bad);
  }
  if (quota.borrowing_limit) add("may borrow " + show(*quota.borrowing_limit), Style::Faint);
  if (quota.lending_limit) add("may lend " + show(*quota.lending_limit), Style::Faint);
  return text;
}

// `lead` goes before its name, and `stem` before all that is below that.
void add_branch(const Branch& branch, const std::string& lead, const std::string& stem, Table& table) {
  table.add_across(heading_of(branch, lead));
  const Span margin{stem + (branch.children.empty() ? "   " : "│  "), Style::Faint};
  if (!branch.problem.empty()) table.add_across({margin, {branch.problem, Style::Bad}});
  Name flavor;
  for (const Overview::Quota& quota : branch.quotas) {
    if (quota.nominal == 0 && quota.used == 0) continue;
    const Name& resource = quota.key.resource;
    const bool repeats = std::exchange(flavor, quota.key.flavor) == quota.key.flavor;
    table.add({{margin, {repeats ? "" : flavor.string()}},
               {{resource.string()}},
               bar(static_cast<double>(quota.used), static_cast<double>(quota.nominal), use_cells),
               {{format_amount(resource, quota.used)}},
               {{"/ " + format_amount(resource, quota.nominal), Style::Faint}},
               remarks_on(quota)});
  }
  for (const Branch& child : branch.children) {
    const bool last = &child == &branch.children.back();
    add_branch(child, stem + (last ? "└─ " : "├─ "), stem + (last ? "   " : "│  "), table);
  }
}

void add_trees(const Overview& overview, Page& page) {
  Table table{.alignment = "lllrjl"};
  for (const Branch& tree : overview.trees) {
    if (!table.rows.empty()) table.add_across({});
    add_branch(tree, "", "", table);
  }
  page.table(table);
}

// For a user who may not see the ClusterQueues.
void add_local_queues(const Overview& overview, Page& page) {
  Table table{.alignment = "llrrl"};
  table.add_heading({"LOCALQUEUE", "CLUSTERQUEUE", "RUNNING", "WAITING", "USES"});
  for (const auto& queue : overview.local_queues) {
    std::vector<std::string> uses;
    for (const auto& [flavor, resources] : queue->status.reservation) {
      for (const api::ResourceUsage& use : resources) {
        if (use.total > 0)
          uses.push_back(
              fmt::format("{} {} in {}", format_amount(use.resource, use.total), use.resource.str(), flavor.str()));
      }
    }
    table.add({{{overview.ns.empty() ? queue->meta.key.string() : queue->meta.key.name.string(), Style::Strong}},
               {{queue->spec.cluster_queue.string()}},
               {{std::to_string(queue->status.reserving)}},
               {{std::to_string(queue->status.pending)}},
               {{fmt::format("{}", fmt::join(uses, ", "))}}});
  }
  page.table(table);
}

// The rows of each ClusterQueue, up to `limit`. `cells_of` gives what follows a row's queue.
template <typename Work>
void add_by_queue(const std::vector<Work>& all, std::size_t limit, const auto& cells_of, Table& table) {
  for (std::span<const Work> rest = all; !rest.empty();) {
    const Name& queue = rest.front().cluster_queue;
    const auto end = std::ranges::find_if(rest, [&](const Work& each) { return each.cluster_queue != queue; });
    const std::span<const Work> line(rest.begin(), end);
    std::size_t shown = 0;
    // The jobs without a Workload come last, and must not be missed, so they count against the limit by themselves.
    std::size_t with_workload = 0;
    std::size_t without_workload = 0;
    for (const Work& work : line) {
      if (++(work.workload.empty() ? without_workload : with_workload) > limit && limit != 0) continue;
      ++shown;
      std::vector<Text> cells = cells_of(work);
      cells.insert(cells.begin(),
                   {{queue.empty() ? "-" : queue.string(), &work == line.data() ? Style::Strong : Style::Faint}});
      table.add(std::move(cells));
    }
    if (shown < line.size())
      table.add_across({{fmt::format("… and {} more: --limit 0 lists all", line.size() - shown), Style::Faint}});
    rest = {end, rest.end()};
  }
}

std::string in_namespace(const Overview& overview) {
  return overview.ns.empty() ? "" : " in namespace " + overview.ns.string();
}

void add_count_elsewhere(std::size_t count, std::string_view state, const Overview& overview, Page& page) {
  if (count == 0) return;
  page.paragraph(
      {{fmt::format("{} {} in other namespaces{}.", count, state, overview.may_list_elsewhere ? ": -A lists them" : ""),
        Style::Faint}});
}

// A flavor is named once, after the last of its resources.
std::string describe_holding(const cache::Usage& holds) {
  std::string text;
  for (auto use = holds.begin(); use != holds.end(); ++use) {
    const auto& [flavor, resource] = use->first;
    text += fmt::format("{}{} {}", text.empty() ? "" : ", ", format_amount(resource, use->second), resource.str());
    if (use + 1 == holds.end() || use[1].first.flavor != flavor) text += " in " + flavor.string();
  }
  return text;
}

Span describe_end(const Overview::Holder& holder, Time now) {
  if (holder.state == api::condition::evicted) return {"stopping", Style::Bad};
  if (holder.state == api::condition::quota_reserved) return {"not started", Style::Warning};
  if (holder.ends) return {fmt::format("{}, in {}", format_time(*holder.ends), brief(*holder.ends - now))};
  if (holder.expected_end)
    return {fmt::format("no limit, expected in {}", brief(*holder.expected_end - now)), Style::Faint};
  return {"no limit", Style::Faint};
}

void add_holders(const Overview& overview, std::size_t limit, Page& page) {
  const auto cells_of = [&](const Overview::Holder& holder) -> std::vector<Text> {
    return {{{overview.ns.empty() ? holder.job.key.ns.string() : ""}},
            {{holder.job.spelled(), Style::Accent}},
            {{std::to_string(holder.priority)}},
            {{brief(overview.now - holder.since)}},
            {describe_end(holder, overview.now)},
            {{describe_holding(holder.holds)}}};
  };
  if (!overview.holders.empty()) {
    page.paragraph({{"Running" + in_namespace(overview), Style::Strong}});
    Table table{.alignment = "lllrrll"};
    table.add_heading({"QUEUE", overview.ns.empty() ? "NAMESPACE" : "", "NAME", "PRIORITY", "AGE", "UNTIL", "HOLDS"});
    add_by_queue(overview.holders, limit, cells_of, table);
    page.table(table);
  }
  add_count_elsewhere(overview.holders_elsewhere, "running", overview, page);
  page.gap();
}

void add_waiters(const Overview& overview, std::size_t limit, Page& page) {
  const auto cells_of = [&](const Waiter& waiter) -> std::vector<Text> {
    return {{{waiter.place ? std::to_string(*waiter.place) : "-"}},
            {{overview.ns.empty() ? waiter.job.key.ns.string() : ""}},
            {{waiter.job.spelled(), Style::Accent}},
            {{waiter.workload.empty() ? "-" : std::to_string(waiter.priority)}},
            {{brief(overview.now - waiter.since)}},
            {{waiter.standing.why.message(cache::PendingReason::Style::Briefest)}}};
  };
  if (overview.waiters.empty()) {
    page.paragraph({{fmt::format("Nothing waits{}.", in_namespace(overview))}});
  } else {
    page.paragraph({{"Waiting" + in_namespace(overview), Style::Strong}});
    Table table{.alignment = "lrllrrl"};
    table.add_heading({"QUEUE", "#", overview.ns.empty() ? "NAMESPACE" : "", "NAME", "PRIORITY", "AGE", "CAUSE"});
    add_by_queue(overview.waiters, limit, cells_of, table);
    page.table(table);
  }
  add_count_elsewhere(overview.waiters_elsewhere, "waiting", overview, page);
}

void add_out_of_time(const Overview& overview, std::size_t limit, Page& page) {
  if (overview.out_of_time.empty()) return;
  std::vector<std::string> names;
  for (const Overview::Work& work : overview.out_of_time) {
    const ObjectName& job = work.job;
    if (limit == 0 || names.size() < limit)
      names.push_back(overview.ns.empty() ? fmt::format("{} in {}", job.spelled(), job.key.ns.str()) : job.spelled());
  }
  if (const std::size_t more = overview.out_of_time.size() - names.size(); more > 0)
    names.push_back(fmt::format("and {} more", more));
  page.gap();
  page.paragraph({{"Out of time: ", Style::Strong}, {fmt::format("{}", fmt::join(names, ", "))}});
}

void add_reservations(const Overview& overview, Page& page) {
  if (overview.reservations.empty()) return;
  Table table{.alignment = "lllrl"};
  table.add_heading({"RESERVATION", "START", "END", "NODES", "FOR"});
  for (const auto& reservation : overview.reservations) {
    const api::Reservation::Spec& spec = reservation->spec;
    table.add({{{reservation->meta.key.name.string(), Style::Strong}},
               {{format_time(spec.start)}},
               {{format_time(spec.end())}},
               {{std::to_string(reservation->status.nodes.size())}},
               {{spec.owners()}}});
  }
  page.table(table);
  page.gap();
}

void add_devices(const Overview& overview, Page& page) {
  if (overview.devices.empty()) return;
  Table table{.alignment = "lrrrr"};
  table.add_heading({"DEVICECLASS", "ALLOCATED", "HELD", "FREE", "UNAVAILABLE"});
  for (const cache::DeviceClassUsage& usage : overview.devices) {
    std::vector<Text> row{{{usage.device_class.string(), Style::Strong}}};
    for (const std::int64_t devices : {usage.allocated, usage.held, usage.free, usage.unavailable})
      row.push_back({{std::to_string(devices)}});
    table.add(std::move(row));
  }
  page.table(table);
  page.gap();
}

std::string describe_missing(const Caveats& caveats) {
  // Lacking one of these, a user is sure to want the role rather than the whole list.
  constexpr std::array<std::string_view, 4> chief{"workloads", "clusterqueues", "nodes", "pods"};
  std::vector<std::string_view> named(caveats.missing.begin(), caveats.missing.end());
  std::ranges::sort(named, {}, [&](std::string_view kind) { return std::pair(std::ranges::find(chief, kind), kind); });
  named.resize(std::min(named.size(), chief.size()));
  const std::size_t more = caveats.missing.size() - named.size();
  return fmt::format("you may not list {}{} across the cluster, as the ClusterRole berth-inspector does{}{}.",
                     fmt::join(named, ", "), more > 0 ? fmt::format(" and {} more kinds", more) : "",
                     caveats.without_daemon.empty() ? "" : ", and ", caveats.without_daemon);
}

}  // namespace

std::string as_text(const Overview& overview, std::size_t limit, Terminal terminal) {
  Page page(terminal);
  if (!overview.trees.empty()) {
    add_trees(overview, page);
  } else if (!overview.local_queues.empty()) {
    add_local_queues(overview, page);
  } else if (overview.caveats.missing.empty()) {
    page.paragraph({{"There are no ClusterQueues."}});
  }
  page.gap();
  add_devices(overview, page);
  add_reservations(overview, page);
  if (overview.knows_waiters) {
    add_holders(overview, limit, page);
    add_waiters(overview, limit, page);
  }
  add_out_of_time(overview, limit, page);
  add_caveats(overview.caveats, page);
  return page.string();
}

void add_caveats(const Caveats& caveats, Page& page) {
  Table table{.alignment = "ll"};
  if (!caveats.missing.empty()) {
    table.add({{{"Partial:", Style::Warning}}, {{describe_missing(caveats)}}});
  }
  for (const std::string& note : caveats.notes) table.add({{{"Note:", Style::Warning}}, {{note}}});
  if (!table.rows.empty()) page.gap();
  page.table(table);
}

}  // namespace berth::inspect
