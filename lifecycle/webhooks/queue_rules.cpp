#include <fmt/core.h>

#include <set>
#include <utility>

#include "api/keys.h"
#include "api/kueue/time_terms.h"
#include "api/kueue/unsupported.h"
#include "lifecycle/webhooks/rules.h"

namespace berth::lifecycle::validation {
namespace {

constexpr std::size_t most_flavors = 256;
constexpr std::size_t most_resources = 256;
constexpr std::size_t most_quotas_in_a_group = 512;

// How a ClusterQueue's quotas differ from a Cohort's.
struct QuotaRules {
  // The field that names the cohort which the object borrows from and lends to.
  std::string_view parent_field;
  bool has_parent = false;
  // True for a ClusterQueue. A Cohort also lends its members' quota.
  bool lends_only_its_own = false;
};

struct Covered {
  std::set<std::string_view> resources;
  std::set<std::string_view> flavors;
};

void check_quota(const Field& quota, const QuotaRules& rules) {
  const Field nominal = quota["nominalQuota"];
  const Field lending = quota["lendingLimit"];
  check_not_negative(nominal);
  for (const Field& limit : {quota["borrowingLimit"], lending}) {
    check_not_negative(limit);
    if (limit && !rules.has_parent) limit.refuse(fmt::format("needs spec.{}", rules.parent_field));
  }
  if (rules.lends_only_its_own && lending && lending.quantity() > nominal.quantity()) {
    lending.refuse_value(fmt::format("must not exceed nominalQuota, which is {}", nominal.json().dump()));
  }
}

void check_resource_group(const Field& group, const QuotaRules& rules, Covered& covered) {
  const std::vector<Field> resources = group["coveredResources"].items();
  for (const Field& resource : resources) {
    check_qualified_name(resource);
    if (!covered.resources.insert(resource.text()).second) resource.refuse_value("may be covered only once");
  }
  for (const Field& flavor : group["flavors"].items()) {
    const Field name = flavor["name"];
    if (!covered.flavors.insert(name.text()).second) name.refuse_value("may appear in one resource group only");
    const std::vector<Field> quotas = flavor["resources"].items();
    for (std::size_t i = 0; i < quotas.size(); ++i) {
      if (i < resources.size() && quotas[i]["name"].text() != resources[i].text()) {
        quotas[i]["name"].refuse_value(fmt::format("must be coveredResources[{}]: the order must be the same", i));
      }
      check_quota(quotas[i], rules);
    }
  }
}

Covered check_resource_groups(const Field& groups, const QuotaRules& rules) {
  Covered covered;
  for (const Field& group : groups.items()) check_resource_group(group, rules, covered);
  return covered;
}

void check_at_most(const Field& field, std::size_t count, std::size_t most, std::string_view things) {
  if (count > most) field.refuse(fmt::format("has {} {}, and may have at most {}", count, things, most));
}

void check_size(const Field& groups, const Covered& covered) {
  check_at_most(groups, covered.flavors.size(), most_flavors, "flavors");
  check_at_most(groups, covered.resources.size(), most_resources, "resources");
  for (const Field& group : groups.items()) {
    const std::size_t quotas = group["flavors"].items().size() * group["coveredResources"].items().size();
    check_at_most(group, quotas, most_quotas_in_a_group, "pairs of flavor and resource");
  }
}

void check_weight(const Field& spec) {
  const Field weight = spec["fairSharing"]["weight"];
  check_not_negative(weight);
  // Any smaller weight rounds up to 1n, so such weights could not be told apart.
  if (weight.quantity() == Quantity::parse("1n")) weight.refuse_value("must be zero, or more than 1n");
}

void check_taints(const Field& taints) {
  std::set<std::pair<std::string_view, std::string_view>> seen;
  for (const Field& taint : taints.items()) {
    check_qualified_name(taint["key"]);
    check_label_value(taint["value"]);
    if (!seen.emplace(taint["key"].text(), taint["effect"].text()).second) {
      taint.refuse("has the same key and effect as an earlier taint");
    }
  }
}

void check_time_limits(const Field& annotations) {
  const auto limit = [&](const Name& key) { return api::parse_time_span(annotations.json()[key.str()].text()); };
  if (const auto most = limit(api::annotation::max_time_limit);
      !most || limit(api::annotation::default_time_limit) <= most)
    return;
  for (const Field& annotation : annotations.members()) {
    if (annotation.key() == api::annotation::default_time_limit.str())
      annotation.refuse_value(fmt::format("must not exceed {}", api::annotation::max_time_limit.str()));
  }
}

}  // namespace

void check_own_annotations(std::string_view kind, const Field& object) {
  for (const Field& annotation : object["metadata"]["annotations"].members()) {
    if (const auto expected = api::expected_of(kind, annotation.key(), annotation.text()))
      annotation.refuse_value(fmt::format("must be {}", *expected));
  }
}

void check_resource_flavor(const Field& flavor) {
  const Field spec = flavor["spec"];
  check_labels(spec["nodeLabels"]);
  check_taints(spec["nodeTaints"]);
  check_tolerations(spec["tolerations"]);
  check_own_annotations("ResourceFlavor", flavor);
}

void check_cluster_queue(const Field& queue) {
  const Field spec = queue["spec"];
  const QuotaRules rules{
      .parent_field = "cohortName", .has_parent = !spec["cohortName"].text().empty(), .lends_only_its_own = true};
  const Covered covered = check_resource_groups(spec["resourceGroups"], rules);
  check_size(spec["resourceGroups"], covered);
  check_selector(spec["namespaceSelector"]);
  check_weight(spec);
  check_own_annotations("ClusterQueue", queue);
  check_time_limits(queue["metadata"]["annotations"]);
  for (const Field& check : spec["admissionChecksStrategy"]["admissionChecks"].items()) {
    for (const Field& flavor : check["onFlavors"].items()) {
      if (!covered.flavors.contains(flavor.text())) flavor.refuse_value("must be a flavor of this ClusterQueue");
    }
  }
}

void check_cluster_queue_update(const Field& queue, Json old) {
  const Field policy = queue["spec"]["concurrentAdmissionPolicy"];
  if (!same_meaning(policy.json(), old["spec"]["concurrentAdmissionPolicy"])) policy.refuse("is immutable");
}

void check_cohort(const Field& cohort) {
  const Field spec = cohort["spec"];
  check_resource_groups(spec["resourceGroups"],
                        {.parent_field = "parentName", .has_parent = !spec["parentName"].text().empty()});
  check_weight(spec);
}

void check_local_queue(const Field& queue) { check_weight(queue["spec"]); }

}  // namespace berth::lifecycle::validation
