# The node labels that describe the racks, and the flavor, which now names that Topology.
apiVersion: kueue.x-k8s.io/v1beta2
kind: Topology
metadata:
  name: racks
spec:
  levels:
  - nodeLabel: example.com/rack
  - nodeLabel: kubernetes.io/hostname
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ResourceFlavor
metadata:
  name: gpus
spec:
  nodeLabels: {example.com/pool: gpus}
  topologyName: racks
