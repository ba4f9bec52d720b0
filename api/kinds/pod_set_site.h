#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "api/kinds/job.h"
#include "api/kinds/job_kind.h"
#include "api/kueue/pod_template.h"
#include "api/kueue/topology.h"

namespace berth::api {

// One pod set of one object, valid while that object's JSON is. Its methods throw DecodeError with the field's path.
struct PodSetSite {
  Scope scope() const { return {job, item, item_path, name.str()}; }
  bool is_paused() const { return holds(rule->paused, scope()); }
  std::int32_t count() const;
  // The template that the pods will be made from, as JSON. Empty if that is the one which is written.
  std::string completed_template() const;
  OperatorMarks marks() const;
  Ranks ranks() const;

  const PodSetRule* rule = nullptr;
  Json job;
  Json item;
  std::string item_path;
  Name name;
  // The template, which may be absent, and its place: for messages, and as a JSON pointer.
  Json written;
  std::string path;
  std::string pointer;
  std::string scheduler_name_pointer;
  // For a kind that is rendered: holds `job`, which is then the rendered object.
  std::shared_ptr<JsonParser> rendering;
};

// In the order of the Workload's pod sets. It reads only what it takes to find them. Throws DecodeError.
//
// A rendered entry's `origin` says where in the job itself it comes from: `path` for messages, the pointers `admission`
// and `schedulerName`, and as `unwritten` what must be there before an admission can be.
std::vector<PodSetSite> find_pod_sets(const JobKind& kind, Json job, Runtime runtime = {});

}  // namespace berth::api
