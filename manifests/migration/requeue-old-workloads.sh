#!/usr/bin/env bash
# Deletes the Workloads that Kueue v0.16 or older made for StatefulSets and LeaderWorkerSets, which Berth does not
# recognise. Their pods stop, and are queued again under new Workloads. With --dry-run=server it only lists them.
# It uses kubectl's current context. Kueue or Berth must be running.
set -euo pipefail

workloads=$(kubectl get workloads.kueue.x-k8s.io -A -o jsonpath='{range .items[*]}{.metadata.namespace} {.metadata.name} {.metadata.annotations.kueue\.x-k8s\.io/is-group-workload}/{.metadata.annotations.kueue\.x-k8s\.io/job-owner-name}{"\n"}{end}')

while read -r namespace name marks; do
  [[ $name =~ ^(statefulset|leaderworkerset)-.*-[0-9a-f]{5}$ && $marks == true/* ]] || continue
  # Such a Workload does not name its parent, or has a hash in its name that leaves out the StatefulSet's UID.
  parent=${marks#*/}
  hash=$(printf 'StatefulSet\napps\n%s\n' "$parent" | sha1sum)
  if [[ -z $parent || $name == statefulset-*-"${hash:0:5}" ]]; then
    kubectl -n "$namespace" delete workloads.kueue.x-k8s.io "$name" --ignore-not-found --wait=false "$@"
  fi
done <<<"$workloads"
