#pragma once

#include <memory>
#include <string>
#include <variant>

#include "controller/framework/api_call.h"

namespace berth::controller::pods {

// The PreBind step for one of the choices that Reserve made: the writes and waits that come before the pod's binding.
// A step is asked again after each call, and whenever its claim changes.
class PreBindStep : public std::enable_shared_from_this<PreBindStep> {
 public:
  struct Done {};
  struct Waiting {
    // Follows the claim's name, should the wait last too long.
    std::string what_for;
    // Another claim whose change may end the wait.
    api::ObjectKey also_on{};
  };
  struct Failed {
    // Follows the claim's name.
    std::string why;
    // Whether another node might fare better.
    bool blames_node = true;
  };
  using Progress = std::variant<Done, Waiting, Failed, ApiCall>;

  // The longest that a pod waits for its steps, as under kube-scheduler.
  static constexpr Duration timeout = std::chrono::minutes{10};

  virtual ~PreBindStep() = default;

  virtual const api::ObjectKey& claim() const = 0;
  // Such as `persistentvolumeclaim`.
  virtual std::string_view kind() const = 0;
  virtual Progress next() = 0;
  // Takes back what `next` has written, for a pod that is not going to be bound. Never `Failed`.
  virtual Progress undo() { return Done{}; }
};

}  // namespace berth::controller::pods
