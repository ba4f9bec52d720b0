# Of the spare quota, vision is to get three times as much as another team. The default weight is 1.
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata:
  name: vision
spec:
  cohortName: lab
  preemption:
    reclaimWithinCohort: Any
    withinClusterQueue: LowerPriority
  fairSharing: {weight: 3}
  namespaceSelector:
    matchLabels: {kubernetes.io/metadata.name: vision}
  resourceGroups:
  - coveredResources: [nvidia.com/gpu]
    flavors:
    - name: gpus
      resources:
      - {name: nvidia.com/gpu, nominalQuota: 8}
