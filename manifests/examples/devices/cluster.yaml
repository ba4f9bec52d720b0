# Four made-up nodes, with what their drivers would publish. For `berth simulate`: do not apply it to a real cluster.
apiVersion: resource.k8s.io/v1
kind: DeviceClass
metadata:
  name: gpu.nvidia.com
spec:
  extendedResourceName: nvidia.com/gpu
  selectors:
  - cel:
      expression: >-
        device.driver == 'gpu.nvidia.com' && device.attributes['gpu.nvidia.com'].type == 'gpu'
---
apiVersion: resource.k8s.io/v1
kind: DeviceClass
metadata:
  name: mig.nvidia.com
spec:
  selectors:
  - cel:
      expression: >-
        device.driver == 'gpu.nvidia.com' && device.attributes['gpu.nvidia.com'].type == 'mig'
---
apiVersion: resource.k8s.io/v1
kind: DeviceClass
metadata:
  name: compute-domain-default-channel.nvidia.com
spec:
  selectors:
  - cel:
      expression: >-
        device.driver == 'compute-domain.nvidia.com' && device.attributes['compute-domain.nvidia.com'].type == 'channel'
---
apiVersion: resource.k8s.io/v1
kind: DeviceClass
metadata:
  name: shared.example.com
spec:
  selectors:
  - cel:
      expression: >-
        device.driver == 'shared.example.com'
---
apiVersion: v1
kind: Node
metadata:
  name: a1
  labels: {kubernetes.io/hostname: a1, nvidia.com/gpu.present: "true", nvidia.com/gpu.clique: a}
status:
  allocatable: {cpu: 16, pods: 110}
---
apiVersion: resource.k8s.io/v1
kind: ResourceSlice
metadata:
  name: a1-gpus
spec:
  driver: gpu.nvidia.com
  nodeName: a1
  pool: {name: a1, generation: 1, resourceSliceCount: 1}
  devices:
  - name: gpu-0
    attributes: {type: {string: gpu}, resource.kubernetes.io/pcieRoot: {string: "pci0000:00"}}
    capacity: {memory: {value: 80Gi}}
  - name: gpu-1
    attributes: {type: {string: gpu}, resource.kubernetes.io/pcieRoot: {string: "pci0000:00"}}
    capacity: {memory: {value: 80Gi}}
---
apiVersion: resource.k8s.io/v1
kind: ResourceSlice
metadata:
  name: a1-channel
spec:
  driver: compute-domain.nvidia.com
  nodeName: a1
  pool: {name: a1, generation: 1, resourceSliceCount: 1}
  devices:
  - name: channel-0
    attributes: {type: {string: channel}}
---
apiVersion: v1
kind: Node
metadata:
  name: a2
  labels: {kubernetes.io/hostname: a2, nvidia.com/gpu.present: "true", nvidia.com/gpu.clique: a}
status:
  allocatable: {cpu: 16, pods: 110}
---
apiVersion: resource.k8s.io/v1
kind: ResourceSlice
metadata:
  name: a2-gpus
spec:
  driver: gpu.nvidia.com
  nodeName: a2
  pool: {name: a2, generation: 1, resourceSliceCount: 1}
  devices:
  - name: gpu-0
    attributes: {type: {string: gpu}, resource.kubernetes.io/pcieRoot: {string: "pci0000:00"}}
    capacity: {memory: {value: 80Gi}}
  - name: gpu-1
    attributes: {type: {string: gpu}, resource.kubernetes.io/pcieRoot: {string: "pci0000:00"}}
    capacity: {memory: {value: 80Gi}}
---
apiVersion: resource.k8s.io/v1
kind: ResourceSlice
metadata:
  name: a2-channel
spec:
  driver: compute-domain.nvidia.com
  nodeName: a2
  pool: {name: a2, generation: 1, resourceSliceCount: 1}
  devices:
  - name: channel-0
    attributes: {type: {string: channel}}
---
apiVersion: v1
kind: Node
metadata:
  name: b1
  labels: {kubernetes.io/hostname: b1, nvidia.com/gpu.present: "true", nvidia.com/gpu.clique: b}
status:
  allocatable: {cpu: 16, pods: 110}
---
apiVersion: resource.k8s.io/v1
kind: ResourceSlice
metadata:
  name: b1-gpus
spec:
  driver: gpu.nvidia.com
  nodeName: b1
  pool: {name: b1, generation: 1, resourceSliceCount: 1}
  devices:
  - name: gpu-0
    attributes: {type: {string: gpu}, resource.kubernetes.io/pcieRoot: {string: "pci0000:00"}}
    capacity: {memory: {value: 80Gi}}
  - name: gpu-1
    attributes: {type: {string: gpu}, resource.kubernetes.io/pcieRoot: {string: "pci0000:00"}}
    capacity: {memory: {value: 80Gi}}
---
apiVersion: resource.k8s.io/v1
kind: ResourceSlice
metadata:
  name: b1-channel
spec:
  driver: compute-domain.nvidia.com
  nodeName: b1
  pool: {name: b1, generation: 1, resourceSliceCount: 1}
  devices:
  - name: channel-0
    attributes: {type: {string: channel}}
---
apiVersion: v1
kind: Node
metadata:
  name: c1
  labels: {kubernetes.io/hostname: c1, nvidia.com/gpu.present: "true", nvidia.com/gpu.clique: c}
status:
  allocatable: {cpu: 16, pods: 110}
---
apiVersion: resource.k8s.io/v1
kind: ResourceSlice
metadata:
  name: c1-counters
spec:
  driver: gpu.nvidia.com
  nodeName: c1
  pool: {name: c1, generation: 1, resourceSliceCount: 2}
  sharedCounters:
  - name: gpu-0-counter-set
    counters: {memory: {value: 40Gi}}
---
apiVersion: resource.k8s.io/v1
kind: ResourceSlice
metadata:
  name: c1-partitions
spec:
  driver: gpu.nvidia.com
  nodeName: c1
  pool: {name: c1, generation: 1, resourceSliceCount: 2}
  devices:
  - name: gpu-0-whole
    attributes: {type: {string: mig}, profile: {string: 7g.40gb}}
    consumesCounters: [{counterSet: gpu-0-counter-set, counters: {memory: {value: 40Gi}}}]
  - name: gpu-0-left
    attributes: {type: {string: mig}, profile: {string: 3g.20gb}}
    consumesCounters: [{counterSet: gpu-0-counter-set, counters: {memory: {value: 20Gi}}}]
  - name: gpu-0-right
    attributes: {type: {string: mig}, profile: {string: 3g.20gb}}
    consumesCounters: [{counterSet: gpu-0-counter-set, counters: {memory: {value: 20Gi}}}]
---
apiVersion: resource.k8s.io/v1
kind: ResourceSlice
metadata:
  name: c1-shared
spec:
  driver: shared.example.com
  nodeName: c1
  pool: {name: c1, generation: 1, resourceSliceCount: 1}
  devices:
  - name: gpu-1
    allowMultipleAllocations: true
    capacity:
      memory: {value: 64Gi, requestPolicy: {default: 16Gi, validRange: {min: 16Gi, step: 16Gi}}}
