#include "api/kueue/unsupported.h"

#include <fmt/core.h>

#include <utility>

#include "api/keys.h"
#include "api/kueue/annotations.h"

namespace berth::api {
namespace {

class Findings {
 public:
  explicit Findings(std::vector<std::string> sentences) : sentences_(std::move(sentences)) {}

  void note_if(bool asked, std::string_view field, std::string_view instead) {
    if (asked) sentences_.push_back(fmt::format("{} is not supported: {}", field, instead));
  }
  void note_if(Json present, std::string_view field, std::string_view instead) {
    note_if(static_cast<bool>(present), field, instead);
  }
  std::vector<std::string> take() { return std::move(sentences_); }

 private:
  std::vector<std::string> sentences_;
};

void check_backfill(Findings& findings, Json object) {
  const std::string_view value = object["metadata"]["annotations"][annotation::backfill.str()].text("false");
  findings.note_if(value == "true" && object["spec"]["queueingStrategy"].text() != "StrictFIFO",
                   fmt::format("annotation {} on a BestEffortFIFO queue", annotation::backfill.str()),
                   "anything that fits passes a blocked head there; set queueingStrategy to StrictFIFO");
}

void check_cluster_queue(Findings& findings, Json object) {
  findings.note_if(object["spec"]["concurrentAdmissionPolicy"], "spec.concurrentAdmissionPolicy", "it has no effect");
  check_backfill(findings, object);
}

void check_admission_check(Findings& findings, Json object) {
  const std::string_view controller = object["spec"]["controllerName"].text();
  findings.note_if(controller == provisioning_controller || controller == "kueue.x-k8s.io/multikueue",
                   fmt::format("spec.controllerName {}", controller),
                   "Berth lacks this controller, so the check stays inactive unless another program answers it");
}

void check_workload(Findings& findings, Json object) {
  findings.note_if(object["spec"]["preemptionGates"].size() > 0, "spec.preemptionGates", "they have no effect");
}

}  // namespace

std::vector<std::string> unsupported_fields(std::string_view kind, Json object) {
  Findings findings(ineffective_annotations(kind, object));
  if (kind == "Workload") check_workload(findings, object);
  if (kind == "ClusterQueue") check_cluster_queue(findings, object);
  if (kind == "AdmissionCheck") check_admission_check(findings, object);
  return findings.take();
}

}  // namespace berth::api
