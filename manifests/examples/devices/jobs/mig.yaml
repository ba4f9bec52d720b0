# Two pods with half a GPU each. A partition is charged the memory that it takes from its GPU.
apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata:
  name: half-a-gpu
  namespace: default
spec:
  spec:
    devices:
      requests:
      - name: partition
        exactly:
          deviceClassName: mig.nvidia.com
          selectors:
          - cel:
              expression: device.attributes['gpu.nvidia.com'].profile == '3g.20gb'
---
apiVersion: batch/v1
kind: Job
metadata:
  name: mig
  namespace: default
  labels:
    kueue.x-k8s.io/queue-name: accelerators
spec:
  parallelism: 2
  completions: 2
  template:
    spec:
      restartPolicy: Never
      resourceClaims:
      - {name: gpu, resourceClaimTemplateName: half-a-gpu}
      containers:
      - name: main
        image: busybox:1.37
        command: [sleep, "30"]
        resources:
          requests: {cpu: 1}
          claims: [{name: gpu}]
