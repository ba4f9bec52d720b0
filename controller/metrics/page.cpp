#include "controller/metrics/page.h"

#include <algorithm>
#include <ctime>
#include <filesystem>
#include <fstream>
#include <limits>
#include <map>
#include <sstream>
#include <utility>

#include <prometheus/text_serializer.h>
#include <sys/resource.h>
#include <unistd.h>

#include "controller/metrics/own.h"

namespace berth::controller::metrics {
namespace {

using prometheus::ClientMetric;
using Row = const std::pair<const Series, Reading>*;

prometheus::MetricType type_of(const Metric& metric) {
  switch (metric.type) {
    case Metric::Type::Counter: return prometheus::MetricType::Counter;
    case Metric::Type::Gauge: return prometheus::MetricType::Gauge;
    case Metric::Type::Histogram: return prometheus::MetricType::Histogram;
  }
  std::unreachable();
}

std::vector<ClientMetric::Label> labels_of(const Series& series, ReplicaRole role) {
  const Metric& metric = *series.metric;
  std::vector<ClientMetric::Label> labels;
  for (std::size_t i = 0; i < max_labels && !metric.labels[i].empty(); ++i) {
    labels.push_back({std::string(metric.labels[i]), series.labels[i].string()});
  }
  if (!metric.name.starts_with("process_")) labels.push_back({"replica_role", std::string(to_string(role))});
  std::sort(labels.begin(), labels.end());
  return labels;
}

ClientMetric::Histogram histogram_of(const Metric& metric, const Reading& reading) {
  ClientMetric::Histogram histogram{.sample_sum = reading.value};
  for (std::size_t i = 0; i < reading.buckets.size(); ++i) {
    histogram.sample_count += reading.buckets[i];
    const double bound = i < metric.bounds.size() ? metric.bounds[i] : std::numeric_limits<double>::infinity();
    histogram.bucket.push_back({histogram.sample_count, bound});
  }
  return histogram;
}

prometheus::MetricFamily family_of(std::vector<Row> rows, ReplicaRole role) {
  std::sort(rows.begin(), rows.end(), [](Row left, Row right) { return left->first.labels < right->first.labels; });
  const Metric& metric = *rows.front()->first.metric;
  prometheus::MetricFamily family{
      .name = std::string(metric.name), .help = std::string(metric.help), .type = type_of(metric)};
  for (const Row row : rows) {
    const auto& [series, reading] = *row;
    // The family's type says which of the three is written.
    family.metric.push_back({.label = labels_of(series, role),
                             .counter = {reading.value},
                             .gauge = {reading.value},
                             .histogram = histogram_of(metric, reading)});
  }
  return family;
}

}  // namespace

std::string render_page(const Collected& snapshot) {
  std::map<std::string_view, std::vector<Row>> by_name;
  for (const auto& row : snapshot.series_set) by_name[row.first.metric->name].push_back(&row);
  std::ostringstream page;
  for (auto& [name, rows] : by_name) {
    prometheus::TextSerializer().Serialize(page, {family_of(std::move(rows), snapshot.role)});
  }
  return std::move(page).str();
}

void read_process(SeriesSet& series_set) {
  series_set.set(own::cpu, {}, static_cast<double>(std::clock()) / CLOCKS_PER_SEC);
  double mapped_pages = 0;
  double resident_pages = 0;
  if (std::ifstream("/proc/self/statm") >> mapped_pages >> resident_pages) {
    series_set.set(own::memory, {}, resident_pages * static_cast<double>(sysconf(_SC_PAGESIZE)));
  }
  if (rlimit limit{}; getrlimit(RLIMIT_NOFILE, &limit) == 0) {
    series_set.set(own::max_files, {}, static_cast<double>(limit.rlim_cur));
  }
  std::error_code error;
  const std::filesystem::directory_iterator files("/proc/self/fd", error);
  if (!error) series_set.set(own::open_files, {}, static_cast<double>(std::distance(files, {})));
}

}  // namespace berth::controller::metrics
