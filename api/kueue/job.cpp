#include "api/kueue/job.h"

#include <fmt/core.h>
#include <openssl/sha.h>

#include <algorithm>
#include <cctype>
#include <charconv>

#include "api/keys.h"

namespace berth::api {
namespace {

// How many indexes a list such as `1,3-5` names.
std::int64_t count_indexes(std::string_view list) {
  std::int64_t count = 0;
  while (!list.empty()) {
    const std::string_view interval = list.substr(0, list.find(','));
    list.remove_prefix(std::min(list.size(), interval.size() + 1));
    std::int32_t first = 0;
    const char* const dash = std::from_chars(interval.begin(), interval.end(), first).ptr;
    std::int32_t last = first;
    if (dash != interval.end()) std::from_chars(dash + 1, interval.end(), last);
    count += std::max<std::int64_t>(0, std::int64_t{last} - first + 1);
  }
  return count;
}

std::int32_t count_done(Json spec, Json status) {
  if (spec["completionMode"].text() != "Indexed") return status["succeeded"].int32();
  const std::int64_t done =
      count_indexes(status["completedIndexes"].text()) + count_indexes(status["failedIndexes"].text());
  return static_cast<std::int32_t>(std::min<std::int64_t>(done, spec["completions"].int32()));
}

std::optional<Ending> decode_ending(Json conditions) {
  for (const Json condition : conditions.items()) {
    const std::string_view type = condition["type"].text();
    if ((type == "Complete" || type == "Failed") && condition["status"].text() == "True") {
      return Ending{type == "Complete" ? "Succeeded" : "Failed", condition["message"].string()};
    }
  }
  return std::nullopt;
}

}  // namespace

Job Job::decode(Json json) {
  const Json annotations = json["metadata"]["annotations"];
  const Json spec = json["spec"];
  const Json status = json["status"];
  Job job{.meta = decode_meta(json),
          .suspended = spec["suspend"].boolean(),
          .parallelism = spec["parallelism"].int32(1),
          .completions = spec["completions"].optional_int32(),
          .min_parallelism = parse_positive(annotations[annotation::min_parallelism.str()].text()),
          .completions_follow_parallelism =
              parse_boolean(annotations[annotation::completions_equal_parallelism.str()].text()).value_or(false),
          .prebuilt_workload = annotations[label::prebuilt_workload.str()].name(),
          .gated_by = annotations[annotation::admission_gated_by.str()].name(),
          .stopping = annotations[annotation::stopping.str()].text() == "true",
          .has_start_time = static_cast<bool>(status["startTime"]),
          .active = status["active"].int32(),
          .ready = status["ready"].int32() + status["succeeded"].int32() +
                   static_cast<std::int32_t>(status["uncountedTerminatedPods"]["succeeded"].size()),
          .done = count_done(spec, status),
          .ending = decode_ending(status["conditions"])};
  if (job.prebuilt_workload.empty()) job.prebuilt_workload = job.meta.labels.get(label::prebuilt_workload);
  if (!job.ending) job.pod_template = PodTemplate::decode(spec["template"]);
  for (const std::string_view key : job_identity_labels) job.pod_template.amendable.labels.erase(key);
  return job;
}

Name Job::queue() const { return meta.labels.get(label::queue_name); }

Name Job::priority_class() const { return meta.labels.get(label::priority_class); }

std::optional<std::int32_t> Job::max_execution_seconds() const {
  return parse_positive(meta.labels.get(label::max_exec_time).str());
}

std::int32_t Job::count() const { return std::min(parallelism, completions.value_or(parallelism)); }

std::int32_t Job::remaining() const { return std::max(0, completions.value_or(parallelism) - done); }

std::optional<std::int32_t> parse_positive(std::string_view text) {
  std::int32_t value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc{} || end != text.end() || value <= 0) return std::nullopt;
  return value;
}

std::optional<bool> parse_boolean(std::string_view text) {
  using Spellings = std::array<std::string_view, 5>;
  if (std::ranges::count(Spellings{"true", "True", "TRUE", "t", "T"}, text) > 0 || text == "1") return true;
  if (std::ranges::count(Spellings{"false", "False", "FALSE", "f", "F"}, text) > 0 || text == "0") return false;
  return std::nullopt;
}

Name workload_name_for(const Kind& kind, const ObjectMeta& owner) {
  constexpr std::size_t longest_stem = 247;
  const std::size_t slash = kind.api_version.find('/');
  const std::string_view group = slash == std::string_view::npos ? "" : kind.api_version.substr(0, slash);
  const std::string identity = fmt::format("{}\n{}\n{}\n{}", kind.name, group, owner.key.name.str(), owner.uid.str());
  std::array<unsigned char, SHA_DIGEST_LENGTH> digest{};
  SHA1(reinterpret_cast<const unsigned char*>(identity.data()), identity.size(), digest.data());

  std::string stem = fmt::format("{}-{}", kind.name, owner.key.name.str()).substr(0, longest_stem);
  std::ranges::transform(stem, stem.begin(), [](unsigned char c) { return static_cast<char>(std::tolower(c)); });
  return fmt::format("{}-{:02x}{:02x}{:x}", stem, digest[0], digest[1], digest[2] >> 4U);
}

}  // namespace berth::api
