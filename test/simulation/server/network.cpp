#include "test/simulation/server/network.h"

#include "test/simulation/fill.h"
#include "test/simulation/server/watch_stream.h"

namespace berth::simulation {
namespace {

namespace status = client::status;
using client::Request;
using client::Response;

// The API server abandons a write after 34 s.
constexpr Duration longest_write = 30s;

struct Process {
  std::string name;
  std::function<void()> crash;
  std::optional<Duration> died;
};

struct OpenWatch final : client::Operation {
  explicit OpenWatch(std::shared_ptr<WatchStream> opened) : stream(std::move(opened)) {}

  std::shared_ptr<WatchStream> stream;
};

}  // namespace

class Network::Connection final : public client::ApiServer {
 public:
  Connection(Network& network, Process process)
      : network_(network),
        world_(network.world_),
        faults_(network.faults_),
        process_(std::make_shared<Process>(std::move(process))) {}
  ~Connection() override { process_->died = world_.clock.elapsed(); }

  void send(Request request, OnResponse done) override {
    const bool writes = request.method != client::Method::Get;
    if (const Duration stall = writes ? stall_of(request) : 0s; stall > 0s) {
      note(request, "times out in a stall, and will land late");
      answer(std::min<Duration>(stall, 2s), {0, "timed out"}, std::move(done));
      serve(stall + world_.dice.skewed(5s), std::move(request), nullptr);
    } else if (world_.mishap(faults_.refused_request)) {
      const int code = world_.dice.one_of({0, status::too_many_requests, status::internal_error});
      note(request, fill("is not served: $", code));
      answer(latency(), {code, "try again"}, std::move(done));
    } else if (request.path.contains("&continue=") && world_.mishap(faults_.expired_watch / 4)) {
      answer(latency(), {status::gone, "the list has expired"}, std::move(done));
    } else if (writes && world_.mishap(faults_.late_write)) {
      note(request, "times out, and will land late");
      answer(latency(), {0, "timed out"}, std::move(done));
      serve(world_.dice.skewed(longest_write), std::move(request), nullptr);
    } else if (world_.mishap(faults_.lost_reply)) {
      if (writes) note(request, "will lose its reply");
      const Duration way_there = latency();
      answer(way_there + latency(), {world_.dice.one_of({0, status::internal_error}), "lost"}, std::move(done));
      serve(way_there, std::move(request), nullptr);
    } else {
      serve(latency(), std::move(request), std::move(done));
    }
  }

  std::unique_ptr<client::Operation> watch(std::string path, Duration deadline, OnLine on_line,
                                           OnResponse ended) override {
    auto stream = std::make_shared<WatchStream>(world_, process_->name, Target::parse(path), std::move(on_line),
                                                std::move(ended));
    stream->open(faults_, deadline);
    std::erase_if(network_.streams_, [](const auto& known) { return known.expired(); });
    network_.streams_.push_back(stream);
    return std::make_unique<OpenWatch>(std::move(stream));
  }

 private:
  Duration latency() {
    return 200us + (world_.mishap(faults_.slow_request) ? world_.dice.skewed(8s) : world_.dice.up_to(5ms));
  }

  // How much longer all writes to the request's resource hang. One late write is soon overtaken by its retry, so only
  // a stall keeps Berth in doubt for long enough to change its mind.
  Duration stall_of(const Request& request) {
    const Duration now = world_.clock.elapsed();
    Duration& until = stalls_[Target::parse(request.path).key.resource];
    if (until <= now && world_.mishap(faults_.late_write / 2)) until = now + world_.dice.up_to(longest_write - 5s);
    return until - now;
  }

  void note(const Request& request, std::string_view fate) {
    const std::string what = Target::parse(request.path).key.string();
    world_.journal.note("fault", fill("$: $ $ $", process_->name, to_string(request.method), what, fate));
  }

  void answer(Duration delay, Response response, OnResponse done) {
    world_.clock.later(delay, [process = process_, response = std::move(response), done = std::move(done)]() mutable {
      if (!process->died) done(std::move(response));
    });
  }

  // The request outlives its sender.
  void serve(Duration delay, Request request, OnResponse done) {
    world_.clock.later(delay, [this, &network = network_, process = process_, request = std::move(request),
                               done = std::move(done)]() mutable {
      World& world = network.world_;
      if (process->died && world.clock.elapsed() > *process->died + afterlife) return;
      const std::size_t changes = world.store.history().size();
      Response response = network.rest_.serve(process->name, request);
      if (world.store.history().size() == changes) network.last_idle_request_ = world.clock.elapsed();
      if (process->died) return;
      if (request.method != client::Method::Get) {
        if (response.status != status::ok) note(request, "meets: " + response.describe());
        if (world.mishap(faults_.crash)) return process->crash();
      }
      if (done) answer(latency(), std::move(response), std::move(done));
    });
  }

  Network& network_;
  World& world_;
  const Faults& faults_;
  std::shared_ptr<Process> process_;
  // By resource, when its last stall ends.
  std::map<std::string, Duration> stalls_;
};

Network::Network(World& world, const Faults& faults)
    : world_(world), faults_(faults), rest_(world.store, world.dice.one_of({3U, 10U, 500U})) {
  world.store.on_change([this](const Change& /*change*/) {
    for (const auto& known : streams_) {
      if (const auto stream = known.lock()) stream->catch_up();
    }
  });
}

std::unique_ptr<client::ApiServer> Network::connect(std::string actor, std::function<void()> crash) {
  return std::make_unique<Connection>(*this, Process{.name = std::move(actor), .crash = std::move(crash)});
}

}  // namespace berth::simulation
