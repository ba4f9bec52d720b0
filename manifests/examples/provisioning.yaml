# A queue that orders each job's GPU nodes from the Cluster Autoscaler, and a job for it. The autoscaler needs
# its ProvisioningRequest CRD, --enable-provisioning-requests, and in 1.34 --kube-api-content-type=application/json.
apiVersion: kueue.x-k8s.io/v1beta2
kind: ProvisioningRequestConfig
metadata:
  name: gpu-nodes
spec:
  provisioningClassName: best-effort-atomic-scale-up.autoscaling.x-k8s.io
  managedResources: [nvidia.com/gpu]
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: AdmissionCheck
metadata:
  name: gpu-nodes
spec:
  controllerName: kueue.x-k8s.io/provisioning-request
  parameters: {apiGroup: kueue.x-k8s.io, kind: ProvisioningRequestConfig, name: gpu-nodes}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ResourceFlavor
metadata:
  name: cloud
spec:
  nodeLabels: {pool: cloud}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata:
  name: rented
spec:
  namespaceSelector: {}
  admissionChecksStrategy:
    admissionChecks:
    - name: gpu-nodes
  resourceGroups:
  - coveredResources: [nvidia.com/gpu]
    flavors:
    - name: cloud
      resources:
      - {name: nvidia.com/gpu, nominalQuota: 32}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata:
  name: rented
  namespace: default
spec:
  clusterQueue: rented
---
apiVersion: batch/v1
kind: Job
metadata:
  name: train
  namespace: default
  labels:
    kueue.x-k8s.io/queue-name: rented
spec:
  parallelism: 2
  completions: 2
  template:
    spec:
      restartPolicy: Never
      containers:
      - name: main
        image: busybox:1.37
        command: [sleep, "30"]
        resources:
          limits: {nvidia.com/gpu: 8}
