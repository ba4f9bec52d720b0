#include "controller/metrics/series_set.h"

#include <algorithm>

namespace berth::controller::metrics {

std::size_t SeriesSet::Hash::operator()(const Series& series) const {
  std::size_t hash = std::hash<const Metric*>{}(series.metric);
  for (const Name& label : series.labels) hash = mix_hash(hash, label.hash());
  return hash;
}

Reading& SeriesSet::open(const Metric& metric, const LabelValues& labels) {
  Series series{&metric, labels};
  if (readings_.size() >= limit_ && !readings_.contains(series)) {
    std::ranges::replace_if(series.labels, [](const Name& label) { return !label.empty(); }, Name("other"));
  }
  return readings_[std::move(series)];
}

void SeriesSet::observe(const Metric& metric, const LabelValues& labels, Duration time) {
  const double seconds = in_seconds(std::max(time, Duration{}));
  Reading& reading = open(metric, labels);
  reading.value += seconds;
  reading.buckets.resize(metric.bounds.size() + 1);
  ++reading.buckets[std::ranges::lower_bound(metric.bounds, seconds) - metric.bounds.begin()];
}

void SeriesSet::include(const SeriesSet& other, std::initializer_list<Name> first_labels) {
  for (const auto& [series, reading] : other) {
    LabelValues labels;
    const auto rest = std::ranges::copy(first_labels, labels.begin()).out;
    std::copy_n(series.labels.begin(), max_labels - first_labels.size(), rest);
    open(*series.metric, labels) = reading;
  }
}

const Reading* SeriesSet::find(const Metric& metric, const LabelValues& labels) const {
  const auto found = readings_.find({&metric, labels});
  return found == readings_.end() ? nullptr : &found->second;
}

}  // namespace berth::controller::metrics
