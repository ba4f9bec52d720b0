# Roles for people. Bind berth-batch-user in a namespace, and berth-batch-admin across the cluster.
# They gather rules by Kueue's labels, so a role written to extend Kueue's extends these.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: berth-batch-user
aggregationRule:
  clusterRoleSelectors:
  - matchLabels:
      rbac.kueue.x-k8s.io/batch-user: "true"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: berth-batch-admin
aggregationRule:
  clusterRoleSelectors:
  - matchLabels:
      rbac.kueue.x-k8s.io/batch-admin: "true"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: berth-queue-viewer
  labels:
    rbac.kueue.x-k8s.io/batch-user: "true"
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
- apiGroups: [kueue.x-k8s.io]
  resources: [localqueues, localqueues/status, workloads, workloads/status]
  verbs: [get, list, watch]
---
# The daemon's answers, once manifests/visibility is installed. Bound in a namespace, this shows no name from another.
# An explanation is only asked for with `create`: nothing is stored.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: berth-report-viewer
  labels:
    rbac.kueue.x-k8s.io/batch-user: "true"
    rbac.kueue.x-k8s.io/batch-admin: "true"
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
- apiGroups: [visibility.berth.dev]
  resources: [reports]
  verbs: [get]
- apiGroups: [visibility.berth.dev]
  resources: [explanations]
  verbs: [create]
- apiGroups: [visibility.kueue.x-k8s.io]
  resources: [clusterqueues/pendingworkloads, localqueues/pendingworkloads]
  verbs: [get, list, watch]
---
# A policy in policies.yaml confines these patches to spec.active. The verb `pause` is what it goes by.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: berth-workload-pauser
  labels:
    rbac.kueue.x-k8s.io/batch-user: "true"
rules:
- apiGroups: [kueue.x-k8s.io]
  resources: [workloads]
  verbs: [patch, pause]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: berth-job-editor
  labels:
    rbac.kueue.x-k8s.io/batch-user: "true"
    rbac.kueue.x-k8s.io/batch-admin: "true"
rules:
- apiGroups: [batch]
  resources: [jobs]
  verbs: [get, list, watch, create, update, patch, delete]
- apiGroups: [batch]
  resources: [jobs/status]
  verbs: [get]
- apiGroups: [jobset.x-k8s.io]
  resources: [jobsets]
  verbs: [get, list, watch, create, update, patch, delete]
- apiGroups: [kubeflow.org]
  resources: [jaxjobs, mpijobs, paddlejobs, pytorchjobs, tfjobs, xgboostjobs]
  verbs: [get, list, watch, create, update, patch, delete]
- apiGroups: [ray.io]
  resources: [rayclusters, rayjobs, rayservices]
  verbs: [get, list, watch, create, update, patch, delete]
- apiGroups: [sparkoperator.k8s.io]
  resources: [sparkapplications]
  verbs: [get, list, watch, create, update, patch, delete]
- apiGroups: [trainer.kubeflow.org]
  resources: [trainjobs]
  verbs: [get, list, watch, create, update, patch, delete]
- apiGroups: [workload.codeflare.dev]
  resources: [appwrappers]
  verbs: [get, list, watch, create, update, patch, delete]
# Events say why a job waits.
- apiGroups: ["", events.k8s.io]
  resources: [events]
  verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: berth-queue-editor
  labels:
    rbac.kueue.x-k8s.io/batch-admin: "true"
rules:
- apiGroups: [kueue.x-k8s.io]
  resources:
  - admissionchecks
  - clusterqueues
  - cohorts
  - localqueues
  - provisioningrequestconfigs
  - resourceflavors
  - topologies
  - workloadpriorityclasses
  - workloads
  verbs: [get, list, watch, create, update, patch, delete]
- apiGroups: [berth.dev]
  resources: [reservations]
  verbs: [get, list, watch, create, update, patch, delete]
- apiGroups: [berth.dev]
  resources: [dailyusages]
  verbs: [get, list]
- apiGroups: [kueue.x-k8s.io]
  resources: [admissionchecks/status, clusterqueues/status, cohorts/status, localqueues/status, workloads/status]
  verbs: [get]
---
# All that the commands read when the daemon does not answer. It shows every pod's spec, so it is not part of the
# roles above.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: berth-inspector
rules:
- apiGroups: [kueue.x-k8s.io]
  resources:
  - admissionchecks
  - clusterqueues
  - cohorts
  - localqueues
  - provisioningrequestconfigs
  - resourceflavors
  - topologies
  - workloadpriorityclasses
  - workloads
  verbs: [get, list]
- apiGroups: [berth.dev]
  resources: [dailyusages, reservations]
  verbs: [get, list]
- apiGroups: [visibility.berth.dev]
  resources: [reports]
  verbs: [get]
- apiGroups: [visibility.berth.dev]
  resources: [explanations]
  verbs: [create]
- apiGroups: [""]
  resources: [limitranges, namespaces, nodes, persistentvolumeclaims, persistentvolumes, pods, resourcequotas, services]
  verbs: [get, list]
- apiGroups: [""]
  resources: [configmaps]
  resourceNames: [berth-config]
  verbs: [get]
- apiGroups: [""]
  resources: [configmaps]
  resourceNames: [cluster-autoscaler-status]
  verbs: [list]
- apiGroups: [karpenter.sh]
  resources: [nodepools]
  verbs: [list]
- apiGroups: [storage.k8s.io]
  resources: [csidrivers, csinodes, csistoragecapacities, storageclasses, volumeattachments]
  verbs: [list]
- apiGroups: [scheduling.k8s.io]
  resources: [podgroups, priorityclasses]
  verbs: [list]
- apiGroups: [resource.k8s.io]
  resources: [deviceclasses, devicetaintrules, resourceclaims, resourceclaimtemplates, resourceslices]
  verbs: [list]
- apiGroups: [node.k8s.io]
  resources: [runtimeclasses]
  verbs: [list]
- apiGroups: [policy]
  resources: [poddisruptionbudgets]
  verbs: [list]
# The object that is explained, and its owners.
- apiGroups: [batch]
  resources: [jobs]
  verbs: [get, list]
- apiGroups: [apps]
  resources: [deployments, replicasets, statefulsets]
  verbs: [get, list]
- apiGroups: [jobset.x-k8s.io]
  resources: [jobsets]
  verbs: [get, list]
- apiGroups: [leaderworkerset.x-k8s.io]
  resources: [leaderworkersets]
  verbs: [get, list]
- apiGroups: [kubeflow.org]
  resources: [jaxjobs, mpijobs, paddlejobs, pytorchjobs, tfjobs, xgboostjobs]
  verbs: [get, list]
- apiGroups: [ray.io]
  resources: [rayclusters, rayjobs, rayservices]
  verbs: [get, list]
- apiGroups: [sparkoperator.k8s.io]
  resources: [sparkapplications]
  verbs: [get, list]
- apiGroups: [trainer.kubeflow.org]
  resources: [clustertrainingruntimes, trainingruntimes, trainjobs]
  verbs: [get, list]
- apiGroups: [workload.codeflare.dev]
  resources: [appwrappers]
  verbs: [get, list]
---
# For whatever scrapes the metrics. Bind it across the cluster: a RoleBinding grants no URL.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: berth-metrics-reader
rules:
- nonResourceURLs: [/metrics]
  verbs: [get]
