# The three ClusterQueues join a cohort, so each may borrow what the others leave idle.
apiVersion: kueue.x-k8s.io/v1beta2
kind: Cohort
metadata:
  name: lab
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata:
  name: vision
spec:
  cohortName: lab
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
  namespaceSelector:
    matchLabels: {kubernetes.io/metadata.name: robotics}
  resourceGroups:
  - coveredResources: [nvidia.com/gpu]
    flavors:
    - name: gpus
      resources:
      - {name: nvidia.com/gpu, nominalQuota: 8}
