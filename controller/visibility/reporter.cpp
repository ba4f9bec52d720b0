#include "controller/visibility/reporter.h"

#include <malloc.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <utility>

#include "inspect/render.h"
#include "inspect/reports.h"
#include "inspect/subjects.h"

namespace berth::controller::visibility {
namespace {

constexpr std::size_t most_answer_bytes = 16U << 20U;
// A file that is only asked about passes no ResourceQuota, so these bound what it may cost the daemon.
constexpr std::size_t most_question_bytes = 2U << 20U;
constexpr std::int64_t most_drafts = 1000;
// Below this, giving memory back would cost more than the Survey did.
constexpr std::chrono::milliseconds worth_a_trim{20};

Duration time_until(Instant time, const client::EventLoop& loop) {
  return std::max(std::chrono::ceil<Duration>(time - loop.now()), Duration());
}

// Each replica of a Deployment or a LeaderWorkerSet becomes a Workload.
bool is_too_large(const inspect::Question& question) {
  JsonParser parser;
  std::int64_t drafts = std::ssize(question.objects);
  for (const simulator::Manifest& draft : question.drafts) {
    const Json spec = parser.parse(draft.json)["spec"];
    const std::string replicas = spec.is_object() ? spec["replicas"].dump() : "";
    drafts += api::parse_positive(replicas).value_or(1);
  }
  return drafts > most_drafts;
}

}  // namespace

HttpReply reply_with(const std::function<std::string()>& make) {
  namespace status = client::status;
  try {
    std::string report = make();
    if (!report.starts_with('{')) return {.body = std::move(report)};
    return {.body = std::move(report), .content_type = client::content_type::json};
  } catch (const inspect::BadQuestion& error) {
    return failure(status::bad_request, error.what());
  } catch (const simulator::InputError& error) {
    return failure(status::bad_request, error.what());
  } catch (const DecodeError& error) {
    return failure(status::bad_request, error.what());
  } catch (const std::exception& error) {
    spdlog::error("the visibility API cannot make a report: {}", error.what());
    return failure(status::internal_error, "cannot make the report: see Berth's log");
  }
}

void Reporter::ask(ReportRequest request, HttpServer::Respond respond) {
  namespace status = client::status;
  Pending pending{std::move(request), std::nullopt, std::move(respond)};
  const auto refuse_size = [&] {
    pending.respond(failure(status::too_large,
                            fmt::format("the daemon explains at most {} objects and replicas, in 2 MiB", most_drafts)));
  };
  if (pending.request.body.size() > most_question_bytes) return refuse_size();
  try {
    if (pending.request.route.target == Route::Target::Explanation) {
      pending.question = inspect::Question::decode(JsonParser().parse(pending.request.body));
      if (is_too_large(*pending.question)) return refuse_size();
    }
    if (can_answer(pending)) {
      answer(pending);
      return plan_expiry();
    }
  } catch (const DecodeError& error) {
    return pending.respond(failure(status::bad_request, error.what()));
  }
  if (waiting_.size() >= most_waiting)
    return pending.respond(failure(status::too_many_requests, "too many reports are asked for"));
  waiting_.push_back(std::move(pending));
  read_soon();
}

bool Reporter::can_answer(const Pending& pending) const {
  if (!survey_) return false;
  return !pending.question ||
         (!pending.question->objects.empty() && !is_too_new_for(survey_->cluster(), *pending.question));
}

void Reporter::read_soon() {
  if (reading_) return;
  reading_ = loop_.after(time_until(earliest_reading(), loop_),
                         [this] { read_cluster_(std::bind_front(&Reporter::take, this)); });
}

void Reporter::take(inspect::ClusterSnapshot cluster) {
  reading_.reset();
  expiry_.reset();
  read_at_ = loop_.now();
  cost_ = {};
  survey_.reset();
  answers_.clear();
  answer_bytes_ = 0;
  cluster_ = std::move(cluster);
  // Drafts need a Survey each, so a reading serves only one question about them.
  bool has_had_drafts = false;
  for (Pending& pending : std::exchange(waiting_, {})) {
    const bool must_wait = pending.question && pending.question->objects.empty() && std::exchange(has_had_drafts, true);
    must_wait ? waiting_.push_back(std::move(pending)) : answer(pending);
  }
  cluster_.reset();
  first_cost_ = cost_;
  plan_expiry();
  if (!waiting_.empty()) read_soon();
}

void Reporter::answer(Pending& pending) {
  const Instant began = loop_.now();
  const ReportRequest& request = pending.request;
  pending.respond(reply_with([&] {
    const std::string key = fmt::format("{:?} {:?} {:?} {}", request.viewer.only.str(), request.route.key.string(),
                                        request.query, request.body);
    if (const auto known = answers_.find(key); known != answers_.end()) return known->second;
    std::string report = make_report(pending);
    answer_bytes_ += key.size() + report.size();
    if (survey_ && answer_bytes_ <= most_answer_bytes) answers_.emplace(key, report);
    return report;
  }));
  cost_ += std::chrono::ceil<Duration>(loop_.now() - began);
}

std::string Reporter::make_report(const Pending& pending) {
  const ReportRequest& request = pending.request;
  const Name& ns = request.route.key.ns;
  const api::Query query = api::parse_query(request.query);
  const inspect::Format format = inspect::Format::decode(query);
  if (const auto& question = pending.question) {
    if (!question->objects.empty()) return render(explain_objects(*question, survey(), request.viewer), format);
    return render(explain_drafts(*question, survey_ ? survey_->cluster() : cluster_.value(), request.viewer), format);
  }
  if (request.route.key.name.str() == inspect::served::board) return as_json(board_of(survey(), ns, request.viewer));
  return report_queues(survey(), inspect::QueuesQuery::decode(query, ns), request.viewer, format);
}

inspect::Survey& Reporter::survey() { return survey_ ? *survey_ : survey_.emplace(std::move(cluster_.value())); }

// Callers who keep the thread busy must not keep a Survey alive, so later answers count only up to `longest_rest`.
void Reporter::plan_expiry() {
  const Instant rested = read_at_ + std::min<Duration>(cost_ * (1 + rest_factor), longest_rest);
  expiry_ = loop_.after(time_until(std::max(rested, earliest_reading()), loop_), [this] { forget(); });
}

void Reporter::forget() {
  survey_.reset();
  answers_ = {};
  if (cost_ >= worth_a_trim) malloc_trim(0);
}

}  // namespace berth::controller::visibility
