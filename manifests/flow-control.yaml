# Renewals of the Lease must not wait behind Berth's own binds, or a busy API server would depose the leader.
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata:
  name: berth-leader-election
spec:
  priorityLevelConfiguration: {name: leader-election}
  matchingPrecedence: 210
  distinguisherMethod: {type: ByUser}
  rules:
  - subjects:
    - kind: ServiceAccount
      serviceAccount: {namespace: berth-system, name: berth}
    resourceRules:
    - {apiGroups: [coordination.k8s.io], resources: [leases], namespaces: [berth-system], verbs: [get, create, patch]}
---
# The rest ranks with kube-scheduler's requests, not with those of every other service account.
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata:
  name: berth
spec:
  priorityLevelConfiguration: {name: workload-high}
  matchingPrecedence: 810
  distinguisherMethod: {type: ByNamespace}
  rules:
  - subjects:
    - kind: ServiceAccount
      serviceAccount: {namespace: berth-system, name: berth}
    resourceRules:
    - {apiGroups: ["*"], resources: ["*"], namespaces: ["*"], clusterScope: true, verbs: ["*"]}
