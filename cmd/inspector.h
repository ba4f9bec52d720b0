#pragma once

#include <expected>
#include <string>

#include "cmd/cluster_flags.h"
#include "inspect/question.h"
#include "inspect/reports.h"

namespace berth::cmd {

// Gets a report from the daemon if that answers, and otherwise makes it from what the user may read of the cluster.
// Each method returns the text to print, or throws one line.
class Inspector {
 public:
  explicit Inspector(const ClusterFlags& flags);

  // The query's namespace is set here, by the flags.
  std::string queues(inspect::QueuesQuery query, const inspect::Format& format);
  std::string board();
  // In `ns`, or where the flags say if that is empty.
  std::string explain(const inspect::Target& target, const Name& ns, const inspect::Format& format);
  std::string explain(std::vector<simulator::Manifest> drafts, const inspect::Format& format);
  // Of every namespace, unless the flags name one or the user may not see them all.
  std::string usage(const api::Query& query, const inspect::Format& format);

  // Whether the last report took lists of the whole cluster.
  bool has_read_directly() const { return has_read_directly_; }

 private:
  // The error says why the daemon has not answered, to follow "and". It is empty if the daemon was not asked.
  using Answer = std::expected<std::string, std::string>;

  Answer ask_daemon(const api::Kind& kind, const api::ObjectKey& key, api::Query query, const inspect::Format& format,
                    std::string body = {});
  std::string explain(const inspect::Question& question, const inspect::Format& format);
  inspect::ClusterSnapshot read_cluster(const Name& ns, std::string without_daemon);
  inspect::ClusterSnapshot read_cluster_with_jobs(std::string without_daemon);

  const ClusterFlags& flags_;
  ClusterFlags::Session session_;
  // Empty for all.
  Name shown_;
  bool has_read_directly_ = false;
};

}  // namespace berth::cmd
