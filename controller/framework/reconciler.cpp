#include "controller/framework/reconciler.h"

#include <spdlog/spdlog.h>

#include <exception>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "client/backoff.h"
#include "controller/framework/alarms.h"
#include "controller/framework/metric_notes.h"
#include "controller/framework/work_queue.h"

namespace berth::controller {
namespace {

using namespace std::chrono_literals;
using client::Outcome;

constexpr client::Backoff failure_backoff{.initial = 5ms, .max = 30s};
constexpr client::Backoff stale_backoff{.initial = 1s, .max = 30s};
constexpr client::Backoff creation_backoff{.initial = 5s, .max = 30s};
constexpr Duration put_off_recheck = 30s;
// More conflicts than this in a row are a fight, and back off like failures.
constexpr int free_conflicts = 5;
// Then the loop gets a turn, so that a long line delays no reply.
constexpr int keys_per_turn = 64;

// Equal for calls with the same method, path and basis.
std::size_t fingerprint(const ApiCall& call) {
  constexpr std::hash<std::string> hash;
  return mix_hash(mix_hash(hash(call.request.path), hash(call.basis)), std::to_underlying(call.request.method));
}

// What a key's last reconciles and calls mean for its next reconcile.
struct History {
  // A call with this fingerprint waits until `held_until`.
  std::size_t last_call = 0;
  Instant held_until;
  // How many times in a row that call has settled.
  int repeats = 0;
  // Failures and conflicts since the last successful write.
  int setbacks = 0;
};

// A call that has been sent, without its body.
struct Sent {
  api::ObjectKey key;
  std::size_t fingerprint;
  client::Method method;
  std::string path;
  std::string basis;
  std::vector<Event> events;
  std::function<void(const client::Response&)> then;
  bool is_a_question;
};

// How long the same call is held. The surer it is that only the watch is left to wait for, the longer.
Duration stale_hold(const Sent& sent, const client::Response& response, int repeats) {
  if (response.outcome() != Outcome::Done) return stale_backoff.after(repeats);
  // What was created may have been deleted unseen, and is then wanted again.
  if (sent.method == client::Method::Post) return creation_backoff.after(repeats);
  // A patch that changed nothing keeps its version.
  const bool has_new_version =
      response.body.contains(R"("resourceVersion")") && !response.body.contains(fmt::format(R"("{}")", sent.basis));
  return has_new_version || sent.method == client::Method::Delete ? stale_backoff.max : stale_backoff.after(repeats);
}

}  // namespace

class Reconciler::Workers : public std::enable_shared_from_this<Workers> {
 public:
  Workers(ControllerContext& ctx, std::string name, int count, Reconcile reconcile)
      : ctx_(ctx),
        name_(std::move(name)),
        reconcile_(std::move(reconcile)),
        queue_(ctx.loop, [this] { ask_for_turn(); }),
        next_looks_(ctx.loop, [this](const api::ObjectKey& key) { queue_.add(key); }),
        free_(count) {}

  WorkQueue& queue() { return queue_; }

  void start() {
    started_ = true;
    metrics::show_work_queue(ctx_, name_, [this] { return queue_.waiting(); });
    if (!ctx_.may_act()) {
      ctx_.elected->when_set([this] {
        for (const api::ObjectKey& key : std::exchange(put_off_, {})) queue_.add(key);
      });
    }
    ask_for_turn();
  }

 private:
  bool can_work() const { return started_ && free_ > 0 && queue_.has_waiting(); }

  void ask_for_turn() {
    if (!can_work() || std::exchange(turn_asked_, true)) return;
    ctx_.loop.post([weak = weak_from_this()] {
      if (const auto self = weak.lock()) self->take_turn();
    });
  }

  void take_turn() {
    for (int done = 0; done < keys_per_turn && can_work(); ++done) reconcile_key(queue_.pop());
    turn_asked_ = false;
    ask_for_turn();
  }

  void reconcile_key(const api::ObjectKey& key) {
    ReconcileResult step;
    try {
      step = reconcile_(key);
    } catch (const std::exception& error) {
      spdlog::error("{} {}: {}", name_, key.string(), error.what());
      next_looks_.set(key, failure_backoff.after(++histories_[key].setbacks));
      queue_.finish(key);
      return;
    }
    if (!ctx_.may_act()) put_off(key, step);
    if (!step.call) return rest(key, step.again_after);
    if (step.again_after) queue_.add_after(key, *step.again_after);
    send_or_hold(key, std::move(*step.call));
  }

  void put_off(const api::ObjectKey& key, ReconcileResult& step) {
    if (std::exchange(step.call, std::nullopt)) {
      put_off_.insert(key);
      // Not every controller enqueues a key when the need for its call has passed.
      step.again_after = std::min(put_off_recheck, step.again_after.value_or(put_off_recheck));
    } else {
      put_off_.erase(key);
    }
  }

  // A backoff outlives a reconcile without a call, since the same call may be wanted again a moment later.
  void rest(const api::ObjectKey& key, std::optional<Duration> again_after) {
    if (const auto found = histories_.find(key); found != histories_.end()) {
      const Duration backoff = hold_left(found->second);
      if (found->second.setbacks > 0 && backoff > Duration{}) {
        again_after = std::min(backoff, again_after.value_or(backoff));
      } else {
        histories_.erase(found);
      }
    }
    again_after ? next_looks_.set(key, *again_after) : next_looks_.cancel(key);
    queue_.finish(key);
  }

  void send_or_hold(const api::ObjectKey& key, ApiCall call) {
    History& history = histories_[key];
    const std::size_t print = fingerprint(call);
    if (const Duration hold = hold_left(history); history.last_call == print && hold > Duration{}) {
      next_looks_.set(key, hold);
      queue_.finish(key);
      return;
    }
    next_looks_.cancel(key);
    --free_;
    Sent sent{key,
              print,
              call.request.method,
              call.request.path,
              std::move(call.basis),
              std::move(call.events),
              std::move(call.then),
              call.is_a_question};
    ctx_.api.send(std::move(call.request),
                  [weak = weak_from_this(), sent = std::move(sent)](const client::Response& response) mutable {
                    if (const auto self = weak.lock()) self->take_response(std::move(sent), response);
                  });
  }

  void take_response(Sent sent, const client::Response& response) {
    log(sent, response);
    if (response.outcome() == Outcome::Done) {
      for (Event& event : sent.events) ctx_.events.record(std::move(event));
    }
    try {
      if (sent.then) sent.then(response);
    } catch (const std::exception& error) {
      spdlog::error("{} {}: {}", name_, sent.key.string(), error.what());
      return release(sent.key, note_failure(sent));
    }
    release(sent.key, note_outcome(sent, response));
  }

  void release(const api::ObjectKey& key, std::optional<Duration> pause) {
    ++free_;
    if (pause) {
      next_looks_.set(key, *pause);
    } else {
      queue_.add(key);
    }
    queue_.finish(key);
    ask_for_turn();
  }

  // Returns the pause before the next reconcile, if any.
  std::optional<Duration> note_outcome(const Sent& sent, const client::Response& response) {
    if (sent.is_a_question) return std::nullopt;
    const Outcome outcome = response.outcome();
    if (outcome == Outcome::Refused || outcome == Outcome::Unknown) return note_failure(sent);
    if (outcome == Outcome::Done && sent.method == client::Method::Get) return std::nullopt;
    History& history = histories_[sent.key];
    history.repeats = std::exchange(history.last_call, sent.fingerprint) == sent.fingerprint ? history.repeats + 1 : 1;
    history.held_until = ctx_.loop.now() + stale_hold(sent, response, history.repeats);
    history.setbacks = outcome == Outcome::Done ? 0 : history.setbacks + 1;
    if (history.setbacks <= free_conflicts) return std::nullopt;
    return failure_backoff.after(history.setbacks - free_conflicts);
  }

  Duration note_failure(const Sent& sent) {
    History& history = histories_[sent.key];
    const Duration pause = failure_backoff.after(++history.setbacks);
    history.last_call = sent.fingerprint;
    history.held_until = ctx_.loop.now() + pause;
    history.repeats = 0;
    return pause;
  }

  Duration hold_left(const History& history) const {
    return std::chrono::ceil<Duration>(history.held_until - ctx_.loop.now());
  }

  void log(const Sent& sent, const client::Response& response) const {
    const bool failed = response.outcome() == Outcome::Refused || response.outcome() == Outcome::Unknown;
    const auto level = failed && !sent.is_a_question ? spdlog::level::warn : spdlog::level::debug;
    if (!spdlog::should_log(level)) return;
    spdlog::log(level, "{} {}: {} {}: {}", name_, sent.key.string(), client::to_string(sent.method), sent.path,
                response.outcome() == Outcome::Done ? "done" : response.describe());
  }

  ControllerContext& ctx_;
  std::string name_;
  Reconcile reconcile_;
  WorkQueue queue_;
  Alarms next_looks_;
  std::unordered_map<api::ObjectKey, History> histories_;
  // On a standby, the keys whose last reconcile asked for a call.
  std::unordered_set<api::ObjectKey> put_off_;
  int free_;
  bool started_ = false;
  bool turn_asked_ = false;
};

Reconciler::Reconciler(ControllerContext& ctx, std::string name, int workers, Reconcile reconcile)
    : workers_(std::make_shared<Workers>(ctx, std::move(name), workers, std::move(reconcile))) {}

Reconciler::~Reconciler() = default;

void Reconciler::add(const api::ObjectKey& key) { workers_->queue().add(key); }

void Reconciler::add_urgent(const api::ObjectKey& key) { workers_->queue().add_urgent(key); }

void Reconciler::add_after(const api::ObjectKey& key, Duration delay) { workers_->queue().add_after(key, delay); }

void Reconciler::start() { workers_->start(); }

}  // namespace berth::controller
