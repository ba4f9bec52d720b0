#pragma once

#include <string>
#include <vector>

#include "api/kueue/workload.h"
#include "cache/quota/catalog.h"
#include "cache/quota/preview.h"
#include "client/api_server.h"

namespace berth::controller {

// The requests that find out one Workload's Preview: a read of the Workload, whose templates Berth does not keep whole,
// and then a dry run for each pod set. A pod that is refused is tried again with what each flavor would add to it.
// Any other failure just means that nothing is learnt.
class Inquiry {
 public:
  explicit Inquiry(cache::Ptr<api::Workload> workload) : workload_(std::move(workload)) {}

  const cache::Ptr<api::Workload>& workload() const { return workload_; }
  bool is_over() const { return pod_set_ == workload_->pod_sets.size(); }
  // The same until the next reply.
  client::Request request() const;
  void take_reply(const client::Response& response, const cache::QueueCatalog& catalog);

  const cache::Preview& preview() const { return preview_; }
  // Whether the preview holds for other Workloads of the same shape. A refusal may be for what the shape leaves out.
  bool is_general() const;
  // Whether a passing fault has left a gap in the preview.
  bool was_interrupted() const { return was_interrupted_; }

 private:
  void take_dry_run(const client::Response& response, const cache::QueueCatalog& catalog);
  void give_up() { pod_set_ = workload_->pod_sets.size(); }

  cache::Ptr<api::Workload> workload_;
  // The JSON of the Workload, and of the pod that is being tried.
  std::string stored_;
  std::string pod_;
  std::size_t pod_set_ = 0;
  // The first is empty: the template as it is.
  std::vector<Name> flavors_;
  std::size_t flavor_ = 0;
  cache::Preview preview_;
  bool was_interrupted_ = false;
};

}  // namespace berth::controller
