#include "inspect/question.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>
#include <set>
#include <stdexcept>

#include "api/kinds/train_job.h"
#include "api/kueue/encode.h"
#include "inspect/stuck_jobs.h"

namespace berth::inspect {
namespace {

// A longer chain of owners is taken for a circle.
constexpr std::size_t most_owners = 16;

void refuse_queues(const Target& target) {
  const std::string version(api::kueue_version);
  for (const api::ApiResource& queue :
       {api::ApiResource{version, "ClusterQueue", "clusterqueues", {"cq"}},
        api::ApiResource{version, "LocalQueue", "localqueues", {"lq", "queue", "queues"}},
        api::ApiResource{version, "Cohort", "cohorts", {"co"}}}) {
    if (answers_to(queue, target.kind))
      throw BadQuestion(
          fmt::format("explain is for jobs, Workloads and pods. For a {}, see `berth queues`", queue.name));
  }
}

std::vector<api::OwnerReference> read_owners(api::ObjectMeta meta, const config::Configuration& config,
                                             const api::ClusterReader& reader) {
  std::vector<api::OwnerReference> owners;
  while (meta.controller && owners.size() < most_owners) {
    const api::OwnerReference owner = owners.emplace_back(*meta.controller);
    const std::string spelling = fmt::format("{}.{}", owner.kind.str(), api::group_of(owner.api_version.str()));
    const std::optional<api::ApiResource> resource = find_resource(spelling, config, reader);
    const api::ObjectKey key{meta.key.ns, owner.name};
    meta = {};
    if (resource) reader.get(resource->kind(), key, [&](Json object) { meta = api::decode_meta(object); });
  }
  return owners;
}

// A draft is checked later, with its file and line, so here a bad name only counts as none.
Name namespace_of(Json object, const Name& otherwise) {
  const Json metadata = object["metadata"];
  const bool is_named =
      metadata.is_object() && metadata["namespace"].is_text() && api::is_dns_label(metadata["namespace"].text());
  return is_named ? metadata["namespace"].name() : otherwise;
}

void add_runtime(std::string_view kind, Json object, const api::ClusterReader& reader, Question& question) {
  if (kind != "TrainJob") return;
  try {
    const api::ObjectKey key = api::TrainingRuntime::named_by(object, namespace_of(object, question.ns));
    if (std::optional<std::string> runtime = read_runtime(key, reader)) question.runtimes[key] = std::move(*runtime);
  } catch (const DecodeError&) {
    // The same error comes again when the job is decoded, where it can be put in its place.
    return;
  }
}

}  // namespace

Question Question::about(const Target& target, const Name& ns, const config::Configuration& config,
                         const api::ClusterReader& reader) {
  using enum api::ReadResult::Status;
  refuse_queues(target);
  const std::optional<api::ApiResource> resource = find_resource(target.kind, config, reader);
  if (!resource) throw BadQuestion(fmt::format("the cluster has no namespaced kind \"{}\"", target.kind));
  Question question{.ns = ns};
  api::Listing named{
      .kind = resource->kind(), .field_selector = "metadata.name=" + target.name, .take = [&](Json object) {
        question.objects.push_back({*resource, object.dump(), read_owners(api::decode_meta(object), config, reader)});
        add_runtime(resource->name, object, reader, question);
      }};
  if (ns.empty()) {
    reader.list({&named, 1});
  } else {
    named.result = reader.get(named.kind, {ns, target.name}, named.take);
  }
  if (named.result.status != Ok && named.result.status != NotFound) throw std::runtime_error(named.result.error);
  if (!question.objects.empty()) return question;
  throw BadQuestion(fmt::format("there is no {} named \"{}\" in {}", resource->name, target.name,
                                ns.empty() ? "any namespace" : "namespace " + ns.string()));
}

Question Question::about(std::vector<simulator::Manifest> drafts, const Name& ns, const api::ClusterReader& reader) {
  Question question{.drafts = std::move(drafts), .ns = ns};
  JsonParser parser;
  for (const simulator::Manifest& draft : question.drafts)
    add_runtime(draft.kind.str(), parser.parse(draft.json), reader, question);
  return question;
}

Question Question::decode(Json json) {
  const auto decode_owner = [](Json owner) {
    return api::OwnerReference{.kind = owner["kind"].name(), .name = owner["name"].name(), .uid = owner["uid"].name()};
  };
  const auto decode_object = [&](Json each) {
    return StoredObject{{each["apiVersion"].string(), each["kind"].string(), each["plural"].string(), {}},
                        each["json"].string(),
                        each["owners"].list(decode_owner)};
  };
  const auto decode_draft = [](Json each) {
    simulator::Manifest draft{each["file"].name(), each["apiVersion"].name(), each["kind"].name(),
                              each["json"].string(),
                              each["lines"].list([](Json line) { return static_cast<std::uint32_t>(line.integer()); })};
    if (draft.lines.empty()) each["lines"].reject("is required");
    return draft;
  };
  Question question{json["objects"].list(decode_object), json["drafts"].list(decode_draft), json["namespace"].name()};
  for (const Json each : json["runtimes"].items())
    question.runtimes[{each["namespace"].name(), each["name"].name()}] = each["json"].string();
  return question;
}

std::string Question::encode() const {
  nlohmann::json body{{"namespace", ns.str()}};
  for (const StoredObject& object : objects) {
    nlohmann::json& entry = body["objects"].emplace_back(nlohmann::json{{"apiVersion", object.resource.api_version},
                                                                        {"kind", object.resource.name},
                                                                        {"plural", object.resource.plural},
                                                                        {"json", object.json}});
    for (const api::OwnerReference& owner : object.owners)
      entry["owners"].push_back({{"kind", owner.kind.str()}, {"name", owner.name.str()}, {"uid", owner.uid.str()}});
  }
  for (const simulator::Manifest& draft : drafts) {
    body["drafts"].push_back({{"file", draft.file.str()},
                              {"apiVersion", draft.api_version.str()},
                              {"kind", draft.kind.str()},
                              {"json", draft.json},
                              {"lines", draft.lines}});
  }
  for (const auto& [key, json] : runtimes)
    body["runtimes"].push_back({{"namespace", key.ns.str()}, {"name", key.name.str()}, {"json", json}});
  return api::to_body(body);
}

Name Question::only_namespace() const {
  JsonParser parser;
  std::set<Name> all;
  for (const StoredObject& object : objects) all.insert(namespace_of(parse_leniently(parser, object.json), ns));
  for (const simulator::Manifest& draft : drafts) all.insert(namespace_of(parser.parse(draft.json), ns));
  if (all.size() > 1) return {};
  return all.empty() ? ns : *all.begin();
}

std::optional<std::string> Question::runtime(const api::ObjectKey& key) const {
  const auto found = runtimes.find(key);
  return found == runtimes.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace berth::inspect
