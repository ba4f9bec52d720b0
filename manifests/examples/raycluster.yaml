# It holds its quota until it is deleted.
apiVersion: ray.io/v1
kind: RayCluster
metadata:
  name: shared
  namespace: default
  labels:
    kueue.x-k8s.io/queue-name: experiments
spec:
  headGroupSpec:
    rayStartParams: {}
    template:
      spec:
        containers:
        - name: ray-head
          image: rayproject/ray:2.46.0
          resources:
            requests: {cpu: 1, memory: 2Gi}
  workerGroupSpecs:
  - groupName: workers
    replicas: 2
    minReplicas: 2
    maxReplicas: 2
    rayStartParams: {}
    template:
      spec:
        containers:
        - name: ray-worker
          image: rayproject/ray:2.46.0
          resources:
            requests: {cpu: 1, memory: 1Gi}
