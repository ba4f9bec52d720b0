#pragma once

// From the ways in which kubectl lets a kind be spelled to where the API server serves it.

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "api/cluster_reader.h"
#include "api/meta.h"
#include "config/configuration.h"

namespace berth::inspect {

// `spelling` is such as `job`, `Jobs`, `jobs.batch`, `jobs.v1.batch` or a short name.
bool answers_to(const api::ApiResource& resource, std::string_view spelling);

// The kinds that Berth can queue.
std::vector<api::ApiResource> known_resources(const config::Configuration& config);

// A kind that Berth can queue, or else any namespaced kind that the API server serves.
std::optional<api::ApiResource> find_resource(std::string_view spelling, const config::Configuration& config,
                                              const api::ClusterReader& reader);

struct Target {
  std::string kind;
  std::string name;
};

// From `KIND/NAME` or `KIND NAME`. Empty for anything else.
std::optional<Target> parse_target(std::span<const std::string> words);

}  // namespace berth::inspect
