#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "api/meta.h"
#include "base/json.h"
#include "config/configuration.h"

namespace berth::lifecycle {

// A write that the API server asks a webhook about. The string views and JSON last only for the call.
struct AdmissionRequest {
  enum class Operation : std::uint8_t { Create, Update, Delete };

  Operation operation = Operation::Create;
  // Such as `Job`.
  std::string_view kind;
  std::string_view subresource;
  std::string_view user;
  // The namespace is set even if the object omits it. The name is empty for an object with `generateName`.
  api::ObjectKey key;
  // Absent on Delete.
  Json object;
  // Absent on Create.
  Json old_object;
};

struct AdmissionResponse {
  // Any problem denies the write, with code 403 as in Kueue. The problems are joined into the message.
  std::vector<std::string> problems;
  std::vector<std::string> warnings;
  // A JSON patch, or empty. Only for a mutating webhook, and ignored on a denial.
  std::string patch;
};

inline const Name default_queue_name = "default";

// The settings that decide whether the objects of one namespace are queued.
struct NamespaceSettings {
  bool queues_unlabelled(const config::Configuration& config) const {
    return managed && (has_default_queue || config.manage_jobs_without_queue_name);
  }

  // Whether `managedJobsNamespaceSelector` matches the namespace.
  bool managed = false;
  bool has_default_queue = false;
};

// A webhook's view of the cluster, beyond the object in the request.
struct WebhookContext {
  NamespaceSettings ns;
  // The object descends from a queued job, whose Workload counts its pods.
  bool has_queued_ancestor = false;
  // The object's controller is a job that may be queued for it, so the object gets no default queue.
  bool belongs_to_job = false;

  // For a job: RBAC did not let Berth list its kind.
  bool is_forbidden = false;
  // For a job: the cluster serves the version of its kind that Berth queues.
  bool is_served = false;
  // For a job that no Workload above it counts: the queue of the nearest owning job that has one.
  Name inherited_queue{};

  // For a parent of gated pods: its template names a Workload that holds quota, which then counts its pods.
  bool names_a_reserving_workload = false;
};

// A webhook runs on the serving thread, so it may read only what is immutable, and takes neither the context nor the
// cache lock. A DecodeError that it throws becomes a denial with that message.
using Webhook = std::function<AdmissionResponse(const AdmissionRequest&)>;

// By URL path.
using WebhookRoutes = std::map<std::string, Webhook, std::less<>>;

}  // namespace berth::lifecycle
