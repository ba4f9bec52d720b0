#pragma once

#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "controller/pods/intake.h"
#include "controller/pods/volume_binder.h"

namespace berth::controller::pods {

// Binds assumed pods, after their volumes. A pod stays assumed for as long as a write that binds it may yet be stored.
class Binder {
 public:
  Binder(Runtime& runtime, Feed& feed, Intake& intake, Reporter& reporter);

  void start() { reconciler_.start(); }
  void add(scheduler::Binding binding);

 private:
  struct Attempt {
    scheduler::Binding binding;

    std::vector<VolumeBinder> volumes;
    Instant began;
    // Until then, a bind whose outcome is unknown may still be stored.
    Instant in_doubt_until;
    // Why the attempt is to be given up.
    std::optional<std::string> failure;
  };
  using Attempts = std::unordered_map<api::ObjectKey, Attempt>;

  Step reconcile(const api::ObjectKey& key);
  // Empty for a pod that has no topology gate.
  std::optional<Step> steer(const scheduler::Binding& binding);
  // Empty once every claim is bound, or the attempt has failed.
  std::optional<Step> bind_volumes(Attempt& attempt);
  Step give_up(Attempts::iterator entry);
  void take_reply(const api::Pod& pod, const client::Response& response);
  void tell_failure(const Attempt& attempt, std::string_view why);
  void on_pod(const api::PodPtr& before, const api::PodPtr& after);
  void on_claim(const api::ObjectKey& claim);
  Attempts::iterator find(const api::Pod& pod);
  void succeed(Attempts::iterator entry);
  void erase(Attempts::iterator entry);

  Runtime& runtime_;
  Feed& feed_;
  Intake& intake_;
  Reporter& reporter_;
  Attempts attempts_;
  std::unordered_multimap<api::ObjectKey, api::ObjectKey> pods_by_claim_;
  Reconciler reconciler_;
};

}  // namespace berth::controller::pods
