#include "controller/gated/unqueued.h"

#include <fmt/core.h>

#include "api/keys.h"
#include "api/kueue/pod_parent.h"
#include "informers/informer.h"

namespace berth::controller::gated {
namespace {

struct Labelled {
  static Labelled decode(api::Json json) { return {api::decode_meta(json)}; }

  api::ObjectMeta meta;
};

void warn_unless_enabled(Runtime& runtime, const api::Kind& kind, std::string_view framework) {
  if (runtime.config.has_framework(framework)) return;
  informers::Informer<Labelled> labelled(
      runtime.informers,
      {.label_selector = api::label::queue_name.string(), .need = informers::Need::Optional, .kind = kind});
  labelled.on_change([&runtime, kind, framework](const auto& before, const auto& after) {
    if (before || after->meta.controller) return;
    runtime.events.record({.regarding = {kind, after->meta.key, after->meta.uid},
                           .type = Event::Type::Warning,
                           .reason = "NotQueued",
                           .note = outside_quota_warning(lacking_framework(framework), kind.name)});
  });
}

}  // namespace

std::string outside_quota_warning(std::string_view why, std::string_view kind) {
  return fmt::format("{}, so this {} runs outside any quota, in spite of its queue label", why, kind);
}

std::string lacking_framework(std::string_view framework) {
  return fmt::format("integrations.frameworks lacks {}", framework);
}

void warn_of_unqueued_kinds(Runtime& runtime) {
  warn_unless_enabled(runtime, api::Pod::kind, "pod");
  for (const api::ParentType* type : api::parent_type::all) warn_unless_enabled(runtime, type->kind, type->framework);
}

}  // namespace berth::controller::gated
