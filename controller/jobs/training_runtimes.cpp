#include "controller/jobs/training_runtimes.h"

#include "controller/framework/queue_event_handlers.h"

namespace berth::controller {
namespace {

using api::TrainingRuntime;

informers::Informer<TrainingRuntime> on_demand(ControllerContext& ctx, const api::Kind& kind) {
  return informers::Informer<TrainingRuntime>(
      ctx.informers, {.stage = stage::runtimes, .need = informers::Need::OnDemand, .kind = kind});
}

}  // namespace

TrainingRuntimes::TrainingRuntimes(ControllerContext& ctx, const std::function<void(const api::ObjectKey&)>& changed)
    : of_cluster_(on_demand(ctx, TrainingRuntime::cluster_kind)),
      of_namespaces_(on_demand(ctx, TrainingRuntime::namespaced_kind)),
      job_sets_(on_demand(ctx, TrainingRuntime::job_set_kind)) {
  for (Runtimes* runtimes : {&of_cluster_, &of_namespaces_, &job_sets_}) {
    runtimes->on_availability([changed] { changed({}); });
    runtimes->on_change([changed, is_a_child = runtimes == &job_sets_](const auto& before, const auto& after) {
      if (before && after && before->json == after->json) return;
      changed(is_a_child ? (after ? after : before)->meta.key : api::ObjectKey{});
    });
  }
}

api::Runtime TrainingRuntimes::find(const api::ObjectMeta& job, const api::ObjectKey& runtime_ref) {
  Runtimes& runtimes = runtime_ref.ns.empty() ? of_cluster_ : of_namespaces_;
  bool is_listed = true;
  for (Runtimes* needed : {&runtimes, &job_sets_}) {
    if (needed->availability() != informers::Availability::Unlisted) continue;
    needed->expect();
    is_listed = false;
  }
  if (!is_listed) return std::nullopt;
  const auto child = job_sets_.get(job.key);
  if (child && !child->json.empty() && child->meta.controller.value().uid == job.uid) return child->json;
  const auto runtime = runtimes.get(runtime_ref);
  return runtime ? std::string_view(runtime->json) : std::string_view();
}

}  // namespace berth::controller
