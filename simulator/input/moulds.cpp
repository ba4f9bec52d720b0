#include "simulator/input/moulds.h"

#include <fmt/core.h>

#include "api/keys.h"
#include "api/kinds/built_in.h"
#include "api/kinds/job.h"
#include "api/kueue/annotations.h"

namespace berth::simulator {
namespace {

constexpr std::size_t most_moulds = 4096;

void blank_first(std::string& json, std::string_view key, std::string_view value, std::string_view blank) {
  const std::size_t at = json.find(fmt::format(R"("{}":"{}")", key, value));
  if (at != std::string::npos) json.replace(at + key.size() + std::string_view(R"("":")").size(), value.size(), blank);
}

// None of the names holds a quotation mark.
std::string renamed(std::string_view json, const Moulds::Names& from, const Moulds::Names& to) {
  std::string out;
  out.reserve(json.size());
  for (std::size_t quote = json.find('"'); quote != std::string_view::npos; quote = json.find('"')) {
    std::string_view piece = json.substr(0, quote);
    for (const auto name : {&Moulds::Names::job, &Moulds::Names::uid, &Moulds::Names::workload}) {
      if (json.substr(0, quote) == from.*name) piece = to.*name;
    }
    out.append(piece).push_back('"');
    json.remove_prefix(quote + 1);
  }
  return out.append(json);
}

}  // namespace

std::optional<Moulds::Sample> Moulds::sample_of(const Object& object, Json json) {
  const api::Kind& kind = api::batch_job().kind();
  const std::string_view name = object.key.name.str();
  if (object.is_stored || object.controller || !object.manifest.is(kind) || !api::is_dns_label(name))
    return std::nullopt;
  const Name workload = api::workload_name_for(kind, {.key = object.key, .uid = object.uid});
  Sample sample{object.manifest.json, {std::string(name), object.uid.string(), workload.string()}};
  // A name's length may be what is wrong with it.
  blank_first(sample.rest, "name", name, std::string(name.size(), '*'));
  for (const std::string_view key : {api::annotation::submit_at, api::annotation::run_for}) {
    if (const Json time = json["metadata"]["annotations"][key]) blank_first(sample.rest, key, time.text(), "");
  }
  return sample;
}

std::optional<std::string> Moulds::cast(const Sample& sample) const {
  const auto found = by_rest_.find(sample.rest);
  if (found == by_rest_.end() || !found->second.is_proven) return std::nullopt;
  return renamed(found->second.workload, found->second.names, sample.names);
}

void Moulds::learn(Sample sample, std::string workload) {
  if (by_rest_.size() == most_moulds) by_rest_.clear();
  const auto [found, is_new] = by_rest_.try_emplace(std::move(sample.rest));
  Mould& mould = found->second;
  mould.is_proven = !is_new && renamed(mould.workload, mould.names, sample.names) == workload;
  if (!mould.is_proven) mould = {std::move(sample.names), std::move(workload)};
}

}  // namespace berth::simulator
