# Eight nodes of eight GPUs.
apiVersion: v1
kind: List
items:
- &node
  apiVersion: v1
  kind: Node
  metadata: {name: gpu-1}
  status:
    allocatable: {cpu: 96, memory: 768Gi, pods: 110, nvidia.com/gpu: 8}
- {<<: *node, metadata: {name: gpu-2}}
- {<<: *node, metadata: {name: gpu-3}}
- {<<: *node, metadata: {name: gpu-4}}
- {<<: *node, metadata: {name: gpu-5}}
- {<<: *node, metadata: {name: gpu-6}}
- {<<: *node, metadata: {name: gpu-7}}
- {<<: *node, metadata: {name: gpu-8}}
