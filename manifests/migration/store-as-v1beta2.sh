#!/usr/bin/env bash
# Has the API server store every object of Kueue's kinds as v1beta2, and then records that in each CRD, so that older
# versions can be dropped. No object's spec or status changes, and it is safe to run again.
# It uses kubectl's current context. A Kueue or a Berth that converts v1beta1 must be running.
# shellcheck disable=SC2016  # the variables in single quotes are those of Go templates
set -euo pipefail

fail() {
  printf '%s\n' "$@" >&2
  exit 1
}

unfinished() { fail "$@" "$crd is not done. Check that Kueue or the previous Berth is running, and run this again."; }

# for_each_object TEMPLATE: prints the template for each object of the CRD.
for_each_object() {
  kubectl get "${crd/./.v1beta2.}" -A --show-managed-fields -o go-template="{{range .items}}$1{{end}}" || unfinished
}

# Once a version is dropped, the first write to an object clears its managedFields if an entry names that version.
update_managed_fields() {
  local objects name namespace operations errors=
  # A write by someone else may reorder the entries, which fails the patch's test. The next round finds that object.
  for _ in {1..10}; do
    objects=$(for_each_object '{{.metadata.name}} {{or .metadata.namespace "default"}} {{$version := .apiVersion}}
      {{- range $i, $entry := .metadata.managedFields}}{{if ne $entry.apiVersion $version -}}
      {"op": "test", "path": "/metadata/managedFields/{{$i}}/apiVersion", "value": "{{$entry.apiVersion}}"},{{"" -}}
      {"op": "replace", "path": "/metadata/managedFields/{{$i}}/apiVersion", "value": "{{$version}}"},
      {{- end}}{{end}}{{"\n"}}')
    objects=$(grep -F '{' <<<"$objects") || return 0
    while read -r name namespace operations; do
      errors=$(kubectl patch "${crd/./.v1beta2.}" "$name" -n "$namespace" --type json -p "[${operations%,}]" 2>&1) || true
    done <<<"$objects"
  done
  unfinished "$errors"
}

# An empty patch makes the API server write an object again. One that was deleted meanwhile needs no write.
rewrite_objects() {
  local objects errors
  objects=$(for_each_object '{"apiVersion": "{{.apiVersion}}", "kind": "{{.kind}}",
    "metadata": {"name": "{{.metadata.name}}", "namespace": "{{or .metadata.namespace ""}}"}}')
  if [[ -n $objects ]] && ! errors=$(kubectl patch -f - --type merge -p '{}' <<<"$objects" 2>&1 >/dev/null); then
    if grep -qvE '^(Error from server \(NotFound\)|Warning):' <<<"$errors"; then unfinished "$errors"; fi
  fi
}

# One line for each CRD: its name, the version that it writes, and the versions that it has ever written.
crds=$(kubectl get crd -o jsonpath='{range .items[*]}{.metadata.name} {.spec.versions[?(@.storage==true)].name} {.status.storedVersions[*]}{"\n"}{end}')
while read -r crd storage stored; do
  [[ $crd == *.kueue.x-k8s.io ]] || continue
  [[ $storage == v1beta2 ]] || fail "$crd still writes $storage. Upgrade to Kueue v0.19 first."
  update_managed_fields
  [[ $stored != v1beta2 ]] || continue
  rewrite_objects
  kubectl patch crd "$crd" --subresource status --type merge -p '{"status": {"storedVersions": ["v1beta2"]}}'
done <<<"$crds"
echo "Every object of Kueue's kinds is stored as v1beta2."
