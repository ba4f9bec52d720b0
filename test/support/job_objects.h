#pragma once

#include <algorithm>
#include <string>

#include "api/kinds/built_in.h"
#include "api/kinds/job.h"
#include "test/support/scraps.h"

namespace berth::test {

// The JSON of a scrap in which POD stands for a template of one container that asks for one CPU.
inline std::string expanded(std::string text) {
  const std::string pod =
      "{'spec': {'containers': [{'name': 'a', 'image': 'work', 'resources': {'requests': {'cpu': '1'}}}]}}";
  while (text.contains("POD")) text.replace(text.find("POD"), 3, pod);
  return json(std::move(text));
}

inline const api::JobKind& kind_named(const Name& name) {
  return api::built_in_kinds().at(std::ranges::find(api::built_in_kinds(), name, &api::JobKind::name) -
                                  api::built_in_kinds().begin());
}

// The queued object `ml/train`.
inline std::string object(const api::JobKind& kind, const std::string& spec, const std::string& status = "") {
  return expanded("{'apiVersion': '" + kind.api_version.string() +
                  "', 'metadata': {'name': 'train', 'namespace': 'ml', 'uid': 'u1', 'resourceVersion': '1', "
                  "'labels': {'kueue.x-k8s.io/queue-name': 'team'}}, 'spec': {" +
                  spec + "}, 'status': {" + status + "}}");
}

inline api::Job decoded(const api::JobKind& kind, const std::string& text) {
  JsonParser parser;
  return api::Job::decode(kind, parser.parse(text));
}

}  // namespace berth::test
