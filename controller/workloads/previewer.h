#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <unordered_map>
#include <unordered_set>

#include "controller/framework/queue_event_handlers.h"
#include "controller/framework/reconciler.h"
#include "controller/workloads/inquiry.h"

namespace berth::controller {

// Gives each placed Workload its Preview. It asks the API server once for each namespace and shape, and again for a
// Workload that the answer keeps waiting, or that is admitted and gets no pods. I/O thread only, but for `is_ready`.
class Previewer {
 public:
  Previewer(ControllerContext& ctx, QueueEventHandlers& handlers);

  void start();
  // The scheduler waits for this Workload's preview. It gets an empty one if the answer is slow.
  void hurry(const api::ObjectKey& workload);
  // False for a moment after a start, while room may have to be planned for pods that have no preview yet.
  bool is_ready() const { return is_ready_; }

 private:
  using WorkloadPtr = cache::Ptr<api::Workload>;

  // A Workload that gets a preview.
  struct Subject {
    std::size_t shape = 0;
    // Since when it has been waiting or admitted, and when to look at it again.
    Instant since;
    Instant due;
    bool is_answered = false;
    // Its pods have been seen since its admission, so nothing is left to find out.
    bool has_run = false;
    std::optional<Inquiry> inquiry;
    // The pod set that the last dry run refused, and how often an admission has borne that out.
    Name refused_pod_set;
    unsigned failed_trials = 0;
  };
  struct Answer {
    Name ns;
    // Null if each Workload of the shape has to ask for itself.
    cache::PreviewPtr preview;
    Instant at;
  };

  void follow(const WorkloadPtr& before, const WorkloadPtr& after);
  void track(const api::Workload& workload);
  void forget_answers(const Name& ns);
  void hold_back_cycles();
  void stop_waiting();

  ReconcileResult reconcile(const api::ObjectKey& key);
  bool is_in_doubt(const api::Workload& workload, Subject& subject, Duration interval);
  bool lacks_pods(const api::Workload& workload, const Subject& subject);
  bool reuse_answer(const api::ObjectKey& key, Subject& subject, Duration at_most_old);
  ApiCall next_call(const Subject& subject);
  void take_reply(const WorkloadPtr& asked_about, const client::Response& response);
  void conclude(const api::Workload& workload, Subject& subject);
  cache::PreviewPtr judge_refusal(const Name& ns, Subject& subject, cache::Preview refused, bool is_proven) const;
  void end_inquiry(Subject& subject);
  void set_preview(const api::ObjectKey& key, const cache::PreviewPtr& preview);
  void note_answered(const api::ObjectKey& key);

  ControllerContext& ctx_;
  QueueEventHandlers& handlers_;
  const cache::PreviewPtr nothing_ = std::make_shared<const cache::Preview>();
  std::unordered_map<api::ObjectKey, Subject> subjects_;
  // By shape: the last answer, and the Workloads that wait for a first one which is on its way.
  std::unordered_map<std::size_t, Answer> answers_;
  std::unordered_map<std::size_t, std::unordered_set<api::ObjectKey>> waiters_;
  // The namespaces in which a real pod has been created although its dry run was refused.
  std::unordered_set<Name> misleading_;
  // The Workloads that the scheduler waits for, and the end of its patience.
  std::unordered_set<api::ObjectKey> awaited_;
  std::unique_ptr<client::Operation> patience_;
  std::atomic<bool> is_ready_ = false;
  Reconciler reconciler_;
};

}  // namespace berth::controller
