#include "controller/gated/parents.h"

#include "api/keys.h"

namespace berth::controller::gated {
namespace {

using api::PodParent;

bool differs(const ParentPtr& before, const ParentPtr& after) {
  return !before || !after || before->meta.generation != after->meta.generation ||
         before->meta.labels != after->meta.labels || before->meta.deleted != after->meta.deleted ||
         before->gated_by != after->gated_by;
}

}  // namespace

Parents::Parents(ControllerContext& ctx, const NamespacePolicy& namespaces) : ctx_(ctx), namespaces_(namespaces) {
  for (const api::ParentType* type : api::parent_type::all) {
    if (!ctx.config.has_framework(type->framework)) continue;
    informers_.try_emplace(
        type, ctx.informers,
        informers::Informer<PodParent>::Options{
            .label_selector = ctx.config.manage_jobs_without_queue_name ? "" : api::label::queue_name.string(),
            .stage = stage::jobs,
            .decode = [type](Json json) { return PodParent::decode(*type, json); },
            .need = informers::Need::Optional,
            .kind = type->kind});
  }
  on_change([this](const ParentPtr& /*before*/, const ParentPtr& after) {
    if (after) warn_if_malformed(*after);
  });
}

void Parents::on_change(const std::function<void(const ParentPtr& before, const ParentPtr& after)>& handler) {
  for (auto& [type, informer] : informers_) {
    informer.on_change([handler](const ParentPtr& before, const ParentPtr& after) {
      if (differs(before, after)) handler(before, after);
    });
  }
}

void Parents::for_each(const std::function<void(const ParentPtr&)>& visit) const {
  for (const auto& [type, informer] : informers_) informer.for_each(std::cref(visit));
}

ParentPtr Parents::find(const api::ParentType& type, const api::ObjectKey& key) const {
  const auto informer = informers_.find(&type);
  ParentPtr parent = informer == informers_.end() ? nullptr : informer->second.get(key);
  const bool queued = parent && (parent->gates_pods() || !parent->problem.empty());
  return queued && namespaces_.settings_of(key.ns).managed ? parent : nullptr;
}

bool Parents::is_listed(const api::ParentType& type) const {
  const auto informer = informers_.find(&type);
  return informer == informers_.end() || informer->second.availability() == informers::Availability::Listed;
}

void Parents::expect(const api::ParentType& type) {
  if (const auto informer = informers_.find(&type); informer != informers_.end()) informer->second.expect();
}

void Parents::warn_if_malformed(const PodParent& parent) {
  const api::ObjectMeta& meta = parent.meta;
  if (meta.deleted || meta.labels.get(api::label::queue_name).empty()) return;
  if (!namespaces_.settings_of(meta.key.ns).managed) return;
  if (parent.problem.empty()) return;
  ctx_.events.record({parent.ref(), Event::Type::Warning, "ErrWorkloadCompose", {}, parent.problem.string()});
}

}  // namespace berth::controller::gated
