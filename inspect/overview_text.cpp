#include <fmt/format.h>

#include <algorithm>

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

void add_line(std::span<const Waiter> line, const Overview& overview, std::size_t limit, Table& table) {
  const std::size_t shown = limit == 0 ? line.size() : std::min(limit, line.size());
  for (const Waiter& waiter : line.first(shown)) {
    table.add({{{waiter.cluster_queue.empty() ? "-" : waiter.cluster_queue.string(),
                 &waiter == line.data() ? Style::Strong : Style::Faint}},
               {{waiter.place ? std::to_string(*waiter.place) : "-"}},
               {{overview.ns.empty() ? waiter.job.key.ns.string() : ""}},
               {{waiter.job.spelled(), Style::Accent}},
               {{std::to_string(waiter.priority)}},
               {{brief(overview.now - waiter.since)}},
               {{waiter.standing.why.message(cache::PendingReason::Style::Briefest)}}});
  }
  if (shown < line.size())
    table.add_across({{fmt::format("… and {} more: --limit 0 lists all", line.size() - shown), Style::Faint}});
}

void add_waiters(const Overview& overview, std::size_t limit, Page& page) {
  const std::string where = overview.ns.empty() ? "" : " in namespace " + overview.ns.string();
  if (overview.waiters.empty()) {
    page.paragraph({{fmt::format("Nothing waits{}.", where)}});
  } else {
    page.paragraph({{"Waiting" + where, Style::Strong}});
    Table table{.alignment = "lrllrrl"};
    table.add_heading({"QUEUE", "#", overview.ns.empty() ? "NAMESPACE" : "", "NAME", "PRIORITY", "AGE", "CAUSE"});
    for (std::span<const Waiter> rest = overview.waiters; !rest.empty();) {
      const auto end =
          std::ranges::find_if(rest, [&](const Waiter& each) { return each.cluster_queue != rest[0].cluster_queue; });
      add_line({rest.begin(), end}, overview, limit, table);
      rest = {end, rest.end()};
    }
    page.table(table);
  }
  if (overview.waiters_elsewhere > 0)
    page.paragraph(
        {{fmt::format("{} waiting in other namespaces: -A lists them.", overview.waiters_elsewhere), Style::Faint}});
}

void add_out_of_time(const Overview& overview, std::size_t limit, Page& page) {
  if (overview.out_of_time.empty()) return;
  std::vector<std::string> names;
  for (const ObjectName& job : overview.out_of_time) {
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
  if (overview.knows_waiters) add_waiters(overview, limit, page);
  add_out_of_time(overview, limit, page);
  add_caveats(overview.caveats, page);
  return page.string();
}

void add_caveats(const Caveats& caveats, Page& page) {
  Table table{.alignment = "ll"};
  if (!caveats.missing.empty()) {
    table.add(
        {{{"Partial:", Style::Warning}},
         {{fmt::format("RBAC does not let you list these across the cluster: {}. The ClusterRole berth-inspector does.",
                       fmt::join(caveats.missing, ", "))}}});
  }
  for (const std::string& note : caveats.notes) table.add({{{"Note:", Style::Warning}}, {{note}}});
  if (!table.rows.empty()) page.gap();
  page.table(table);
}

}  // namespace berth::inspect
