#pragma once

#include <functional>

#include "api/kinds/job.h"
#include "api/kinds/train_job.h"
#include "controller/framework/controller_context.h"
#include "informers/informer.h"

namespace berth::controller {

// The objects from which TrainJobs get their pod templates. Nothing is watched until a TrainJob asks. I/O thread only.
class TrainingRuntimes {
 public:
  // `changed` hears the key of the TrainJob whose runtime may have changed, or an empty key if that may be any.
  TrainingRuntimes(ControllerContext& ctx, const std::function<void(const api::ObjectKey& job)>& changed);

  // Valid until the next change to a store.
  api::Runtime find(const api::ObjectMeta& job, const api::ObjectKey& runtime_ref);

 private:
  using Runtimes = informers::Informer<api::TrainingRuntime>;

  Runtimes of_cluster_;
  Runtimes of_namespaces_;
  Runtimes job_sets_;
};

}  // namespace berth::controller
