# Each ClusterQueue may evict borrowers to get its own quota back.
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata:
  name: vision
spec:
  cohortName: lab
  preemption:
    reclaimWithinCohort: Any
  namespaceSelector:
    matchLabels: {kubernetes.io/metadata.name: vision}
  resourceGroups:
  - coveredResources: [nvidia.com/gpu]
    flavors:
    - name: gpus
      resources:
      - {name: nvidia.com/gpu, nominalQuota: 8}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata:
  name: speech
spec:
  cohortName: lab
  preemption:
    reclaimWithinCohort: Any
  namespaceSelector:
    matchLabels: {kubernetes.io/metadata.name: speech}
  resourceGroups:
  - coveredResources: [nvidia.com/gpu]
    flavors:
    - name: gpus
      resources:
      - {name: nvidia.com/gpu, nominalQuota: 8}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata:
  name: robotics
spec:
  cohortName: lab
  preemption:
    reclaimWithinCohort: Any
  namespaceSelector:
    matchLabels: {kubernetes.io/metadata.name: robotics}
  resourceGroups:
  - coveredResources: [nvidia.com/gpu]
    flavors:
    - name: gpus
      resources:
      - {name: nvidia.com/gpu, nominalQuota: 8}
