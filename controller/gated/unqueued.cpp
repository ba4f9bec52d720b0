#include "controller/gated/unqueued.h"

#include "api/keys.h"
#include "api/kueue/pod_parent.h"
#include "controller/jobs/not_queued.h"
#include "informers/informer.h"

namespace berth::controller::gated {
namespace {

void warn_unless_enabled(Runtime& runtime, const api::Kind& kind, std::string_view framework) {
  if (runtime.config.has_framework(framework)) return;
  informers::Informer<UnqueuedObject> labelled(
      runtime.informers,
      {.label_selector = api::label::queue_name.string(), .need = informers::Need::Optional, .kind = kind});
  labelled.on_change([&runtime, kind, framework](const auto& before, const auto& after) {
    if (before || after->meta.controller) return;
    runtime.events.record(
        not_queued_event(kind, *after, outside_quota_warning(lacking_framework(framework), kind.name)));
  });
}

}  // namespace

void warn_of_unqueued_kinds(Runtime& runtime) {
  warn_unless_enabled(runtime, api::Pod::kind, "pod");
  for (const api::ParentType* type : api::parent_type::all) warn_unless_enabled(runtime, type->kind, type->framework);
}

}  // namespace berth::controller::gated
