#pragma once

#include <string>
#include <vector>

#include "test/simulation/berth/deployment.h"
#include "test/simulation/cluster/administrator.h"
#include "test/simulation/cluster/submissions.h"

namespace berth::simulation {

// Submit Jobs, pod groups and pods, and edit and delete them. They replace a group's lost pods, as its operator would.
class Users final : public StandIn {
 public:
  Users(World& world, const Deployment& berth, const Administrator& administrator);

  void submit();
  void meddle();
  // Does nothing unless it is a Job, a Workload or a pod.
  void meddle_with(const Object& object);
  // Reactivates every Workload that is inactive.
  void relent();

 private:
  struct Group {
    std::string name;
    int size = 0;
    Submission submission;
  };

  bool notice(const Change& change) override { return !change.object().label(group_label).empty(); }
  void sync() override;
  // False once the group is over.
  bool keep_whole(const Group& group);

  Submission draw_submission(std::string ns);
  void submit_job(const std::string& name, const Submission& submission);
  void upset(const Job& job);
  void upset(const Workload& workload);
  void upset(const Pod& pod);
  void abandon_group();

  // These two do nothing while the webhooks cannot be reached.
  void create(const Key& key, const std::string& object);
  void edit(const Job& job, std::string patch);
  void remove(const Object& object);
  void set_active(const Workload& workload, bool active);
  std::string new_name(std::string_view stem) { return std::string(stem) + std::to_string(++names_used_); }

  const Deployment& berth_;
  const Administrator& administrator_;
  std::vector<Group> groups_;
  int names_used_ = 0;
};

}  // namespace berth::simulation
