# Quota for the four resources that config.yaml names. The flavor's topology knows the NVLink domains.
apiVersion: kueue.x-k8s.io/v1beta2
kind: Topology
metadata:
  name: nvlink
spec:
  levels:
  - nodeLabel: nvidia.com/gpu.clique
  - nodeLabel: kubernetes.io/hostname
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ResourceFlavor
metadata:
  name: gpu-nodes
spec:
  nodeLabels: {nvidia.com/gpu.present: "true"}
  topologyName: nvlink
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata:
  name: accelerators
spec:
  namespaceSelector: {}
  resourceGroups:
  - coveredResources: [cpu, nvidia.com/gpu, example.com/gpu-memory, example.com/shared-memory, example.com/imex-channel]
    flavors:
    - name: gpu-nodes
      resources:
      - {name: cpu, nominalQuota: 64}
      - {name: nvidia.com/gpu, nominalQuota: 6}
      - {name: example.com/gpu-memory, nominalQuota: 40Gi}
      - {name: example.com/shared-memory, nominalQuota: 80Gi}
      - {name: example.com/imex-channel, nominalQuota: 2}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata:
  name: accelerators
  namespace: default
spec:
  clusterQueue: accelerators
