apiVersion: v1
kind: ServiceAccount
metadata:
  name: berth
  namespace: berth-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: berth
rules:
# Queues and Workloads. A patch to a queue object adds or removes its finalizer, updates its managedFields, or stores a
# LocalQueue's run times.
- apiGroups: [kueue.x-k8s.io]
  resources: [admissionchecks, clusterqueues, cohorts, localqueues, resourceflavors, topologies, workloadpriorityclasses]
  verbs: [list, watch, patch]
- apiGroups: [kueue.x-k8s.io]
  resources: [workloads]
  verbs: [get, list, watch, create, patch, delete]
- apiGroups: [kueue.x-k8s.io]
  resources: [admissionchecks/status, clusterqueues/status, cohorts/status, localqueues/status, workloads/status]
  verbs: [patch]
- apiGroups: [berth.dev]
  resources: [reservations]
  verbs: [list, watch]
- apiGroups: [berth.dev]
  resources: [reservations/status]
  verbs: [patch]
- apiGroups: [berth.dev]
  resources: [dailyusages]
  verbs: [get, list, create, patch, deletecollection]

# Starting and stopping Jobs. Deleting them is for `afterDeactivatedByKueue` alone.
# A Workload's owner reference blocks deletion, which takes jobs/finalizers.
- apiGroups: [batch]
  resources: [jobs]
  verbs: [get, list, watch, patch, delete]
- apiGroups: [batch]
  resources: [jobs/status]
  verbs: [patch]
- apiGroups: [batch]
  resources: [jobs/finalizers]
  verbs: [update]

# The same for the operators' kinds.
- apiGroups: [jobset.x-k8s.io]
  resources: [jobsets]
  verbs: [get, list, watch, patch, delete]
- apiGroups: [jobset.x-k8s.io]
  resources: [jobsets/finalizers]
  verbs: [update]
- apiGroups: [kubeflow.org]
  resources: [jaxjobs, mpijobs, paddlejobs, pytorchjobs, tfjobs, xgboostjobs]
  verbs: [get, list, watch, patch, delete]
- apiGroups: [kubeflow.org]
  resources:
  - jaxjobs/finalizers
  - mpijobs/finalizers
  - paddlejobs/finalizers
  - pytorchjobs/finalizers
  - tfjobs/finalizers
  - xgboostjobs/finalizers
  verbs: [update]
- apiGroups: [ray.io]
  resources: [rayclusters, rayjobs, rayservices]
  verbs: [get, list, watch, patch, delete]
- apiGroups: [ray.io]
  resources: [rayclusters/finalizers, rayjobs/finalizers, rayservices/finalizers]
  verbs: [update]

- apiGroups: [sparkoperator.k8s.io]
  resources: [sparkapplications]
  verbs: [get, list, watch, patch, delete]
- apiGroups: [sparkoperator.k8s.io]
  resources: [sparkapplications/finalizers]
  verbs: [update]
- apiGroups: [trainer.kubeflow.org]
  resources: [trainjobs]
  verbs: [get, list, watch, patch, delete]
- apiGroups: [trainer.kubeflow.org]
  resources: [trainjobs/finalizers]
  verbs: [update]
- apiGroups: [workload.codeflare.dev]
  resources: [appwrappers]
  verbs: [get, list, watch, patch, delete]
- apiGroups: [workload.codeflare.dev]
  resources: [appwrappers/finalizers]
  verbs: [update]
- apiGroups: [trainer.kubeflow.org]
  resources: [clustertrainingruntimes, trainingruntimes]
  verbs: [list, watch]
# Finding the queued job that a pod or a job descends from.
- apiGroups: [apps]
  resources: [deployments, replicasets, statefulsets]
  verbs: [list, watch]
# Ordering nodes. A request and its PodTemplates block their owners' deletion, which takes the finalizers.
- apiGroups: [kueue.x-k8s.io]
  resources: [provisioningrequestconfigs]
  verbs: [list, watch]
- apiGroups: [kueue.x-k8s.io]
  resources: [workloads/finalizers]
  verbs: [update]
- apiGroups: [autoscaling.x-k8s.io]
  resources: [provisioningrequests]
  verbs: [list, watch, create, delete]
- apiGroups: [autoscaling.x-k8s.io]
  resources: [provisioningrequests/finalizers]
  verbs: [update]
# To change an object's owner takes the right to delete it.
- apiGroups: [""]
  resources: [podtemplates]
  verbs: [create, update, patch, delete]
# Queueing pods behind gates: a whole object is read to make its Workload. A lone pod's needs pods/finalizers.
- apiGroups: [""]
  resources: [pods]
  verbs: [get, patch]
- apiGroups: [""]
  resources: [pods/finalizers]
  verbs: [update]
- apiGroups: [apps]
  resources: [deployments, statefulsets]
  verbs: [get, list, watch]
- apiGroups: [leaderworkerset.x-k8s.io]
  resources: [leaderworkersets]
  verbs: [get, list, watch]

# Queueing a parent that was labelled before its framework was enabled, and stopping the pods that it had by then.
- apiGroups: [apps]
  resources: [deployments, statefulsets, replicasets/scale]
  verbs: [patch]
- apiGroups: [leaderworkerset.x-k8s.io]
  resources: [leaderworkersets]
  verbs: [patch]

# Binding and preempting pods, and binding their volumes.
- apiGroups: [""]
  resources: [pods]
  verbs: [list, watch, delete]
- apiGroups: [""]
  resources: [pods/binding]
  verbs: [create]
- apiGroups: [""]
  resources: [pods/status]
  verbs: [patch]
- apiGroups: [""]
  resources: [persistentvolumeclaims, persistentvolumes]
  verbs: [list, watch, patch]

# Allocating devices. A claim is created, and deleted again, only for a pod's extended resources. From Kubernetes 1.36 an
# allocation needs resourceclaims/binding too. A claim with opaque parameters cannot be patched, only read and updated.
- apiGroups: [resource.k8s.io]
  resources: [resourceclaims]
  verbs: [get, list, watch, create, patch, update, delete]
- apiGroups: [resource.k8s.io]
  resources: [resourceclaims/binding, resourceclaims/status]
  verbs: [patch, update]

# Learning what a template's pods would be. A policy in policies.yaml confines this to dry runs.
- apiGroups: [""]
  resources: [pods]
  verbs: [create]

# What decides a pod's charge and its node.
- apiGroups: [""]
  resources: [limitranges, namespaces, nodes, resourcequotas, services]
  verbs: [list, watch]
- apiGroups: [storage.k8s.io]
  resources: [csidrivers, csinodes, csistoragecapacities, storageclasses, volumeattachments]
  verbs: [list, watch]
- apiGroups: [resource.k8s.io]
  resources: [deviceclasses, devicetaintrules, resourceclaimtemplates, resourceslices]
  verbs: [list, watch]
- apiGroups: [policy]
  resources: [poddisruptionbudgets]
  verbs: [list, watch]
- apiGroups: [scheduling.k8s.io]
  resources: [podgroups, priorityclasses]
  verbs: [list, watch]
- apiGroups: [node.k8s.io]
  resources: [runtimeclasses]
  verbs: [list, watch]

# Seeing an autoscaler, and keeping it from nodes on which room is held. A policy in policies.yaml confines the patches.
- apiGroups: [""]
  resources: [configmaps]
  resourceNames: [cluster-autoscaler-status]
  verbs: [list, watch]
- apiGroups: [karpenter.sh]
  resources: [nodepools]
  verbs: [list, watch]
- apiGroups: [""]
  resources: [nodes]
  verbs: [patch]

- apiGroups: [events.k8s.io]
  resources: [events]
  verbs: [create, patch]

# Finding out who asks for the metrics or the visibility API, and whether they may.
- apiGroups: [authentication.k8s.io]
  resources: [tokenreviews]
  verbs: [create]
- apiGroups: [authorization.k8s.io]
  resources: [subjectaccessreviews]
  verbs: [create]

# Filling in caBundle, and keeping the webhooks for unlabelled objects to the namespaces that queue those.
- apiGroups: [admissionregistration.k8s.io]
  resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
  resourceNames: [berth, zz-berth]
  verbs: [list, watch, patch]

# Seeing whether objects are still stored as v1beta1.
- apiGroups: [apiextensions.k8s.io]
  resources: [customresourcedefinitions]
  verbs: [list, watch]

# Seeing whether Kueue is running.
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [c1f6bfd2.kueue.x-k8s.io]
  verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: berth
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: berth}
subjects:
- {kind: ServiceAccount, name: berth, namespace: berth-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: berth
  namespace: berth-system
rules:
- apiGroups: [""]
  resources: [secrets]
  resourceNames: [berth-webhook-cert]
  verbs: [get, patch]
# RBAC cannot limit a create to one name.
- apiGroups: [""]
  resources: [secrets]
  verbs: [create]
# The last good Configuration. It is made by server-side apply, for which RBAC does know the name.
- apiGroups: [""]
  resources: [configmaps]
  resourceNames: [berth-last-good]
  verbs: [get, create, patch]
# Of any name, since the Configuration chooses it.
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [get, create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: berth
  namespace: berth-system
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: berth}
subjects:
- {kind: ServiceAccount, name: berth, namespace: berth-system}
