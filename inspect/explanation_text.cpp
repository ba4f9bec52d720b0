#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "inspect/render.h"
#include "scheduler/preemption/victims.h"

namespace berth::inspect {
namespace {

using api::format_amount;
using api::Total;
using When = Explanation::StartEstimate::When;

constexpr std::size_t paragraph_indent = 2;
constexpr std::size_t most_named_nodes = 4;
constexpr std::size_t most_rows = 12;

Span phrase_of(const Explanation& item) {
  const auto either = [&](const char* is, const char* would) { return item.submitted ? is : would; };
  switch (item.verdict.state) {
    case State::NotQueued: return {either("is not queued", "would not be queued")};
    case State::Waiting: return {either("is waiting", "would wait"), Style::Warning};
    case State::Preempting: return {either("is preempting", "would preempt, and then start"), Style::Warning};
    case State::CanStart: return {either("can start now", "would start now"), Style::Good};
    case State::QuotaReserved: return {"has quota, and waits for checks", Style::Warning};
    case State::Admitted: return {"is admitted", Style::Good};
    case State::Evicted: return {"is evicted", Style::Bad};
    case State::Deactivated: return {either("is deactivated", "would not be queued"), Style::Bad};
    case State::Finished: return {"has finished"};
    case State::Unknown: return {"cannot be judged in full", Style::Warning};
    case State::Gated: return {either("is gated", "would be gated"), Style::Warning};
    case State::Unschedulable: return {either("fits on no node", "would fit on no node"), Style::Bad};
    case State::Bound: return {either("is bound", "would be bound"), Style::Good};
  }
  std::unreachable();
}

std::string joined(const std::vector<Name>& names, std::string_view separator) {
  std::string text;
  for (const Name& name : names) text += fmt::format("{}{}", text.empty() ? "" : separator, name.str());
  return text;
}

// From sorted names: `n1 ×2, n2 and 7 more`.
std::string some_of(std::span<const Name> nodes) {
  std::vector<std::string> parts;
  while (!nodes.empty()) {
    const auto copies = static_cast<std::size_t>(std::ranges::upper_bound(nodes, nodes[0]) - nodes.begin());
    parts.push_back(copies == 1 ? nodes[0].string() : fmt::format("{} ×{}", nodes[0].str(), copies));
    nodes = nodes.subspan(copies);
  }
  const std::size_t shown = std::min(parts.size(), most_named_nodes);
  const std::string more = shown < parts.size() ? fmt::format(" and {} more", parts.size() - shown) : "";
  return fmt::format("{}{}", fmt::join(std::span(parts).first(shown), ", "), more);
}

std::string_view plain_reason(const Name& reason) {
  namespace preempted = scheduler::preempted;
  if (reason == preempted::in_queue) return "outranked in its queue";
  if (reason == preempted::by_fair_sharing) return "its queue has more than a fair share";
  if (reason == preempted::by_reclamation || reason == preempted::while_borrowing) return "its queue borrows";
  return "its pod priority is lower";
}

Span verdict_on(const QuotaSum& sum, Total own) {
  const auto show = [&](Total amount) { return format_amount(sum.resource, amount); };
  if (sum.needed <= own) return {"✓ enough quota", Style::Good};
  if (sum.needed <= sum.available) return {"✓ enough quota by borrowing " + show(sum.needed - own), Style::Good};
  if (sum.needed > sum.ceiling) return {"✗ can never have more than " + show(sum.ceiling), Style::Bad};
  const Total lent = std::max<Total>(0, sum.nominal - sum.used - own - sum.kept);
  return {fmt::format("✗ {} short{}{}", show(sum.needed - sum.available),
                      lent > 0 ? fmt::format(", {} lent out", show(lent)) : "",
                      sum.kept > 0 ? fmt::format(", {} kept for others", show(sum.kept)) : ""),
          Style::Bad};
}

class Writer {
 public:
  Writer(const Explanation& item, Time now, Page& page) : item_(item), now_(now), page_(page) {}

  void write() && {
    Text headline{{fmt::format("{} {} ", item_.object_name.kind, item_.object_name.key.string()), Style::Strong},
                  phrase_of(item_)};
    if (item_.since && item_.verdict.state != State::CanStart) {
      const std::string age = brief(now_ - *item_.since);
      headline.push_back(
          {item_.verdict.state == State::Finished ? " (" + age + " ago)" : " (for " + age + ")", Style::Faint});
    }
    page_.paragraph(headline);
    using enum cache::PendingReason::Style;
    // The table of nodes, if there is one, has the counts.
    const std::optional<cache::PendingReason>& why = item_.verdict.why;
    const std::string message = why ? why->message(item_.nodes.empty() ? Brief : Briefest) : item_.verdict.message;
    if (!message.empty()) page_.paragraph({{message}}, paragraph_indent);
    if (why && !why->cure().empty())
      page_.paragraph({{fmt::format("{}.", why->cure()), Style::Accent}}, paragraph_indent);
    for (const std::string& remark : item_.remarks) page_.paragraph({{remark, Style::Faint}}, paragraph_indent);

    if (item_.queueing) add_queueing(*item_.queueing);
    if (item_.place) add_place(*item_.place);
    add_placements();
    add_victims();
    if (item_.start) add_start(*item_.start);
    if (item_.ends) fact("Ends", {{"by " + moment(*item_.ends)}, {", at its time limit", Style::Faint}});
    if (!facts_.rows.empty()) page_.gap();
    page_.table(facts_, paragraph_indent);

    if (!item_.quota.empty()) add_quota();
    for (const NodeFitReport& report : item_.nodes) add_nodes(report);
  }

 private:
  // A name that repeats is written once.
  void fact(std::string_view name, Text value) {
    facts_.add({{{std::string(std::exchange(last_fact_, name) == name ? "" : name), Style::Faint}}, std::move(value)});
  }

  std::string moment(Time time) const {
    return format_time(time) + (time > now_ ? fmt::format(", in {}", brief(time - now_)) : "");
  }

  std::string name_of(const ObjectName& other) const {
    if (other.is_hidden()) return "work of another namespace";
    return other.spelled() + (other.key.ns == item_.object_name.key.ns ? "" : " in " + other.key.ns.string());
  }

  std::string prefix_for(const Name& pod_set) const {
    return item_.queueing && item_.queueing->pod_sets.size() > 1 ? pod_set.string() + ": " : "";
  }

  void add_queueing(const Explanation::Queueing& facts) {
    if (item_.submitted && item_.object_name.kind != api::Workload::kind.name)
      fact("Workload", {{facts.workload.string()}});
    Text queue{{facts.local_queue.empty() ? "none" : facts.local_queue.string()}};
    if (!facts.cluster_queue.empty())
      queue.insert(queue.end(), {{" → ClusterQueue ", Style::Faint}, {facts.cluster_queue.string()}});
    if (!facts.cohorts.empty())
      queue.insert(queue.end(), {{" in cohort ", Style::Faint}, {joined(facts.cohorts, "/")}});
    fact("Queue", std::move(queue));
    fact("Priority", {{std::to_string(facts.priority)}});
    for (const Explanation::PodSetCharge& set : facts.pod_sets) {
      std::vector<std::string> amounts;
      for (const auto& [resource, amount] : set.requests)
        amounts.push_back(fmt::format("{} {}", format_amount(resource, amount), resource.str()));
      fact("Asks for", {{prefix_for(set.name) + counted(set.count, "pod")},
                        {set.min_count ? fmt::format(" (at least {})", *set.min_count) : ""},
                        {amounts.empty() ? "" : (set.count == 1 ? " with" : ", each with"), Style::Faint},
                        {fmt::format(" {}", fmt::join(amounts, ", "))}});
    }
  }

  void add_place(const Explanation::QueuePosition& place) {
    fact("In line", {{fmt::format("{} of {}", ordinal(place.position), place.length)},
                     {fmt::format(" ({})", place.order), Style::Faint}});
    if (place.position == 1) return;
    if (place.ahead.empty())
      return fact("Behind",
                  {{counted(static_cast<std::int64_t>(place.position) - 1, "Workload") + " of other namespaces"}});
    std::vector<std::string> names;
    for (const ObjectName& other : place.ahead) names.push_back(name_of(other));
    const std::size_t more = place.position - 1 - names.size();
    fact("Behind", {{fmt::format("{}", fmt::join(names, ", ")), Style::Accent},
                    {more > 0 ? fmt::format(" and {} more", more) : ""}});
  }

  void add_placements() {
    const bool planned = item_.start && item_.verdict.state != State::Bound;
    for (const Explanation::PodSetPlacement& placement : item_.placements) {
      Text text{{prefix_for(placement.pod_set) + counted(placement.pods, "pod")}};
      if (!placement.flavors.empty())
        text.insert(text.end(), {{" in flavor ", Style::Faint}, {joined(placement.flavors, " and ")}});
      const bool some = std::cmp_less(placement.nodes.size(), placement.pods);
      if (!placement.nodes.empty())
        text.insert(text.end(),
                    {{some ? fmt::format(", {} of them on ", placement.nodes.size()) : ", on ", Style::Faint},
                     {some_of(placement.nodes)}});
      fact(planned ? "Gets" : "Has", std::move(text));
    }
  }

  void add_victims() {
    if (!item_.no_victims.empty()) fact("Preempts", {{"nobody"}, {": " + item_.no_victims, Style::Faint}});
    const std::size_t shown = std::min(item_.victims.size(), most_rows);
    for (const Explanation::ReportedVictim& victim : std::span(item_.victims).first(shown)) {
      const std::string queue = victim.cluster_queue.empty() ? "" : fmt::format(" in {}", victim.cluster_queue.str());
      fact("Preempts",
           {{name_of(victim.object_name), Style::Accent},
            {fmt::format(" (priority {}{}): {}", victim.priority, queue, plain_reason(victim.reason)), Style::Faint},
            {victim.evicted ? ". It is stopping" : "", Style::Faint}});
    }
    if (shown < item_.victims.size()) fact("Preempts", {{fmt::format("and {} more", item_.victims.size() - shown)}});
  }

  void add_start(const Explanation::StartEstimate& start) {
    if (start.when != When::Unknown || !start.expected) fact("Starts", describe(start));
    if (start.expected)
      fact("Expected",
           {{"around " + moment(*start.expected)}, {", which is an estimate and no promise", Style::Faint}});
  }

  Text describe(const Explanation::StartEstimate& start) const {
    switch (start.when) {
      case When::Now: return {{"now", Style::Good}};
      case When::AfterEvictions: return {{"as soon as the pods that are in its way have stopped", Style::Good}};
      case When::By:
        return {{"by " + moment(start.time.value()), Style::Good}, {", going by time limits", Style::Faint}};
      case When::NotBefore:
        return {{"later than " + moment(start.time.value())}, {", going by time limits", Style::Faint}};
      case When::Unknown: return {{"no estimate"}, {": what it waits for has no known end", Style::Faint}};
      case When::Never:
        return {{"not as things stand", Style::Bad}, {": it would not fit even if nothing else ran", Style::Faint}};
    }
    std::unreachable();
  }

  void add_quota() {
    page_.gap();
    const bool several = item_.queueing.value().pod_sets.size() > 1;
    page_.paragraph({{"Quota", Style::Strong}, {several ? " for all its pod sets in one flavor" : "", Style::Faint}});
    const bool borrows = !item_.queueing->cohorts.empty();
    Table table{.alignment = "llrrrrrl"};
    table.add_heading({"FLAVOR", "RESOURCE", "NEEDS", "QUOTA", "USED", "FREE", borrows ? "TO BORROW" : ""});
    for (const FlavorFitReport& report : item_.quota) {
      std::string flavor = report.flavor.empty() ? "-" : report.flavor.string();
      for (const QuotaSum& sum : report.sums) {
        const auto cell = [&](Total amount) { return Text{{format_amount(sum.resource, amount)}}; };
        const Total own = std::clamp<Total>(sum.nominal - sum.used, 0, sum.available);
        const Span verdict =
            report.flavor.empty() ? Span{"✗ the ClusterQueue has no quota for it", Style::Bad} : verdict_on(sum, own);
        table.add({{{std::exchange(flavor, {})}},
                   {{sum.resource.string()}},
                   cell(sum.needed),
                   cell(sum.nominal),
                   cell(sum.used),
                   cell(own),
                   borrows ? cell(sum.available - own) : Text(),
                   {verdict}});
      }
      for (const std::string& mismatch : report.mismatches)
        table.add({{{std::exchange(flavor, {})}}, {}, {}, {}, {}, {}, {}, {{"✗ " + mismatch, Style::Bad}}});
    }
    page_.table(table, paragraph_indent);
  }

  void add_nodes(const NodeFitReport& report) {
    page_.gap();
    const Rejections& found = report.rejections;
    const std::string flavor = report.flavor.empty() ? "" : " for flavor " + report.flavor.string();
    // Within a required topology, the pods fit all together or not at all.
    const std::string room = report.fitting == 0 && !found.passing.empty()
                                 ? fmt::format("no room for its {} together", counted(report.pods, "pod"))
                                 : fmt::format("room for {} of {}", report.fitting, counted(report.pods, "pod"));
    page_.paragraph({{"Nodes" + flavor, Style::Strong},
                     {item_.queueing ? "  " + prefix_for(report.pod_set) + room : "",
                      report.fitting < report.pods ? Style::Bad : Style::Good}});
    if (!found.refusal.empty()) return page_.paragraph({{found.refusal, Style::Bad}}, paragraph_indent);
    if (found.passing.empty() && found.rows.empty())
      return page_.paragraph({{"The cluster has no nodes.", Style::Bad}}, paragraph_indent);

    Table table{.alignment = "rll"};
    const auto add = [&](const std::vector<Name>& nodes, Text why) {
      table.add({{{std::to_string(nodes.size()), Style::Strong}}, std::move(why), {{some_of(nodes), Style::Faint}}});
    };
    if (!found.passing.empty()) add(found.passing, {{"✓ ", Style::Good}, {"every filter passed"}});
    const std::size_t shown = std::min(found.rows.size(), most_rows);
    for (const auto& row : std::span(found.rows).first(shown)) add(row.nodes, {{"✗ ", Style::Bad}, {reason_of(row)}});
    if (shown < found.rows.size())
      table.add_across({{fmt::format("… and {} more reasons", found.rows.size() - shown), Style::Faint}});
    page_.table(table, paragraph_indent);
  }

  static std::string reason_of(const Rejections::Reason& row) {
    constexpr std::string_view subject = "node(s) ";
    if (!row.shortage) return row.reason.substr(row.reason.starts_with(subject) ? subject.size() : 0);
    const auto& [resource, needed, most_free, in_use, request] = *row.shortage;
    const std::string what =
        request.empty() ? resource.string() : fmt::format("{} for request {}", resource.str(), request.str());
    return fmt::format("{} {}: {} needed, at most {} {}", in_use ? "short of" : "too small for", what,
                       format_amount(resource, needed), format_amount(resource, most_free), in_use ? "free" : "in all");
  }

  const Explanation& item_;
  Time now_;
  Page& page_;
  Table facts_{.alignment = "ll"};
  std::string_view last_fact_;
};

}  // namespace

std::string as_text(const Explanations& explanations, Terminal terminal) {
  Page page(terminal);
  for (const Explanation& item : explanations.items) {
    page.gap();
    Writer(item, explanations.now, page).write();
  }
  add_caveats(explanations.caveats, page);
  return page.string();
}

}  // namespace berth::inspect
