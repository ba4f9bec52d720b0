# One pod with two large GPUs on the same PCIe root.
apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata:
  name: two-gpus
  namespace: default
spec:
  spec:
    devices:
      requests:
      - name: gpus
        exactly:
          deviceClassName: gpu.nvidia.com
          count: 2
          selectors:
          - cel:
              expression: device.capacity['gpu.nvidia.com'].memory.isGreaterThan(quantity('40Gi'))
      constraints:
      - matchAttribute: resource.kubernetes.io/pcieRoot
---
apiVersion: batch/v1
kind: Job
metadata:
  name: whole-gpus
  namespace: default
  labels:
    kueue.x-k8s.io/queue-name: accelerators
spec:
  parallelism: 1
  completions: 1
  template:
    spec:
      restartPolicy: Never
      resourceClaims:
      - {name: gpus, resourceClaimTemplateName: two-gpus}
      containers:
      - name: main
        image: busybox:1.37
        command: [sleep, "30"]
        resources:
          requests: {cpu: 1}
          claims: [{name: gpus}]
