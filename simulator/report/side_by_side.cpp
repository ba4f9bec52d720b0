#include "simulator/report/side_by_side.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <optional>
#include <string>

#include "simulator/input/object.h"

namespace berth::simulator {
namespace {

using Figure = std::optional<double>;
using Format = std::function<std::string(double)>;

std::string as_count(double value) { return fmt::format("{:.0f}", value); }
std::string as_ratio(double value) { return fmt::format("{:.1f}", value); }
std::string as_time(double value) { return rough(Duration(std::llround(value))); }

// Such as `-2h21m`. A difference too small for the format to show is none.
std::string difference(const Figure& from, const Figure& to, const Format& format) {
  if (!from || !to) return {};
  const std::string size = format(std::abs(*to - *from));
  return size == format(0) ? "0" : (*to < *from ? "-" : "+") + size;
}

// The figures of one ClusterQueue, or of all. Each vector has an entry for each column, null if the column lacks it.
struct Section {
  std::vector<const JobTotals*> totals;
  std::map<api::FlavorResource, std::vector<const Use*>> uses{};
};

class FigureTable {
 public:
  explicit FigureTable(const Row& columns) : rows_{{"CLUSTERQUEUE", "FIGURE"}} {
    rows_.front().insert(rows_.front().end(), columns.begin(), columns.end());
    rows_.front().emplace_back("DIFFERENCE");
  }

  void add(std::string_view name, const Section& section) {
    section_ = name;
    add_waits(section.totals);
    for (const auto& [key, uses] : section.uses) add_use(key, uses);
  }

  std::vector<Row> rows() && { return std::move(rows_); }

 private:
  template <typename Source>
  void add_row(std::string label, const std::vector<const Source*>& columns, const auto& read, const Format& format) {
    Row& row = rows_.emplace_back(Row{section_, std::move(label)});
    std::vector<Figure> figures;
    for (const Source* column : columns) {
      figures.push_back(column == nullptr ? Figure() : Figure(std::invoke(read, *column)));
      row.push_back(figures.back().transform(format).value_or(""));
    }
    row.push_back(difference(figures[figures.size() - 2], figures.back(), format));
  }

  void add_waits(const std::vector<const JobTotals*>& totals) {
    const auto add_wait = [&](const char* label, Duration Waits::* figure) {
      const auto read = [&](const JobTotals& each) {
        return each.waits ? Figure(((*each.waits).*figure).count()) : Figure();
      };
      add_row(label, totals, read, as_time);
    };
    add_row("jobs", totals, &JobTotals::jobs, as_count);
    add_row("started", totals, &JobTotals::started, as_count);
    add_row("evictions", totals, &JobTotals::evictions, as_count);
    add_wait("mean wait", &Waits::mean);
    add_wait("median wait", &Waits::median);
    add_wait("p95 wait", &Waits::p95);
    add_wait("longest wait", &Waits::longest);
    add_row("slowdown", totals, &JobTotals::slowdown, as_ratio);
  }

  void add_use(const api::FlavorResource& key, const std::vector<const Use*>& uses) {
    const auto label = [&](std::string_view figure) {
      return fmt::format("{} {}: {}", key.flavor.str(), key.resource.str(), figure);
    };
    const auto as_amount = [&](double value) {
      return api::format_amount(key.resource, static_cast<api::Total>(value));
    };
    add_row(label("quota"), uses, &Use::quota, as_amount);
    add_row(label("peak use"), uses, &Use::peak, as_amount);
    add_row(label("mean use"), uses, &Use::mean, [&](double value) { return format_mean(key.resource, value); });
    add_row(label("of quota"), uses, &Use::percent_of_quota, as_percent);
  }

  std::vector<Row> rows_;
  std::string section_;
};

constexpr std::string_view all_queues = "(all)";

}  // namespace

std::vector<Row> beside_the_record(const SimulationResult& replayed) {
  FigureTable table({"RECORDED", "REPLAYED"});
  table.add(all_queues, {{&replayed.recorded, &replayed.queued}});
  for (const QueueOutcome& queue : replayed.queues) table.add(queue.name.str(), {{&queue.recorded, &queue.totals}});
  return std::move(table).rows();
}

std::vector<Row> side_by_side(const Comparison& comparison) {
  const auto& [as_it_is, changed, change] = comparison;
  Row columns{"AS IT IS", "CHANGED"};
  Section all{{&as_it_is.queued, &changed.queued}};
  if (as_it_is.replay) {
    columns.insert(columns.begin(), "RECORDED");
    all.totals.insert(all.totals.begin(), &as_it_is.recorded);
  }

  std::map<std::string_view, Section, decltype(&in_natural_order)> queues(in_natural_order);
  const std::size_t width = columns.size();
  const auto fill = [&](const QueueOutcome& queue, std::size_t column) -> Section& {
    Section& section = queues[queue.name.str()];
    section.totals.resize(width);
    section.totals[column] = &queue.totals;
    for (const Use& use : queue.uses) section.uses.try_emplace(use.key, width).first->second[column] = &use;
    return section;
  };
  for (const QueueOutcome& queue : as_it_is.queues) {
    Section& section = fill(queue, width - 2);
    if (as_it_is.replay) section.totals.front() = &queue.recorded;
  }
  for (const QueueOutcome& queue : changed.queues) fill(queue, width - 1);

  FigureTable table(columns);
  table.add(all_queues, all);
  for (const auto& [name, section] : queues) table.add(name, section);
  return std::move(table).rows();
}

}  // namespace berth::simulator
