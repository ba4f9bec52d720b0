#include "informers/informer.h"

#include <algorithm>
#include <utility>

#include "informers/reflector.h"

namespace berth::informers {

void Subscription::become(Availability availability) {
  if (std::exchange(availability_, availability) == availability) return;
  for (const auto& handler : handlers_) handler();
}

InformerSet::InformerSet(client::EventLoop& loop, client::ApiServer& api, OnUndecodable on_undecodable,
                         std::optional<std::uint32_t> seed)
    : context_(std::make_unique<ReflectorContext>(loop, api, std::move(on_undecodable))) {
  if (seed) context_->random.seed(*seed);
}

InformerSet::~InformerSet() = default;

Subscription& InformerSet::add(Source source) {
  return *reflectors_.emplace_back(std::make_unique<Reflector>(*context_, std::move(source)));
}

void InformerSet::start(std::function<void()> on_all_synced) {
  std::ranges::sort(reflectors_, {}, &Reflector::stage);
  catch_up(std::move(on_all_synced));
}

void InformerSet::catch_up(std::function<void()> done) {
  on_all_synced_ = std::move(done);
  unsynced_ = reflectors_.size();
  if (reflectors_.empty()) return context_->loop.post(std::move(on_all_synced_));
  for (started_ = 0; started_ < reflectors_.size() && !reflectors_[started_]->stage(); ++started_) {
    reflectors_[started_]->sync([this] { note_synced(std::nullopt); });
  }
  start_next_stage();
}

void InformerSet::allow(Marking marking) { context_->marking = std::move(marking); }

std::string_view InformerSet::stale_kind() const {
  const auto stale = std::ranges::find_if(reflectors_, &Reflector::is_stale);
  return stale == reflectors_.end() ? "" : (*stale)->plural();
}

void InformerSet::start_next_stage() {
  if (started_ == reflectors_.size()) return;
  const Stage stage = reflectors_[started_]->stage();
  // A reflector may sync as it starts, so the whole stage is counted first.
  const std::size_t first = started_;
  while (started_ < reflectors_.size() && reflectors_[started_]->stage() == stage) ++started_;
  unsynced_in_stage_ = started_ - first;
  for (std::size_t i = first, end = started_; i < end; ++i) {
    reflectors_[i]->sync([this, stage] { note_synced(stage); });
  }
}

void InformerSet::note_synced(Stage stage) {
  if (--unsynced_ == 0) return context_->loop.post(std::move(on_all_synced_));
  if (stage && --unsynced_in_stage_ == 0) start_next_stage();
}

}  // namespace berth::informers
