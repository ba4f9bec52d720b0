# What an administrator sets up: one kind of node, a quota on it, and a way in from the default namespace.
apiVersion: kueue.x-k8s.io/v1beta2
kind: ResourceFlavor
metadata:
  name: any-node
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata:
  name: research
spec:
  namespaceSelector: {}
  resourceGroups:
  - coveredResources: [cpu, memory]
    flavors:
    - name: any-node
      resources:
      - {name: cpu, nominalQuota: 6}
      - {name: memory, nominalQuota: 12Gi}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata:
  name: experiments
  namespace: default
spec:
  clusterQueue: research
