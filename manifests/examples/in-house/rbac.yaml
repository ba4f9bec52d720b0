# What Berth must be allowed to do to an in-house kind.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: berth-simulations
rules:
- apiGroups: [example.com]
  resources: [simulations]
  verbs: [get, list, watch, patch, delete]
- apiGroups: [example.com]
  resources: [simulations/finalizers]
  verbs: [update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: berth-simulations
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: berth-simulations}
subjects:
- {kind: ServiceAccount, name: berth, namespace: berth-system}
