#include <fmt/format.h>

#include <algorithm>

#include "inspect/render.h"

namespace berth::inspect {
namespace {

constexpr std::size_t most_named_objects = 5;

std::string objects_of(const Finding& finding) {
  const std::span all = finding.objects;
  const std::string named = fmt::format("{}", fmt::join(all.first(std::min(all.size(), most_named_objects)), ", "));
  return all.size() <= most_named_objects ? named
                                          : fmt::format("{} and {} more", named, all.size() - most_named_objects);
}

}  // namespace

std::string as_text(const ClusterCheck& check, Terminal terminal) {
  Page page(terminal);
  for (const Finding& finding : check.findings) {
    const bool breaks = finding.severity == Finding::Severity::Breaks;
    Table table{.alignment = "ll"};
    table.add({{breaks ? Span{"Breaks: ", Style::Bad} : Span{"Changes:", Style::Warning}},
               {{objects_of(finding), Style::Strong}}});
    table.add({{}, {{finding.difference}}});
    table.add({{{"Do:", Style::Accent}}, {{finding.remedy}}});
    page.table(table);
    page.gap();
  }
  const auto breaking = std::ranges::count(check.findings, Finding::Severity::Breaks, &Finding::severity);
  page.paragraph({{fmt::format("{} to settle before switching, and {} to know of. Nothing was written.", breaking,
                               std::ssize(check.findings) - breaking)}});
  add_caveats(check.caveats, page);
  return page.string();
}

}  // namespace berth::inspect
