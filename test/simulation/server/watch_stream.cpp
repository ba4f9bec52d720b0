#include "test/simulation/server/watch_stream.h"

#include "test/simulation/fill.h"

namespace berth::simulation {

namespace status = client::status;

WatchStream::WatchStream(World& world, std::string actor, Target target, client::ApiServer::OnLine on_line,
                         client::ApiServer::OnResponse ended)
    : world_(world),
      actor_(std::move(actor)),
      target_(std::move(target)),
      on_line_(std::move(on_line)),
      ended_(std::move(ended)),
      version_(std::stoul(target_.parameter("resourceVersion"))) {}

void WatchStream::open(const Faults& faults, Duration deadline) {
  Dice& dice = world_.dice;
  const Duration lifetime = std::chrono::seconds{std::stoi(target_.parameter("timeoutSeconds"))};
  after(lifetime, &WatchStream::time_out);
  after(deadline, [](WatchStream& self) { self.end(0); });
  if (world_.mishap(faults.lagging_watch)) lag_ = dice.up_to(dice.one_of<Duration>({100ms, 2s, 8s, 20s}));

  if (world_.mishap(faults.refused_request)) {
    silent_ = true;
    after(1ms,
          [code = dice.one_of({status::too_many_requests, status::internal_error})](auto& self) { self.end(code); });
  } else if (world_.mishap(faults.cut_watch)) {
    after(dice.up_to(lifetime), [](WatchStream& self) { self.end(0); });
  } else if (world_.mishap(faults.silent_watch)) {
    after(dice.up_to(lifetime), [](WatchStream& self) { self.fall_silent("falls silent"); });
  } else if (world_.mishap(faults.expired_watch)) {
    // The list that follows skips all that happens meanwhile.
    const Duration gap_begins = dice.up_to(lifetime);
    after(gap_begins, [](WatchStream& self) { self.fall_silent("falls behind, and will expire"); });
    after(gap_begins + dice.up_to(15s), [](auto& self) { self.send(R"({"type": "ERROR", "object": {"code": 410}})"); });
  }
  catch_up();
}

void WatchStream::catch_up() {
  const std::vector<Change>& history = world_.store.history();
  while (!silent_ && version_ < history.size()) {
    const Change& change = history[version_++];
    if (change.object().key.resource != target_.key.resource) continue;
    if (auto line = watch_event(target_, change, version_)) send(std::move(*line));
  }
}

void WatchStream::after(Duration delay, Step step) {
  world_.clock.later(delay, [weak = weak_from_this(), step = std::move(step)] {
    // The callback may let go of the watch.
    if (const auto self = weak.lock(); self && self->ended_) step(*self);
  });
}

void WatchStream::in_turn(Step step) {
  const Duration now = world_.clock.elapsed();
  last_arrival_ = std::max(last_arrival_, now + lag_ + world_.dice.up_to(8ms));
  after(last_arrival_ - now, std::move(step));
}

void WatchStream::send(std::string line) {
  in_turn([line = std::move(line)](WatchStream& self) { self.on_line_(line); });
}

void WatchStream::end(int status) { std::exchange(ended_, nullptr)({status, "the watch has ended"}); }

void WatchStream::time_out() {
  if (std::exchange(silent_, true)) return;
  send(fill(R"({"type": "BOOKMARK", "object": {"metadata": {"resourceVersion": "$"}}})", version_));
  in_turn([](WatchStream& self) { self.end(status::ok); });
}

void WatchStream::fall_silent(std::string_view how) {
  silent_ = true;
  if (world_.store.all(target_.key.resource).empty()) return;
  world_.journal.note("fault", fill("$: a watch of $$ $", actor_, target_.key.resource,
                                    target_.query.contains("labelSelector") ? " by label" : "", how));
}

}  // namespace berth::simulation
