# A queue that serves short jobs first, and starves none. Its flavor is in ../queues.yaml.
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata:
  name: shared
  annotations:
    berth.dev/order: short-first
    berth.dev/max-wait: 1d
    berth.dev/default-time-limit: 12h
    berth.dev/max-time-limit: 7d
spec:
  namespaceSelector: {}
  resourceGroups:
  - coveredResources: [cpu, memory]
    flavors:
    - name: any-node
      resources:
      - {name: cpu, nominalQuota: 6}
      - {name: memory, nominalQuota: 12Gi}
