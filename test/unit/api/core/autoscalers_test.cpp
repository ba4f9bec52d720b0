#include "api/core/autoscalers.h"

#include <catch2/catch.hpp>

#include "test/support/scraps.h"

namespace berth::api::autoscalers_test {
namespace {

std::string requiring(const std::string& key, const std::string& op, const std::string& values = "") {
  return "'template':{'spec':{'requirements':[{'key':'" + key + "','operator':'" + op + "','values':[" + values +
         "]}]}}";
}

TEST_CASE("a NodePool could provide the labels that it allows, or that its provider knows") {
  struct Row {
    const char* name;
    std::string spec;
    Labels labels;
    bool want;
  };
  const std::string labelled = "'template':{'metadata':{'labels':{'pool':'gpus'}}}";
  const std::string spot = requiring("karpenter.sh/capacity-type", "In", "'spot'");
  const Row row = GENERATE_COPY(values<Row>({
      {"any node", "", {}, true},
      {"its template's label", labelled, {{"pool", "gpus"}}, true},
      {"another value of it", labelled, {{"pool", "cpus"}}, false},
      {"a label of which it knows nothing", labelled, {{"pool", "gpus"}, {"example.com/rack", "a"}}, false},
      {"its name", "", {{"karpenter.sh/nodepool", "burst"}}, true},
      {"another pool's name", "", {{"karpenter.sh/nodepool", "other"}}, false},
      {"an instance type", "", {{"node.kubernetes.io/instance-type", "large"}}, true},
      {"a provider's label", "", {{"karpenter.k8s.aws/instance-gpu-name", "a100"}}, true},
      {"one host", "", {{"kubernetes.io/hostname", "n1"}}, false},
      {"what it requires", spot, {{"karpenter.sh/capacity-type", "spot"}}, true},
      {"what it rules out", spot, {{"karpenter.sh/capacity-type", "on-demand"}}, false},
      {"a key that it leaves open", requiring("team", "Exists"), {{"team", "vision"}}, true},
      {"an operator of Karpenter's own", requiring("size", "Gte", "'4'"), {{"size", "8"}}, true},
      {"a static pool", "'replicas':0", {}, false},
  }));
  CAPTURE(row.name);
  const NodePool pool = NodePool::decode(test::parse("{'metadata':{'name':'burst'},'spec':{" + row.spec + "}}"));
  CHECK(pool.could_provide(row.labels) == row.want);
}

}  // namespace
}  // namespace berth::api::autoscalers_test
