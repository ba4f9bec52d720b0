# Six made-up nodes with 4 GPUs each, in two racks. They are for hack/demo and berth simulate, not for a real cluster.
apiVersion: v1
kind: Node
metadata:
  name: a1
  labels: {example.com/pool: gpus, example.com/rack: a, kubernetes.io/hostname: a1}
status:
  allocatable: {cpu: 32, memory: 256Gi, nvidia.com/gpu: 4, pods: 110}
  conditions: [{type: Ready, status: "True"}]
---
apiVersion: v1
kind: Node
metadata:
  name: a2
  labels: {example.com/pool: gpus, example.com/rack: a, kubernetes.io/hostname: a2}
status:
  allocatable: {cpu: 32, memory: 256Gi, nvidia.com/gpu: 4, pods: 110}
  conditions: [{type: Ready, status: "True"}]
---
apiVersion: v1
kind: Node
metadata:
  name: a3
  labels: {example.com/pool: gpus, example.com/rack: a, kubernetes.io/hostname: a3}
status:
  allocatable: {cpu: 32, memory: 256Gi, nvidia.com/gpu: 4, pods: 110}
  conditions: [{type: Ready, status: "True"}]
---
apiVersion: v1
kind: Node
metadata:
  name: b1
  labels: {example.com/pool: gpus, example.com/rack: b, kubernetes.io/hostname: b1}
status:
  allocatable: {cpu: 32, memory: 256Gi, nvidia.com/gpu: 4, pods: 110}
  conditions: [{type: Ready, status: "True"}]
---
apiVersion: v1
kind: Node
metadata:
  name: b2
  labels: {example.com/pool: gpus, example.com/rack: b, kubernetes.io/hostname: b2}
status:
  allocatable: {cpu: 32, memory: 256Gi, nvidia.com/gpu: 4, pods: 110}
  conditions: [{type: Ready, status: "True"}]
---
apiVersion: v1
kind: Node
metadata:
  name: b3
  labels: {example.com/pool: gpus, example.com/rack: b, kubernetes.io/hostname: b3}
status:
  allocatable: {cpu: 32, memory: 256Gi, nvidia.com/gpu: 4, pods: 110}
  conditions: [{type: Ready, status: "True"}]
