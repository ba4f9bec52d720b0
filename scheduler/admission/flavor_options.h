#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <tuple>
#include <vector>

#include "scheduler/admission/flavors.h"

namespace berth::scheduler {

// The cost of getting some quota: the mode, and how far up the tree it borrows. Less is better.
struct Grade {
  enum class FitMode : std::uint8_t { Free, Waiting, Reclaiming, Preempting, NoVictims };
  using Preference = std::tuple<int, int, int>;

  void worsen(const Grade& other);
  // The sort key of a flavor. It is zero for those at which `flavorFungibility` stops the search.
  Preference preference(const api::Fungibility& fungibility) const;

  FitMode mode = FitMode::Free;
  int borrow_level = 0;
  // The grade is the best that a search for victims could find, and none has been made.
  bool is_hoped_for = false;
};

// The flavors of one resource group that suit a pod set and whose quota is within reach, best first. A flavor is
// graded, and victims are sought in it, only once it could be the best of those that are left.
class FlavorOptions {
 public:
  struct Choice {
    const AdmissionContext& context;
    const FlavorQuery& query;
    // The pod set is the last of these. It has its usage, and the flavors of the earlier groups.
    const api::Admission& so_far;
    const api::ResourceGroup& group;
    // The group's resources that the pod set uses.
    std::span<const Name> resources;
    // Unless it is null, only its flavor is an option.
    const api::PodSetAssignment* pinned;
  };
  struct Option {
    const api::FlavorQuota* quota;
    Grade grade;
  };

  // Adds to `inadmissible` what could bring the other flavors within reach.
  FlavorOptions(const Choice& choice, cache::Inadmissibility& inadmissible);

  // Empty past the last.
  std::optional<Option> next();
  // Why the other flavors are no options.
  std::vector<cache::Cause> rejections();

 private:
  // How to grade quota that only victims could free.
  enum class Appraisal : std::uint8_t { None, Hope, Search };

  const api::PodSetAssignment& assignment() const { return choice_.so_far.pod_sets.back(); }
  void list(const Option& option);
  // The next three are empty if the flavor is no option. `rejections` may be null.
  std::optional<Grade> judge(const Name& flavor, std::vector<cache::Cause>* rejections);
  std::optional<Grade> grade_flavor(const Name& flavor, Appraisal appraisal, std::vector<cache::Cause>* rejections);
  std::optional<Grade> grade_quota(const api::FlavorResource& key, const cache::Account& account, api::Total needed,
                                   Appraisal appraisal);
  std::optional<cache::Cause> why_unsuited(const api::ResourceFlavor& flavor) const;
  Grade best_by_victims(int level) const;
  api::Total taken_earlier(const api::FlavorResource& key) const;

  Choice choice_;
  const AdmissionContext& context_;
  cache::Inadmissibility& inadmissible_;
  api::Fungibility fungibility_;
  std::span<const api::FlavorQuota> ungraded_;
  // The best is last.
  std::vector<Option> graded_;
};

// Has the Workload wait for victims that could leave it that quota, if the query is one for victims.
void await_victims_for(cache::Usage request, const AdmissionContext& context, const FlavorQuery& query,
                       cache::RequeueHints& hints);

}  // namespace berth::scheduler
