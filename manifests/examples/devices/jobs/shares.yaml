# Four pods on one GPU. The driver rounds each share up to 16Gi, and that is what is charged.
apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata:
  name: share
  namespace: default
spec:
  spec:
    devices:
      requests:
      - name: share
        exactly:
          deviceClassName: shared.example.com
          capacity:
            requests: {memory: 10Gi}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: shares
  namespace: default
  labels:
    kueue.x-k8s.io/queue-name: accelerators
spec:
  parallelism: 4
  completions: 4
  template:
    spec:
      restartPolicy: Never
      resourceClaims:
      - {name: gpu, resourceClaimTemplateName: share}
      containers:
      - name: main
        image: busybox:1.37
        command: [sleep, "30"]
        resources:
          requests: {cpu: 1}
          claims: [{name: gpu}]
