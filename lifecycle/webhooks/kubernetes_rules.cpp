#include <fmt/core.h>

#include <cctype>

#include "api/kueue/pod_template.h"
#include "api/labels.h"
#include "lifecycle/webhooks/rules.h"

namespace berth::lifecycle::validation {
namespace {

constexpr std::size_t most_annotation_bytes = 256U << 10U;
constexpr std::string_view qualified_name_syntax =
    "must be up to 63 letters, digits, '-', '_' and '.', with a letter or digit at each end, after an optional "
    "prefix such as example.com/";

// The fields of Kubernetes 1.34. Later versions add more, so an unknown field only gets a warning.
constexpr std::string_view pod_spec_fields =
    " activeDeadlineSeconds affinity automountServiceAccountToken containers dnsConfig dnsPolicy enableServiceLinks"
    " ephemeralContainers hostAliases hostIPC hostNetwork hostPID hostUsers hostname hostnameOverride"
    " imagePullSecrets initContainers nodeName nodeSelector os overhead preemptionPolicy priority priorityClassName"
    " readinessGates resourceClaims resources restartPolicy runtimeClassName schedulerName schedulingGates"
    " securityContext serviceAccount serviceAccountName setHostnameAsFQDN shareProcessNamespace subdomain"
    " terminationGracePeriodSeconds tolerations topologySpreadConstraints volumes ";
constexpr std::string_view container_fields =
    " args command env envFrom image imagePullPolicy lifecycle livenessProbe name ports readinessProbe resizePolicy"
    " resources restartPolicy restartPolicyRules securityContext startupProbe stdin stdinOnce"
    " terminationMessagePath terminationMessagePolicy tty volumeDevices volumeMounts workingDir ";

// `known` has a space before and after each name.
std::vector<Field> unknown_fields(const Field& object, std::string_view known) {
  std::vector<Field> unknown;
  for (const Field& member : object.members()) {
    if (!known.contains(fmt::format(" {} ", member.key()))) unknown.push_back(object[member.key()]);
  }
  return unknown;
}

void check_key(const Field& entry, std::string_view key) {
  if (!api::is_qualified_name(key)) entry.refuse(fmt::format("the key {}", qualified_name_syntax));
}

void check_expression(const Field& expression) {
  check_qualified_name(expression["key"]);
  const std::string_view op = expression["operator"].text();
  const std::vector<Field> values = expression["values"].items();
  for (const Field& value : values) check_label_value(value);
  if (op == "In" || op == "NotIn") {
    if (values.empty()) expression["values"].refuse("must not be empty for In and NotIn");
  } else if (op == "Exists" || op == "DoesNotExist") {
    if (!values.empty()) expression["values"].refuse("must be empty for Exists and DoesNotExist");
  } else {
    expression["operator"].refuse_value("must be In, NotIn, Exists or DoesNotExist");
  }
}

void check_amounts(const Field& amounts) {
  for (const Field& amount : amounts.members()) {
    if (amount.key() == "pods") amount.refuse("may not be asked for: pods are counted by the pod set's count");
    check_key(amount, amount.key());
    check_not_negative(amount);
  }
}

void check_resources(const Field& resources) {
  for (const Field& field : unknown_fields(resources, " requests limits claims ")) field.refuse("unknown field");
  check_amounts(resources["requests"]);
  check_amounts(resources["limits"]);
}

void check_pod_spec(const Field& spec) {
  for (const Field& field : unknown_fields(spec, pod_spec_fields)) field.warn("unknown field, which Berth ignores");
  if (spec && !spec["containers"]) spec["containers"].refuse("is required");
  for (const std::string_view list : {"initContainers", "containers"}) {
    for (const Field& container : spec[list].items()) {
      for (const Field& field : unknown_fields(container, container_fields)) {
        field.warn("unknown field, which Berth ignores");
      }
      check_resources(container["resources"]);
    }
  }
  check_resources(spec["resources"]);
  check_amounts(spec["overhead"]);
  check_labels(spec["nodeSelector"]);
  check_tolerations(spec["tolerations"]);
}

}  // namespace

void check_qualified_name(const Field& name) {
  if (!api::is_qualified_name(name.text())) name.refuse_value(qualified_name_syntax);
}

void check_label_value(const Field& value) {
  if (api::is_label_value(value.text())) return;
  value.refuse_value("must be up to 63 letters, digits, '-', '_' and '.', with a letter or digit at each end");
}

void check_labels(const Field& labels) {
  for (const Field& label : labels.members()) {
    check_key(label, label.key());
    check_label_value(label);
  }
}

void check_annotations(const Field& annotations) {
  std::size_t bytes = 0;
  for (const Field& annotation : annotations.members()) {
    // Unlike a label's key, an annotation's key may have capitals in its prefix.
    std::string key(annotation.key());
    for (char& letter : key) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
    check_key(annotation, key);
    bytes += key.size() + annotation.text().size();
  }
  if (bytes > most_annotation_bytes) annotations.refuse("must not exceed 256 KiB in all");
}

void check_selector(const Field& selector) {
  check_labels(selector["matchLabels"]);
  for (const Field& expression : selector["matchExpressions"].items()) check_expression(expression);
}

void check_tolerations(const Field& tolerations) {
  for (const Field& toleration : tolerations.items()) {
    if (!toleration["key"].text().empty()) check_qualified_name(toleration["key"]);
  }
}

void check_not_negative(const Field& quantity) {
  if (quantity.quantity() < Quantity{}) quantity.refuse_value("must not be negative");
}

void check_pod_template(const Field& pod_template) {
  const std::size_t problems_before = pod_template.problems_so_far();
  for (const Field& field : unknown_fields(pod_template, " metadata spec ")) field.refuse("unknown field");
  check_labels(pod_template["metadata"]["labels"]);
  check_annotations(pod_template["metadata"]["annotations"]);
  check_pod_spec(pod_template["spec"]);
  if (pod_template.problems_so_far() > problems_before) return;
  // The decoder knows every field that Berth reads, but names only the last part of its path.
  const Name problem = api::PodTemplate::decode(pod_template.json()).problem;
  if (!problem.empty()) pod_template.refuse(problem.str());
}

}  // namespace berth::lifecycle::validation
