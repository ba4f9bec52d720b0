# Two pods in one NVLink domain, each with its node's channel. With NVIDIA's driver, a ComputeDomain makes the template
# `channel`: create that in its place.
apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata:
  name: channel
  namespace: default
spec:
  spec:
    devices:
      requests:
      - name: channel
        exactly:
          deviceClassName: compute-domain-default-channel.nvidia.com
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata:
  name: node-of-gpus
  namespace: default
spec:
  spec:
    devices:
      requests:
      - name: gpus
        exactly:
          deviceClassName: gpu.nvidia.com
          count: 2
---
apiVersion: batch/v1
kind: Job
metadata:
  name: nvlink
  namespace: default
  labels:
    kueue.x-k8s.io/queue-name: accelerators
spec:
  parallelism: 2
  completions: 2
  template:
    metadata:
      annotations:
        kueue.x-k8s.io/podset-required-topology: nvidia.com/gpu.clique
    spec:
      restartPolicy: Never
      resourceClaims:
      - {name: gpus, resourceClaimTemplateName: node-of-gpus}
      - {name: channel, resourceClaimTemplateName: channel}
      containers:
      - name: main
        image: busybox:1.37
        command: [sleep, "30"]
        resources:
          requests: {cpu: 1}
          claims: [{name: gpus}, {name: channel}]
