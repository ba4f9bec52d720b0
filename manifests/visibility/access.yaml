# For the authorities by which Berth knows the API server's front proxy.
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: berth-authentication-reader
  namespace: kube-system
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: extension-apiserver-authentication-reader}
subjects:
- {kind: ServiceAccount, name: berth, namespace: berth-system}
---
# kueuectl asks for a whole ClusterQueue, whoever runs it. Without the verb `list`, a caller is given only the Workloads
# of the namespaces in which it may get localqueues/pendingworkloads.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: berth-own-positions
rules:
- apiGroups: [visibility.kueue.x-k8s.io]
  resources: [clusterqueues/pendingworkloads]
  verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: berth-own-positions
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: berth-own-positions}
subjects:
- {apiGroup: rbac.authorization.k8s.io, kind: Group, name: "system:authenticated"}
