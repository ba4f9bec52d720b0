#pragma once

#include <functional>
#include <utility>
#include <vector>

namespace berth::controller {

// Whether this replica may act. Once granted it lasts as long as the controllers do. I/O thread only.
class Mandate {
 public:
  bool is_granted() const { return granted_; }
  // Only before it is granted. Tasks run in the order of their arrival.
  void when_granted(std::function<void()> task) { waiting_.push_back(std::move(task)); }

  void grant() {
    granted_ = true;
    for (const auto& task : std::exchange(waiting_, {})) task();
  }

 private:
  bool granted_ = false;
  std::vector<std::function<void()>> waiting_;
};

}  // namespace berth::controller
