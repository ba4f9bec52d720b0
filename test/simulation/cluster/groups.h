#pragma once

#include <string>
#include <vector>

#include "test/simulation/berth/webhooks.h"
#include "test/simulation/cluster/stand_in.h"
#include "test/simulation/cluster/submissions.h"

namespace berth::simulation {

// The operator of pod groups: makes their pods, and replaces those that are lost.
class Groups final : public StandIn {
 public:
  // The roles of one group differ only in their requests and their pods' priority.
  struct Role {
    std::string_view name;
    int size = 0;
    Submission submission;
  };

  Groups(World& world, const Webhooks& webhooks) : StandIn(world), webhooks_(webhooks) {}

  void add(std::string name, std::vector<Role> roles);
  // Deletes the pods of the oldest, which may then start afresh under the same name.
  void abandon_one(Actor user);

 private:
  struct Group {
    std::string name;
    std::vector<Role> roles;
  };

  bool notice(const Change& change) override { return !change.object().label(group_label).empty(); }
  void sync() override;
  // False once the group is over.
  bool keep_whole(const Group& group);
  void remove_pods(Actor actor, const Group& group);

  const Webhooks& webhooks_;
  std::vector<Group> groups_;
  int pods_made_ = 0;
};

}  // namespace berth::simulation
