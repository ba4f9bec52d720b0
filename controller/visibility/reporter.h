#pragma once

#include <cstddef>
#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <unordered_map>

#include "client/event_loop.h"
#include "controller/visibility/routes.h"
#include "inspect/question.h"
#include "inspect/survey.h"

namespace berth::controller::visibility {

// A request for `queues`, the board or an explanation, from a caller who may have it.
struct ReportRequest {
  Route route;
  std::string query;
  std::string body;
  inspect::Viewer viewer;
};

// Answers from a Survey of the daemon's objects, so that no answer takes a lock or holds up a decision. A Survey and
// its answers serve everyone for `rest_factor` times as long as they took to make. So a small cluster's answers are
// always fresh, and on a large one they cost a bounded share of a core, however many people ask. It belongs to its
// loop's thread.
class Reporter {
 public:
  // Has the argument called on the Reporter's loop, later.
  using ReadCluster = std::function<void(std::function<void(inspect::ClusterSnapshot)>)>;

  static constexpr int rest_factor = 40;
  static constexpr std::chrono::seconds longest_rest{10};
  // For a question that no earlier Survey can answer: about a job that is new, or not submitted yet.
  static constexpr int least_rest_factor = 3;
  static constexpr std::size_t most_waiting = 128;

  Reporter(client::EventLoop& loop, ReadCluster read_cluster) : loop_(loop), read_cluster_(std::move(read_cluster)) {}

  void ask(ReportRequest request, HttpServer::Respond respond);

 private:
  struct Pending {
    ReportRequest request;
    std::optional<inspect::Question> question;
    HttpServer::Respond respond;
  };

  bool can_answer(const Pending& pending) const;
  void read_soon();
  void take(inspect::ClusterSnapshot cluster);
  void answer(Pending& pending);
  std::string make_report(const Pending& pending);
  inspect::Survey& survey();
  void plan_expiry();
  Instant earliest_reading() const { return read_at_ + (first_cost_ * (1 + least_rest_factor)); }
  void forget();

  client::EventLoop& loop_;
  ReadCluster read_cluster_;
  std::deque<Pending> waiting_;
  // Set from when the next reading is planned until it has come.
  std::unique_ptr<client::Operation> reading_;
  // The Survey takes the cluster over when it is first needed.
  std::optional<inspect::ClusterSnapshot> cluster_;
  std::optional<inspect::Survey> survey_;
  // By all that an answer depends on.
  std::unordered_map<std::string, std::string> answers_;
  std::size_t answer_bytes_ = 0;
  Instant read_at_;
  // The time spent on the answers that waited for the last reading, and on all answers since.
  Duration first_cost_{};
  Duration cost_{};
  std::unique_ptr<client::Operation> expiry_;
};

// The reply to a request for a report: what `make` returns, or the error that it throws.
HttpReply reply_with(const std::function<std::string()>& make);

}  // namespace berth::controller::visibility
