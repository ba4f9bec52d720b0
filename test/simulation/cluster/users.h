#pragma once

#include <string>

#include "test/simulation/cluster/administrator.h"
#include "test/simulation/cluster/groups.h"
#include "test/simulation/cluster/services.h"
#include "test/simulation/cluster/submissions.h"

namespace berth::simulation {

// Submit Jobs, pod groups, services and pods, and edit, resize and delete them.
class Users {
 public:
  Users(World& world, const Webhooks& webhooks, const Administrator& administrator);

  void submit();
  void meddle();
  // Changes the size of an elastic Job that runs, if there is one.
  void rescale();
  // Does nothing unless it is a Job, a Workload or a pod.
  void meddle_with(const Object& object);
  // Reactivates every Workload that is inactive.
  void relent();
  // Deletes what would never end.
  void end_services() { services_.end_all(); }

 private:
  Submission draw_submission(std::string ns);
  void submit_job(const std::string& name, const Submission& submission);
  void submit_service(Submission submission);
  void submit_group(const Submission& submission);
  void upset(const Job& job);
  void upset(const Workload& workload);
  void upset(const Pod& pod);
  void grow(const Pod& pod);

  void edit(const Job& job, std::string patch);
  void remove(const Object& object);
  void set_active(const Workload& workload, bool active);
  std::string new_name(std::string_view stem) { return std::string(stem) + std::to_string(++names_used_); }

  World& world_;
  const Webhooks& webhooks_;
  const Administrator& administrator_;
  Habits habits_;
  Groups groups_;
  Services services_;
  int names_used_ = 0;
};

}  // namespace berth::simulation
